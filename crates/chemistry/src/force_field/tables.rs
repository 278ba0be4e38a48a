//! MMFF's published parameters, parsed on first use.

use std::collections::HashMap;
use std::sync::LazyLock;

/// `V` numbers for each key of `K` small integers.
type Table<const K: usize, const V: usize> = LazyLock<HashMap<[u8; K], [f64; V]>>;

fn parse<const K: usize, const V: usize>(text: &str) -> HashMap<[u8; K], [f64; V]> {
    let row = |line: &str| {
        let mut cells = line.split('\t').map(|cell| cell.parse::<f64>().ok());
        let mut next = || cells.next().flatten().expect("the embedded tables are numeric and rectangular");
        (std::array::from_fn(|_| next() as u8), std::array::from_fn(|_| next()))
    };
    text.lines().skip(1).map(row).collect()
}

macro_rules! table {
    ($name:literal) => {
        LazyLock::new(|| parse(include_str!(concat!("tables/", $name, ".tsv"))))
    };
}

pub(super) static ANGLES: Table<4, 2> = table!("angles");
pub(super) static BADGER: Table<2, 2> = table!("badger");
pub(super) static BOND_CORRECTIONS: Table<3, 2> = table!("bond-corrections");
pub(super) static BOND_REFERENCES: Table<2, 2> = table!("bond-references");
pub(super) static BONDS: Table<3, 2> = table!("bonds");
pub(super) static ELEMENTS: Table<1, 2> = table!("elements");
pub(super) static EQUIVALENTS: Table<1, 4> = table!("equivalents");
pub(super) static OUT_OF_PLANE: Table<4, 1> = table!("out-of-plane");
pub(super) static OUT_OF_PLANE_94S: Table<4, 1> = table!("out-of-plane-94s");
pub(super) static STRETCH_BEND_DEFAULTS: Table<3, 2> = table!("stretch-bend-defaults");
pub(super) static STRETCH_BENDS: Table<4, 2> = table!("stretch-bends");
pub(super) static TORSIONS: Table<5, 3> = table!("torsions");
pub(super) static TORSIONS_94S: Table<5, 3> = table!("torsions-94s");
static TYPES: Table<1, 7> = table!("types");
static VAN_DER_WAALS: Table<1, 5> = table!("van-der-waals");

/// What the tables say about one atom.
#[derive(Clone, Copy)]
pub(super) struct AtomType {
    pub number: u8,
    pub element: u8,
    /// Ever more general types to look a term up by. The last is the wildcard for most.
    pub equivalents: [u8; 4],
    pub coordination: u8,
    /// The number of bonds, or 34 for "three or four".
    pub valence: u8,
    pub has_pi_lone_pair: bool,
    /// 2 or 3 for a double or triple bond, 1 for a strongly delocalised single one.
    pub multiple_bond: u8,
    pub is_aromatic: bool,
    pub is_linear: bool,
    /// Whether a single bond between two such atoms is conjugated.
    pub conjugates: bool,
    pub van_der_waals: [f64; 5],
}

impl AtomType {
    pub fn new(number: u8, element: u8) -> Option<Self> {
        let [coordination, valence, lone_pair, multiple_bond, aromatic, linear, conjugates] =
            TYPES.get(&[number])?.map(|value| value as u8);
        Some(Self {
            number,
            element,
            equivalents: EQUIVALENTS.get(&[number])?.map(|value| value as u8),
            coordination,
            valence,
            has_pi_lone_pair: lone_pair != 0,
            multiple_bond,
            is_aromatic: aromatic != 0,
            is_linear: linear != 0,
            conjugates: conjugates != 0,
            van_der_waals: *VAN_DER_WAALS.get(&[number])?,
        })
    }

    /// The row of the periodic table, with hydrogen's as 0.
    pub fn row(&self) -> u8 {
        [2, 10, 18, 36].iter().filter(|&&last| self.element > last).count() as u8
    }
}
