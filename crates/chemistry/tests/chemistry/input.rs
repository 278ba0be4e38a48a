use std::io::Write;

use flate2::write::GzEncoder;
use ssd_chemistry::input::{self, InputError, Inputs};
use ssd_chemistry::{MAX_LINE_BYTES, Record, Rejected};

use crate::ALANINE;

type Entries = Vec<Result<Record, Rejected>>;

fn try_read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Entries, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    input::open(path.to_str().unwrap())?.collect()
}

fn summary(entries: Entries) -> Vec<String> {
    let line = |entry: Result<Record, Rejected>| match entry {
        Ok(record) => format!("{}={}", record.title, record.molecule.to_smiles().unwrap()),
        Err(rejected) => format!("line {}", rejected.line),
    };
    entries.into_iter().map(line).collect()
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
    summary(try_read(name, bytes).unwrap())
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_smiles_list_reads_the_same_however_it_was_saved() {
    let list = "CCO grain alcohol\nC[C@H](O)CC |&1:1| racemic butanol\n";
    let utf16: Vec<u8> = format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("a.smi", format!("\u{feff}{}", list.replace('\n', "\r\n")).into_bytes()),
        ("a.smi", list.replace('\n', "\r").into_bytes()),
        ("a.smi", format!("# note\nSMILES Name\n\n{list}\n").into_bytes()),
        ("a.txt", utf16),
        ("A.SMI.GZ", gzipped(list)),
    ] {
        assert_eq!(read(name, bytes), ["grain alcohol=CCO", "racemic butanol=CCC(C)O"]);
    }
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for table in [
        "name,smiles\nethanol,CCO\n\"1,2-diol\",OCCO",
        "Export of SMILES\n\n;;\nSMILES;No;Name\nCCO;1;ethanol\n;;\nOCCO;2;1,2-diol\n",
        "sep=;\r\nCompound ID;Canonical_SMILES\r\n ethanol ; CCO \r\n1,2-diol;OCCO;;\r\n",
        "id\tCanonicalSMILES\tIsomericSMILES\nethanol\tC\tCCO\n1,2-diol\tC\tOCCO\n",
        "CCO,ethanol\nOCCO,\"1,2-diol\"\n",
    ] {
        assert_eq!(read("a.csv", table), ["ethanol=CCO", "1,2-diol=OCCO"], "{table}");
    }
    assert!(matches!(try_read("a.csv", "name,mass\nethanol,46"), Err(InputError::NoSmilesColumn(_))));
    let unclear = try_read("a.csv", "reactant_smiles,product_smiles\nC,N");
    assert!(matches!(unclear, Err(InputError::SeveralSmilesColumns { .. })));
}

#[test]
fn bad_rows_are_numbered_and_keep_their_text() {
    let table =
        "smiles,name\nc1ccnc1,a\nC,\"two\nlines\"\nCN(C)(C)(C)C,b\nC1CC,c\n,d\nN,\"stray\nO,\"e\"\nS,f,g\n";
    let entries = try_read("a.csv", table).unwrap();
    assert_eq!(entries[1].as_ref().unwrap().fields[1], ("name".into(), "two\nlines".into()));
    let texts = entries.iter().map(|entry| entry.as_ref().map_or_else(|r| &r.text[..], |r| &r.text[..]));
    assert_eq!([b"smiles,name\n", &texts.collect::<Vec<_>>().concat()[..]].concat(), table.as_bytes());
    let expected = ["line 2", "two\nlines=C", "line 5", "line 6", "line 7", "line 8", "e=O", "line 10"];
    assert_eq!(summary(entries), expected);
    assert_eq!(read("a.smi", format!("C\n{}\nN", "C".repeat(3 * MAX_LINE_BYTES))), ["C=C", "line 2", "N=N"]);
}

#[test]
fn a_data_row_that_mentions_smiles_is_not_a_header() {
    for (name, text, expected) in [
        ("a.csv", "m1,CCO\nm2,CCN\nm3,no smiles found\nm4,CCC", "m1=CCO; m2=CCN; line 3; m4=CCC"),
        ("a.csv", "aspirin,no smiles found\nethanol,CCO", "line 1; ethanol=CCO"),
        ("a.csv", "m1,see the smiles file\nm2,CCO", "line 1; m2=CCO"),
        ("a.csv", "a,*C\nb,see the smiles file\nc,CCO", "line 1; line 2; c=CCO"),
        ("a.csv", "m1,CCO\nm2,SMILES\nm3,CCN", "m1=CCO; line 2; m3=CCN"),
        ("a.csv", "m1,CCO\nsmiles\nCCN\nm4,CC\nm5,CN", "m1=CCO; line 2; line 3; m4=CC; m5=CN"),
        ("a.csv", "m1,CCO,\"a\nsmiles\nCC\nCN\nCO\nb\"", "m1=CCO"),
        ("a.csv", "CCO,smiles\nCCN,b", "smiles=CCO; b=CCN"),
        ("a.csv", "id,mol_smiles\nm1,CCO\nm2,smiles\nm3,CCN", "m1=CCO; line 3; m3=CCN"),
        ("a.csv", "smiles,id\n#N/A,m1\n# note\nCCO,m2", "line 2; m2=CCO"),
        ("a.csv", "id,smiles\n#1,CCO\n# note, or two\n#2,C(C", "#1=CCO; line 4"),
        ("a.smi", "CCO m1\nCCN m2\nINVALID_SMILES m3\nCCC m4", "m1=CCO; m2=CCN; line 3; m4=CCC"),
        ("a.smi", "INVALID_SMILES aspirin\n#N/A m2\nCCO m3\nsmiles m4", "line 1; line 2; m3=CCO; line 4"),
        ("a.smi", "CCO\tm1\nINVALID_SMILES\tm2\nCCN\tm3", "m1=CCO; line 2; m3=CCN"),
        ("a.smi", "SMILES Name\nCCO m1\nSMILES Name\nCCN m2", "m1=CCO; m2=CCN"),
        ("a.smi", "CCO m1\nfailed,smiles", "m1=CCO; line 2"),
        ("a.smi", "CCO\tfrom smiles\nCCN\tCO", "from smiles=CCO; CO=CCN"),
        ("a.smi", "C(C CO", "line 1"),
    ] {
        assert_eq!(read(name, text).join("; "), expected, "{text}");
    }
}

#[test]
fn skipped_lines_above_a_header_are_announced() {
    let open = |text: &'static str| Inputs::new("stream", text.as_bytes(), None).unwrap();
    assert!(open("Export\nid,smiles\nm1,CCO").notice().unwrap().contains("line 2 is the header"));
    assert_eq!(open("# note\nid,smiles\nm1,CCO").notice(), None);
}

#[test]
fn ordinary_layouts_give_the_same_titles_and_molecules() {
    let long_comment = "# a remark\n".repeat(50) + "id,smiles\nX17,CCCO\nX18,CCN";
    for (name, text) in [
        ("a.csv", "ChEMBL ID,Name,Smiles\nX17,,CCCO\nCHEMBL1,X18,CCN"),
        ("a.csv", "# comment\nX17,CCCO\nX18,CCN"),
        ("a.csv", "# SMILES, with names, of C,N and O\nCCCO,X17\nCCN,X18"),
        ("a.csv", "# smiles\nCCCO,X17\nCCN,X18"),
        ("a.csv", "#id,smiles\nX17,CCCO\nX18,CCN"),
        ("a.csv", "id,N,O,smiles\nX17,0,1,CCCO\nX18,1,0,CCN"),
        ("a.csv", "\"Compound\nID\",smiles\nX17,CCCO\nX18,CCN"),
        ("a.csv", "CCCO X17\nCCN X18"),
        ("a.csv", "X17|CCCO\nX18|CCN"),
        ("a.csv", &long_comment),
        ("a.smi", "X17\tCCCO\nX18\tCCN"),
        ("a.smi", "X17 CCCO\nX18  CCN"),
        ("a.smi", "id smiles\nX17 CCCO\nX18 CCN"),
        ("a.txt", "# comment\nX17\tCCCO\nX18\tCCN"),
        ("a.txt", "X17,CCCO\nX18,CCN"),
    ] {
        assert_eq!(read(name, text), ["X17=CCCO", "X18=CCN"], "{text}");
    }
    assert!(matches!(try_read("a.csv", "C(C,N\nCCO,N"), Err(InputError::NoSmilesColumn(_))));
}

#[test]
fn an_extension_stays_with_its_smiles_without_a_header() {
    let smiles = "C[C@H](O)CC |&1:1|";
    for (name, prefix) in
        [("a.csv", ""), ("a.csv", "m1,"), ("a.smi", ""), ("a.smi", "m1 "), ("a.smi", "m1\t")]
    {
        let entries = try_read(name, format!("{prefix}{smiles}")).unwrap();
        assert_eq!(entries[0].as_ref().unwrap().molecule, crate::molecule(smiles), "{name} {prefix}");
    }
}

#[test]
fn the_lines_of_a_quoted_cell_are_never_rows() {
    let cell = "CCN,x\n".repeat(5000) + "end";
    let entries = try_read("a.csv", format!("smiles,note\nCCO,\"{cell}\"\nCCC,b")).unwrap();
    assert_eq!(entries[0].as_ref().unwrap().fields[1].1, cell);
    assert_eq!(summary(entries), ["CCO=CCO", "CCC=CCC"]);

    let long_line = format!("CCN {}\n", "x".repeat(100_000));
    let oversized = format!("smiles,note\nCCO,\"{}end\"\nCCC,b", long_line.repeat(200));
    assert_eq!(read("a.csv", oversized), ["line 2", "CCC=CCC"]);
    let stray = format!("smiles,note\nCCO,\"a\n{}", long_line.replacen(' ', ",", 1).repeat(200));
    assert_eq!(read("a.csv", stray).len(), 201);
}

#[test]
fn a_table_of_200000_columns_is_read() {
    let text = format!("{}smiles\n{}CCO", "x,".repeat(199_999), "0,".repeat(199_999));
    let entries = try_read("a.csv", text).unwrap();
    assert_eq!(entries[0].as_ref().unwrap().fields.len(), 200_000);
}

#[test]
fn the_text_of_an_entry_keeps_bytes_that_are_not_utf8() {
    let sdf = [b"\xb5", ALANINE.trim_end().as_bytes(), b"\n$$$$\n"].concat();
    for (name, bytes) in [
        ("a.smi", &b"C(C \xb5g\nCCO \xe9\n"[..]),
        ("a.csv", b"smiles,\xb5g\nC(C,\xe9\nCCO,\xe9\n"),
        ("a.sdf", &sdf),
    ] {
        let inputs = Inputs::new(name, std::io::Cursor::new(bytes.to_vec()), None).unwrap();
        let mut copy = inputs.header().to_vec();
        copy.extend(inputs.flat_map(|entry| entry.unwrap().map_or_else(|r| r.text, |r| r.text)));
        assert_eq!(copy, bytes, "{name}");
    }
}

#[test]
fn a_stream_without_a_name_is_told_by_its_first_lines() {
    for (text, expected) in
        [(ALANINE, "=C[C@H](N)C(=O)O"), ("id,smiles\nx,N", "x=N"), ("N\tmy smiles", "my smiles=N")]
    {
        let inputs = Inputs::new("stream", text.as_bytes(), None).unwrap();
        assert_eq!(summary(inputs.map(Result::unwrap).collect()), [expected]);
    }
}

#[test]
fn a_mistyped_file_is_not_taken_for_a_smiles() {
    for name in ["missing.smi", "CO.SDF.gz", "data/ligands", "molecules.cvs"] {
        assert!(input::open(name).err().unwrap().to_string().starts_with("no such file"), "{name}");
    }
    for (argument, expected) in
        [("C/C=C/C", "C/C=C/C=C/C=C/C"), ("[Na+] ion", "ion=[Na+]"), ("C1CC", "line 1"), ("", "line 1")]
    {
        assert_eq!(summary(input::open(argument).unwrap().map(Result::unwrap).collect()), [expected]);
    }
    assert!(matches!(try_read("a.pdb", "ATOM"), Err(InputError::UnknownFormat(_))));
    let cut = gzipped(&"CCO\n".repeat(100));
    assert!(matches!(try_read("a.smi.gz", &cut[..cut.len() - 9]), Err(InputError::Io { .. })));
}
