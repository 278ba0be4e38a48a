use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::sdf::Writer;
use ssd_chemistry::{MAX_LINE_BYTES, Molecule, Record};
use ssd_geometry::Point;

use crate::{ALANINE, molecule, read_one, read_sdf};

const NO_FIELDS: [(&str, &str); 0] = [];

fn smiles(record: &Record) -> String {
    record.molecule.to_smiles().unwrap()
}

fn written(molecule: &Molecule, positions: &[Point]) -> String {
    let mut out = Vec::new();
    Writer::new(molecule).unwrap().append(&mut out, "title", positions, NO_FIELDS).unwrap();
    String::from_utf8(out).unwrap()
}

/// ALANINE with a change to each of its atom lines.
fn with_atom_lines(change: impl Fn(usize, &str) -> String) -> String {
    let line =
        |(k, line): (usize, &str)| if (4..17).contains(&k) { change(k - 4, line) } else { line.into() };
    ALANINE.lines().enumerate().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn depth_wins_over_a_header_that_says_2d() {
    let record = read_one(ALANINE);
    assert_eq!((&record.title[..], &smiles(&record)[..]), ("", "C[C@H](N)C(=O)O"));
    assert_eq!(record.positions.unwrap().len(), 13);
}

#[test]
fn drawings_give_stereo_but_no_positions() {
    let drawing = read_one(include_str!("drawing.mol"));
    assert_eq!(smiles(&drawing), molecule(r"C/C=C\[C@H](N)CC=CC").to_smiles().unwrap());
    assert_eq!((drawing.positions, drawing.molecule.open_sites().len()), (None, 1));
    let racemic = read_one(include_str!("racemic.mol"));
    assert_eq!(smiles(&racemic), molecule("C[C@H](N)CC(C)O").to_smiles().unwrap());
}

#[test]
fn heavy_atoms_alone_give_stereo_but_no_positions() {
    let lines: Vec<&str> = ALANINE.lines().collect();
    let block =
        [&lines[..3], &[&lines[3].replace(" 13 12", "  6  5")], &lines[4..10], &lines[17..22], &["M  END"]];
    let record = read_one(block.concat().join("\n"));
    assert_eq!((&smiles(&record)[..], record.positions), ("C[C@H](N)C(=O)O", None));
}

#[test]
fn parities_count_when_there_are_no_coordinates() {
    // In C[C@H](N)C(=O)O the heavy neighbours run anticlockwise seen from opposite the hydrogen.
    for (parity, expected) in [(2, "C[C@H](N)C(=O)O"), (1, "C[C@@H](N)C(=O)O"), (0, "CC(N)C(=O)O")] {
        let zero = "    0.0000".repeat(3);
        let record = read_one(with_atom_lines(|atom, line| {
            format!("{zero}{}{:3}{}", &line[30..39], if atom == 1 { parity } else { 0 }, &line[42..])
        }));
        assert_eq!((&smiles(&record)[..], record.positions), (expected, None));
    }
}

#[test]
fn adjacent_conformers_keep_their_own_stereo_and_elements() {
    let mirrored = with_atom_lines(|_, line| format!("{}{}{}", &line[10..20], &line[..10], &line[20..]));
    let thio = ALANINE.replacen(" O  ", " S  ", 1);
    let records = read_sdf([ALANINE, &mirrored, ALANINE, &thio].join("\n$$$$\n"));
    let found: Vec<String> = records.iter().map(|record| smiles(record.as_ref().unwrap())).collect();
    assert_eq!(found, ["C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O", "C[C@H](N)C(=O)O", "C[C@H](N)C(O)=S"]);
}

#[test]
fn a_bad_record_is_reported_and_its_neighbours_survive() {
    let nan = with_atom_lines(
        |atom, line| if atom == 2 { format!("      -nan{}", &line[10..]) } else { line.into() },
    );
    let huge = "\n\n\n  0  0  0  0  0  0  0  0  0  0999 V3000\nM  V30 BEGIN CTAB\nM  V30 COUNTS 2 4000000000\nM  END";
    for (bad, line, cause) in [
        (ALANINE.replace(" N  ", " Zz "), 7, "Zz is not an element"),
        (nan, 7, "atom 3 are not finite"),
        (ALANINE.replace("M  END", ""), 1, "M  END"),
        (ALANINE.replace(" 13 12", "999 12"), 4, "too few lines"),
        (ALANINE.repeat(2), 60, "$$$$"),
        (huge.into(), 6, "counts"),
        ("x".repeat(MAX_LINE_BYTES + 1), 1, "limit"),
    ] {
        let file = format!("{ALANINE}$$$$\n{bad}\n$$$$\n{ALANINE}").replace('\n', "\r\n");
        let [Ok(first), Err(rejected), Ok(third)] = &read_sdf(file)[..] else { panic!("{cause}") };
        assert_eq!((&first.molecule, third.number), (&third.molecule, 3));
        assert_eq!((rejected.number, rejected.line), (2, 31 + line), "{rejected}");
        assert!(rejected.to_string().contains(cause), "{rejected}");
    }
}

#[test]
fn fields_survive_a_space_line_and_latin_1() {
    let fields = b"> <dose>\n5 \xb5M\n \n>  <limit>  (1)\n> 10\nsecond line\n \n$$$$\n";
    let [Ok(first), Ok(_)] = &read_sdf([ALANINE.as_bytes(), fields, ALANINE.as_bytes()].concat())[..] else {
        panic!()
    };
    let expected = [("dose", "5 \u{fffd}M"), ("limit", "> 10\nsecond line")];
    assert_eq!(first.fields, expected.map(|(name, value)| (name.into(), value.into())));
}

#[test]
fn written_records_read_back_the_same() {
    let mut rng = Pcg64::seed_from_u64(4);
    let (touching, large) = ("C".repeat(40), "C".repeat(332) + "[13CH-]C");
    let charged = "[O-][N+](=O)".to_owned() + &"C([O-])".repeat(9) + "[2H]";
    for (text, counts) in [
        (&touching[..], "122121"),
        (&large, "V3000"),
        (&charged, "M  CHG  3"),
        ("c1ccc2[nH]ccc2c1", "V2000"),
        ("[CH2]C(N)F", "V2000"),
        ("[O]", "V2000"),
    ] {
        let mut original = molecule(text);
        let mut coordinate = || rng.random_range(-200_000..200_000) as f32 / 1e4;
        let positions: Vec<Point> = original.atoms.iter().map(|_| [(); 3].map(|()| coordinate())).collect();
        original.perceive_stereo(&positions);
        let file = written(&original, &positions);
        assert!(file.contains(counts), "{file}");
        let record = read_one(file);
        assert_eq!((record.molecule, record.positions.unwrap()), (original, positions));
    }
}

#[test]
fn text_cannot_break_out_of_its_place() {
    let record = read_one(ALANINE);
    let mut out = Vec::new();
    let fields = [("a>\n$$$$", "one\n\n$$$$\n> <b>\r\nM  END"), ("c", "")];
    for title in ["$$$$", "x\n$$$$\ny", "M  END"] {
        Writer::new(&record.molecule)
            .unwrap()
            .append(&mut out, title, record.positions.as_ref().unwrap(), fields)
            .unwrap();
    }
    let records: Vec<Record> = read_sdf(out).into_iter().map(Result::unwrap).collect();
    assert_eq!(records.iter().map(|r| &r.title[..]).collect::<Vec<_>>(), ["'$$$$", "x $$$$ y", "'M  END"]);
    let expected = [("a) $$$$", "one\n'$$$$\n'> <b>\n'M  END"), ("c", "")];
    assert_eq!(records[2].fields, expected.map(|(name, value)| (name.into(), value.into())));
}

#[test]
fn broken_coordinates_are_never_written() {
    let writer = Writer::new(&molecule("Cl")).unwrap();
    let mut out = Vec::new();
    for last in [[f32::NAN; 3], [0.0, f32::INFINITY, 0.0], [1e5; 3], [0.0; 3]] {
        assert!(writer.append(&mut out, "", &[[0.0; 3], last], NO_FIELDS).is_err());
    }
    assert!(writer.append(&mut out, "", &[[1.0; 3]], NO_FIELDS).is_err() && out.is_empty());
    assert!(
        written(&molecule("Cl"), &[[-9998.5, -0.00001, -0.5], [0.0; 3]])
            .contains("-9998.5000    0.0000   -0.5000 Cl")
    );
}

#[test]
fn damaged_records_never_panic_or_lose_the_next() {
    let mut rng = Pcg64::seed_from_u64(5);
    for source in [ALANINE, include_str!("drawing.mol"), include_str!("racemic.mol")].repeat(700) {
        let mut bytes = source.as_bytes().to_vec();
        for _ in 0..rng.random_range(1..3) {
            let place = rng.random_range(0..bytes.len());
            bytes[place] = b"0129 -\nCH*\xc3M"[rng.random_range(0..12)];
        }
        bytes.extend(format!("\n$$$$\n{ALANINE}").bytes());
        let [damaged, Ok(_)] = &read_sdf(bytes)[..] else { panic!() };
        assert!(
            damaged.as_ref().err().is_none_or(|rejected| !rejected.error.to_string().contains("toolkit"))
        );
    }
}
