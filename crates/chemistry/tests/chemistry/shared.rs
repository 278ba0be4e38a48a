use std::path::Path;

use rand::SeedableRng;
use rand_pcg::Pcg64;
use ssd_chemistry::{input, sdf};

use crate::smiles::shuffled;
use crate::{molecule, read_one};

#[test]
#[ignore = "needs ../shared"]
fn shared_structures_are_sound_and_round_trip() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    let mut rng = Pcg64::seed_from_u64(6);
    for (file, expected) in [("qm9/val.sdf.gz", 6_580), ("ligands/pdb-train.sdf.gz", 2_010)] {
        let (mut count, mut flawed, mut respelled) = (0, 0, Vec::new());
        for entry in input::open_file(&data.join(file)).unwrap() {
            let record = entry.unwrap().unwrap();
            let positions = record.positions.as_ref().unwrap();
            count += 1;
            flawed += usize::from(record.molecule.check_geometry(positions).is_err());

            let mut out = Vec::new();
            let writer = sdf::Writer::new(&record.molecule).unwrap();
            writer.append(&mut out, &record.title, positions, record.fields.clone()).unwrap();
            let copy = read_one(out);
            assert_eq!((&copy.molecule, &copy.fields), (&record.molecule, &record.fields));

            let smiles = record.molecule.to_smiles().unwrap();
            let again = shuffled(&molecule(&smiles), &mut rng).to_smiles().unwrap();
            respelled.extend((again != smiles).then_some((smiles, again)));
        }
        assert_eq!(count, expected);
        assert!(flawed * 1_000 <= count, "{flawed} flawed in {file}");
        // The toolkit's canonical order is not unique for a few symmetric cages.
        assert!(respelled.len() * 500 <= count, "{respelled:#?}");
    }
}
