//! Writers for small files in GEOM's layout, and helpers that the tests share.

use std::io::Write;
use std::path::PathBuf;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::{BondOrder, Ensemble, Molecule};
use ssd_datasets::Dataset;
use ssd_geometry::Point;

/// A folder that is removed when the test ends.
pub struct Scratch(pub tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn open(&self, bytes: impl AsRef<[u8]>) -> ssd_datasets::Result<Dataset> {
        Dataset::open(self.write("input", bytes))
    }
}

/// A file that a script in `benchmarks/oracles` wrote.
pub fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/fixtures", name].iter().collect()
}

pub fn read_fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

pub fn ensembles(data: &Dataset) -> Vec<Ensemble> {
    (0..data.len()).map(|index| data.ensemble(index)).collect()
}

/// Copies of `bytes`, each with a few bytes changed at random.
pub fn damaged(bytes: &[u8], copies: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = Pcg64::seed_from_u64(7);
    (0..copies).map(move |_| {
        let mut copy = bytes.to_vec();
        for _ in 0..rng.random_range(1..=3) {
            copy[rng.random_range(0..bytes.len())] ^= rng.random_range(1..=255);
        }
        copy
    })
}

#[derive(Clone)]
pub struct Conformer {
    pub molecule: Molecule,
    pub positions: Vec<Point>,
    pub weight: f64,
}

impl Conformer {
    /// The molecule with arbitrary coordinates, which differ for each weight.
    pub fn new(smiles: &str, weight: f64) -> Self {
        let molecule = Molecule::from_smiles(smiles).unwrap();
        let mut rng = Pcg64::seed_from_u64(weight.to_bits());
        let positions =
            molecule.atoms.iter().map(|_| [(); 3].map(|()| rng.random_range(-3.0..3.0))).collect();
        Self { molecule, positions, weight }
    }

    /// The same structure with its atoms listed backwards.
    pub fn reversed(mut self) -> Self {
        let last = self.positions.len() as u16 - 1;
        self.positions.reverse();
        self.molecule.atoms.reverse();
        self.molecule.bonds.iter_mut().for_each(|bond| bond.atoms = bond.atoms.map(|atom| last - atom));
        self
    }

    fn rdkit_binary(&self) -> Vec<u8> {
        let Molecule { atoms, bonds, .. } = &self.molecule;
        let header = [0xDEAD_BEEF, 0, 11, 0, 0, atoms.len() as u32, bonds.len() as u32];
        let mut out = header.map(u32::to_le_bytes).concat();
        out.extend([0x80, 1]);
        for (index, atom) in atoms.iter().enumerate() {
            // A charge and a hybridisation follow.
            out.extend([
                atom.element,
                if index == 0 { 0x10 } else { 0 },
                0x0a,
                0,
                0,
                0,
                atom.charge as u8,
                3,
            ]);
            if index == 0 {
                out.extend(b"\x19\x0d\0\0\0AtomAtomicNum\x21\x1a");
                out.extend([atom.element, 0, 0, 0, 0, 0, 0, 0, 28, 0, 43]);
            }
        }
        out.push(11);
        for bond in bonds {
            out.extend(bond.atoms.map(|atom| atom as u8));
            out.extend_from_slice(match bond.order {
                BondOrder::Single => &[0],
                BondOrder::Double => &[0x08, 2],
                BondOrder::Triple => &[0x08, 3],
                BondOrder::Aromatic => &[0x68, 12],
            });
        }
        out.extend([20, 0, 23, 1, 0, 0, 0, 1, 0, 0, 0, 0, atoms.len() as u8]);
        out.extend(self.positions.as_flattened().iter().flat_map(|x| x.to_le_bytes()));
        out.push(22);
        out
    }
}

fn run(opcode: u8, bytes: &[u8]) -> Vec<u8> {
    [&[opcode], &(bytes.len() as u32).to_le_bytes()[..], bytes].concat()
}

fn text(text: &str) -> Vec<u8> {
    run(b'X', text.as_bytes())
}

/// GeoDiff's layout, with a conformer for each SMILES. As in Python's, the list grows a thousand at a time,
/// and classes and keys recur through the memo.
pub fn data_list(smiles: &[String]) -> Vec<u8> {
    let shared = [
        b"ctorch_geometric.data.data\nData\n".to_vec(),
        text("smiles"),
        text("rdmol"),
        b"crdkit.Chem.rdchem\nMol\n".to_vec(),
    ];
    let mut parts = vec![b"\x80\x03]q\0(".to_vec()];
    for (index, smiles) in smiles.iter().enumerate() {
        let [data, smiles_key, molecule_key, class] = [1, 2, 3, 4].map(|slot: u8| match index {
            0 => [&shared[usize::from(slot) - 1][..], &[b'q', slot]].concat(),
            _ => vec![b'h', slot],
        });
        parts.extend([data, b")\x81}(".to_vec(), smiles_key, text(smiles), molecule_key, class]);
        parts.extend([run(b'B', &Conformer::new(smiles, 1.0).rdkit_binary()), b"\x85Rub".to_vec()]);
        parts.extend((index % 1000 == 999).then(|| b"e(".to_vec()));
    }
    parts.push(b"e.".to_vec());
    parts.concat()
}

/// A protocol 3 pickle. As in Python's, the class recurs through the memo.
pub fn pickle(smiles: &str, conformers: &[Conformer]) -> Vec<u8> {
    let mut parts = vec![b"\x80\x03}q\0(".to_vec(), text("conformers"), b"](".to_vec()];
    for (index, conformer) in conformers.iter().enumerate() {
        let class: &[u8] = if index == 0 { b"crdkit.Chem.rdchem\nMol\nq\x01" } else { b"h\x01" };
        parts.extend([
            b"}(".to_vec(),
            text("boltzmannweight"),
            b"G".to_vec(),
            conformer.weight.to_be_bytes().to_vec(),
        ]);
        parts.extend([
            text("rd_mol"),
            class.to_vec(),
            run(b'B', &conformer.rdkit_binary()),
            b"\x85Ru".to_vec(),
        ]);
    }
    parts.extend([
        b"e".to_vec(),
        text("charge"),
        b"K\0".to_vec(),
        text("smiles"),
        text(smiles),
        b"u.".to_vec(),
    ]);
    parts.concat()
}

/// A pickle of two intact conformers.
pub fn clean_pickle(smiles: &str) -> Vec<u8> {
    pickle(smiles, &[Conformer::new(smiles, 0.25), Conformer::new(smiles, 0.75)])
}

/// Ethanol with one reacted conformer, a molecule with no other, and a salt.
pub fn dirty_files() -> Vec<(&'static str, Vec<u8>)> {
    let ethanol = [Conformer::new("CCO", 0.2), Conformer::new("C=C.O", 0.5), Conformer::new("CCO", 0.3)];
    vec![
        ("qm9/ethanol.pickle", pickle("CCO", &ethanol)),
        ("qm9/enol.pickle", pickle("C=CO", &[Conformer::new("CC=O", 1.0)])),
        ("qm9/salt.pickle", clean_pickle("[NH4+].[Cl-]")),
    ]
}

pub fn tar(files: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
