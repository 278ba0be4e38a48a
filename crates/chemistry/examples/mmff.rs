//! Measures the force field on an SDF from `benchmarks/oracles/mmff.py`: `mmff FILE.sdf [LIMIT]`.
//!
//! Times are the thread's CPU time, as Linux reports it.

use std::error::Error;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::force_field::{ForceField, Relaxation};
use ssd_chemistry::{Molecule, Record, Stereo, input};
use ssd_geometry::{Point, superposed_rmsd};

/// A molecule that has parameters, and a sound conformer of it.
struct Case<'a> {
    molecule: &'a Molecule,
    field: &'a ForceField,
    positions: &'a [Point],
}

/// The results, and the milliseconds that each took.
fn timed<T, U>(items: &[T], work: impl FnMut(&T) -> U) -> (Vec<U>, f64) {
    let now = || {
        std::thread::yield_now();
        let text = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
        text.split(' ').next().and_then(|nanoseconds| nanoseconds.parse().ok()).unwrap_or(f64::NAN)
    };
    let start = now();
    let results = items.iter().map(work).collect();
    (results, (now() - start) / 1e6 / items.len() as f64)
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn compare_energies(records: &[Record]) {
    for (name, build) in [("MMFF94", ForceField::mmff94 as fn(&_) -> _), ("MMFF94s", ForceField::mmff94s)] {
        let mut errors = Vec::new();
        for record in records {
            let theirs =
                record.fields.iter().find(|field| field.0 == name).and_then(|f| f.1.parse::<f64>().ok());
            let ours =
                build(&record.molecule).ok().zip(record.positions.as_ref()).map(|(f, at)| f.energy(at));
            let error = ours.zip(theirs).map(|(ours, theirs)| (ours - theirs).abs());
            if error.map_or(ours != theirs, |error| error > 2e-3) {
                println!("{name} of {:?}: {ours:?}, RDKit {theirs:?}", record.molecule.to_smiles());
            }
            errors.extend(error);
        }
        let within = errors.iter().filter(|&&error| error <= 1e-3).count();
        let worst = errors.iter().copied().fold(0.0, f64::max);
        println!("{name}: {within} of {} within 0.001 kcal/mol of RDKit, worst {worst:.4}", errors.len());
    }
}

fn time_relaxation(cases: &[Case]) {
    let plain = Relaxation::default();
    let settings = [
        ("default", plain),
        ("tolerance 0.5", Relaxation { tolerance: 0.5, ..plain }),
        ("held at 10", Relaxation { chain_stiffness: 10.0, ring_stiffness: 10.0, ..plain }),
    ];
    for (name, options) in settings {
        let mut rng = Pcg64::seed_from_u64(1);
        let (results, milliseconds) = timed(cases, |case| {
            // 0.2 Å RMS for each atom.
            let shaken = case.positions.iter().map(|point| point.map(|x| x + rng.random_range(-0.2..0.2)));
            let mut positions: Vec<Point> = shaken.collect();
            (case.field.relax(&mut positions, &options), positions)
        });
        println!(
            "relax, {name}: {milliseconds:.3} ms, {:.1} steps, {} of {} converged, {:.3} kcal/mol, moved {:.3} Å",
            mean(results.iter().map(|result| result.0.steps as f64)),
            results.iter().filter(|result| result.0.converged).count(),
            cases.len(),
            mean(results.iter().map(|result| result.0.energy)),
            mean(results.iter().zip(cases).map(|(r, case)| superposed_rmsd(&r.1, case.positions).into())),
        );
    }
}

/// Asks each conformer for an isomer with random sites inverted, and then for its own again, which must exist.
fn measure_repair(cases: &[Case]) {
    let mut rng = Pcg64::seed_from_u64(2);
    let mut requests: Vec<(&Case, Stereo)> = Vec::new();
    for case in cases.iter().filter(|case| !case.molecule.stereo.is_empty()) {
        let mut stereo = case.molecule.stereo.clone();
        while stereo == case.molecule.stereo {
            stereo.centres.iter_mut().for_each(|centre| centre.corners.swap(2, rng.random_range(2..4)));
            stereo.double_bonds.iter_mut().for_each(|bond| bond.cis = rng.random());
        }
        requests.push((case, stereo));
    }
    let repair = |case: &Case, stereo: &Stereo, start: &[Point]| {
        let mut positions = start.to_vec();
        case.field.repair_stereo(stereo, &mut positions, &Relaxation::default()).map(|_| positions)
    };
    let (kept, milliseconds) = timed(cases, |case| repair(case, &case.molecule.stereo, case.positions));
    for (case, _) in cases.iter().zip(&kept).filter(|(_, positions)| positions.is_none()) {
        println!("refused {:?}", case.molecule.to_smiles());
    }
    println!("own isomer: {} of {}, {milliseconds:.3} ms", kept.iter().flatten().count(), cases.len());
    let (inverted, milliseconds) = timed(&requests, |(case, stereo)| repair(case, stereo, case.positions));
    let mut returns = Vec::new();
    for ((case, stereo), positions) in requests.iter().zip(inverted) {
        match positions {
            Some(positions) => returns.push((*case, positions)),
            None => {
                println!("no {:?}", Molecule { stereo: stereo.clone(), ..case.molecule.clone() }.to_smiles())
            }
        }
    }
    println!("random isomer: {} of {}, {milliseconds:.3} ms", returns.len(), requests.len());
    let (restored, milliseconds) =
        timed(&returns, |(case, start)| repair(case, &case.molecule.stereo, start));
    println!("and back: {} of {}, {milliseconds:.3} ms", restored.iter().flatten().count(), returns.len());
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: mmff FILE.sdf [LIMIT]")?;
    let limit = arguments.next().map_or(Ok(usize::MAX), |limit| limit.parse())?;
    let entries = input::open(&path).map_err(|error| error.to_string())?;
    let records: Vec<Record> = entries.flatten().flatten().take(limit).collect();
    compare_energies(&records);
    let (fields, milliseconds) = timed(&records, |record| ForceField::mmff94(&record.molecule));
    let atoms = mean(records.iter().map(|record| record.molecule.atoms.len() as f64));
    let typed = fields.iter().flatten().count();
    println!("setup: {typed} of {} have parameters, {atoms:.0} atoms, {milliseconds:.3} ms", records.len());
    let cases = records.iter().zip(&fields).filter_map(|(Record { molecule, positions, .. }, field)| {
        Some(Case { molecule, field: field.as_ref().ok()?, positions: positions.as_ref()? })
    });
    let cases: Vec<Case> =
        cases.filter(|case| case.molecule.check_geometry(case.positions).is_ok()).collect();
    time_relaxation(&cases);
    measure_repair(&cases);
    Ok(())
}
