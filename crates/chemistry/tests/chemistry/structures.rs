use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::input::InputError;
use ssd_chemistry::{Atom, Bond, BondOrder, Error, Molecule, Rejected, Structure, structures, xyz};

use crate::{ALANINE, molecule, read_one};

const WATER: &str = "3\nwater\nO 0 0 0.1\nH 0.76 0.59 0\nH -0.76 0.59 0\n";

fn try_read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<Result<Structure, Rejected>>, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    structures::open(&path)?.collect()
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Vec<Structure> {
    try_read(name, bytes).unwrap().into_iter().map(Result::unwrap).collect()
}

fn bonded(elements: &[u8], bonds: &[(u16, u16, BondOrder)]) -> Structure {
    let atoms = elements.iter().map(|&element| Atom { element, charge: 0, isotope: 0 }).collect();
    let bonds = bonds.iter().map(|&(a, b, order)| Bond { atoms: [a, b], order }).collect();
    let (molecule, positions) =
        (Molecule { atoms, bonds, ..Molecule::default() }, vec![[0.0; 3]; elements.len()]);
    Structure { molecule, positions, has_bonds: true, ..Structure::default() }
}

fn aromatic_ring(elements: &[u8]) -> Structure {
    let size = elements.len() as u16;
    bonded(elements, &Vec::from_iter((0..size).map(|a| (a, (a + 1) % size, BondOrder::Aromatic))))
}

#[test]
fn xyz_as_people_save_it_reads_the_same() {
    let clean = read("a.xyz", WATER.repeat(2));
    assert_eq!((clean.len(), &clean[1].title[..], clean[1].has_bonds), (2, "water", false));
    assert_eq!((clean[1].molecule.atoms[0].element, clean[1].positions[2]), (8, [-0.76, 0.59, 0.0]));
    let frames = [
        WATER.replace(' ', "\t"),
        WATER.replace('\n', "\r\n"),
        WATER.to_lowercase(),
        WATER.replace("O ", "8 ").replace("H ", "1 "),
        WATER.replace("H ", "  H12 "),
        WATER.replace(" 0\n", " 0 0.33 x\n"),
        WATER.replace("0.1", "1.*^-1"),
        format!("\n \n{WATER}\n"),
        format!("a title\n{WATER}1341.3\t1562.6\t3151.9\t3151.9\nO\tO\n"),
    ];
    for frame in frames {
        assert_eq!(read("a.XYZ", format!("\u{feff}{frame}{frame}")), clean, "{frame}");
    }
    let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
    zipped.write_all(WATER.repeat(2).trim_end().as_bytes()).unwrap();
    assert_eq!(read("a.xyz.gz", zipped.finish().unwrap()), clean);
    assert_eq!(read("a.txt", WATER.repeat(2)), clean);
    for comment in ["", "7", "H 0 0 0"] {
        assert_eq!(
            read("a.xyz", WATER.replace("water", comment)),
            [Structure { title: comment.into(), ..clean[0].clone() }]
        );
    }
    assert!(matches!(try_read("a.smi", "CCO"), Err(InputError::NotStructures(_))));
}

#[test]
fn a_bad_frame_is_named_and_keeps_its_neighbours() {
    let cases = [
        ("3\n", "4\n", 6, "only 3 atoms"),
        ("3\n", "2\n", 6, "more atoms"),
        ("3\n", "three\n", 6, "start with its atom count"),
        ("3\n", "99999999999\n", 6, "over the limit"),
        ("water\n", "", 6, "only 2 atoms"),
        ("O ", "Xx ", 8, "`Xx` is not an element"),
        ("O ", "0 ", 8, "`0` is not an element"),
        ("0.1", "0,1", 8, "`0,1` is not a number"),
        (" 0.1", "", 8, "x, y and z"),
    ];
    for (from, to, line, message) in cases {
        let entries = try_read("a.xyz", [WATER, &WATER.replace(from, to), WATER].concat()).unwrap();
        let [Ok(before), Err(bad), Ok(after)] = &entries[..] else { panic!("{to}: {entries:?}") };
        assert_eq!((before, bad.number, bad.line), (after, 2, line), "{to}");
        assert!(bad.to_string().contains(message), "{bad}");
    }
    assert!(matches!(try_read("a.xyz", "CCO\n").unwrap()[..], [Err(_)]));
}

#[test]
fn any_structure_survives_sdf_and_xyz() {
    use BondOrder::{Aromatic, Double, Single, Triple};
    let mut rng = Pcg64::seed_from_u64(1);
    let wild = [f32::NAN, f32::INFINITY, f32::MIN, -12_345.678, 1e12];
    let (mut samples, mut sdf, mut frames) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..300 {
        let size = if index < 2 { 60 - 20 * index as u16 } else { rng.random_range(1..12) };
        let elements = Vec::from_iter((0..size).map(|_| [1, 6, 6, 7, 8, 16, 17][rng.random_range(0..7)]));
        let pairs = (0..size).flat_map(|b| (0..b).map(move |a| (a, b)));
        let order = |(a, b)| {
            Some((
                a,
                b,
                *[Single, Single, Double, Triple, Aromatic]
                    .get(rng.random_range(0..if index < 2 { 5 } else { 20 }))?,
            ))
        };
        let mut sample = bonded(&elements, &Vec::from_iter(pairs.filter_map(order)));
        for (atom, position) in sample.molecule.atoms.iter_mut().zip(&mut sample.positions) {
            atom.charge = rng.random_range(-9..=9) / 7;
            *position = position.map(|_| f32::from(rng.random_range(-400..400i16)) / 16.0);
        }
        match index % 10 {
            2 | 4 => sample.positions[0][index % 3] = wild[rng.random_range(0..wild.len())],
            3 => sample.positions.fill([0.0; 3]),
            _ => {}
        }
        (sample.title, sample.fields) = (format!("sample {index}"), vec![("seed".into(), "1".into())]);
        sample.append_sdf(&mut sdf).unwrap();
        xyz::append(&mut frames, &sample.title, &sample.molecule.atoms, &sample.positions);
        samples.push(sample);
    }
    let valid = samples.iter().filter_map(Structure::valid_molecule).count();
    assert!((30..270).contains(&valid), "{valid}");
    let (from_sdf, from_xyz) = (read("a.sdf", sdf), read("a.xyz", frames));
    assert_eq!((from_sdf.len(), from_xyz.len()), (300, 300));
    for ((sample, mut copy), frame) in samples.iter().zip(from_sdf).zip(from_xyz) {
        copy.molecule.stereo = Default::default();
        // NaN equals itself only as text.
        assert_eq!(format!("{copy:?}"), format!("{sample:?}"));
        assert_eq!(format!("{:?}", frame.positions), format!("{:?}", sample.positions));
    }
}

#[test]
fn what_is_no_graph_is_refused_and_invalid() {
    let mut out = Vec::new();
    for broken in [bonded(&[6], &[(0, 1, BondOrder::Single)]), bonded(&[0], &[]), Structure::default()] {
        assert!(broken.append_sdf(&mut out).is_err() && broken.valid_molecule().is_none(), "{broken:?}");
    }
    let unplaced = Structure { positions: Vec::new(), ..bonded(&[6], &[]) };
    assert_eq!(unplaced.append_sdf(&mut out), Err(Error::PositionCount { positions: 0, atoms: 1 }));
    assert!(out.is_empty());
}

#[test]
fn a_valid_record_has_its_stereo_even_without_its_hydrogens() {
    let [alanine] = read("a.mol", ALANINE).try_into().unwrap();
    let record = read_one(ALANINE);
    assert_eq!((&alanine.molecule, Some(&alanine.positions)), (&record.molecule, record.positions.as_ref()));
    assert_eq!(alanine.valid_molecule(), Some(record.molecule));

    let (mut bare, mut out) = (alanine, Vec::new());
    bare.molecule.atoms.truncate(6);
    bare.positions.truncate(6);
    bare.molecule.bonds.retain(|bond| bond.atoms.iter().all(|&atom| atom < 6));
    bare.append_sdf(&mut out).unwrap();
    let [copy] = read("a.sdf", &out).try_into().unwrap();
    assert_eq!((copy.molecule.atoms.len(), copy.molecule.stereo.centres.len()), (6, 1));
    assert!(copy.molecule.stereo.matches(&copy.positions));
    assert_eq!(read_one(out).molecule.to_smiles().unwrap(), "C[C@H](N)C(=O)O");
}

#[test]
fn validity_is_rdkits() {
    use BondOrder::{Aromatic, Double, Single, Triple};
    assert_eq!(aromatic_ring(&[6; 6]).valid_molecule().unwrap().atoms.len(), 6);
    assert!(
        bonded(&[6, 6, 6, 8], &[(0, 1, Triple), (1, 2, Single), (0, 2, Single)]).valid_molecule().is_some()
    );
    let nitro =
        bonded(&[7, 8, 8, 6], &[(0, 1, Double), (0, 2, Double), (0, 3, Single)]).valid_molecule().unwrap();
    assert_eq!(nitro.atoms[0].charge, 1);
    let ring = Vec::from_iter((0..5).map(|a| (a, (a + 1) % 5, if a % 2 == 1 { Double } else { Single })));
    let bare_pyrrole = bonded(&[7, 6, 6, 6, 6], &ring).valid_molecule().unwrap();
    assert_eq!(bare_pyrrole.to_literal_smiles().unwrap(), "c1cc[nH]c1");
    let invalid = [
        aromatic_ring(&[6; 5]),
        aromatic_ring(&[7, 6, 6, 6, 6]),
        bonded(&[6, 6], &[(0, 1, Aromatic)]),
        bonded(&[6, 8], &[(0, 1, Triple)]),
    ];
    assert!(invalid.iter().all(|structure| structure.valid_molecule().is_none()));
}

#[test]
fn bonds_are_inferred_at_edms_limits() {
    use BondOrder::{Double, Single, Triple};
    let order = |elements: [u8; 2], length| {
        let positions = vec![[0.0; 3], [0.0, length, 0.0]];
        let pair = Structure { positions, has_bonds: false, ..bonded(&elements, &[]) }.with_inferred_bonds();
        assert!(pair.has_bonds);
        pair.molecule.bonds.first().map(|bond| bond.order)
    };
    let carbons = [1.2299, 1.23, 1.3899, 1.39, 1.6399, 1.64, f32::NAN].map(|length| order([6, 6], length));
    assert_eq!(carbons, [Some(Triple), Some(Double), Some(Double), Some(Single), Some(Single), None, None]);
    assert_eq!(
        [[16, 6], [8, 16], [5, 6], [80, 80]].map(|pair| order(pair, 1.45)),
        [Some(Double), Some(Single), None, None]
    );

    let given = Structure { molecule: molecule("[Na+].[Cl-]"), ..bonded(&[1, 1], &[]) };
    assert_eq!(given.clone().with_inferred_bonds(), given);
    let mut out = Vec::new();
    read("a.xyz", WATER)[0].append_sdf(&mut out).unwrap();
    assert_eq!(read_one(out).molecule.to_smiles().unwrap(), "O");
}
