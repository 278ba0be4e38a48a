//! RDKit's binary molecule, from version 11 (GEOM's) to 16.
//!
//! Stereo marks are skipped, because we read stereochemistry from the coordinates.

use std::collections::HashSet;

use ssd_chemistry::{Atom, Bond, BondOrder, MAX_ATOMS, Molecule, element};
use ssd_geometry::Point;

use super::Fault;
use super::cursor::Cursor;

const MAGIC: u32 = 0xDEAD_BEEF;

const ATOMS_TAG: u8 = 1;
const BONDS_TAG: u8 = 11;
/// One for each way of finding rings.
const RING_TAGS: [u8; 4] = [20, 66, 67, 68];
const END_TAG: u8 = 22;
const CONFORMERS_TAG: u8 = 23;
const MAP_NUMBER_TAG: u8 = 24;
const STEREO_GROUPS_TAG: u8 = 62;
const DOUBLE_CONFORMERS_TAG: u8 = 64;

const UNKNOWN_LAYOUT: Fault =
    Fault::Molecule("a query, residue, substance group or other part that is not read");

/// What the header says about the rest.
#[derive(Clone, Copy)]
struct Layout {
    /// Major, minor and patch.
    version: [u32; 3],
    atom_count: usize,
}

impl Layout {
    fn read(input: &mut Cursor) -> Result<Self, Fault> {
        if input.u32()? != MAGIC {
            return Err(Fault::Molecule("no RDKit header"));
        }
        let [_, major, minor, patch] = [input.u32()?, input.u32()?, input.u32()?, input.u32()?];
        if !(11..=16).contains(&major) {
            return Err(Fault::RdkitVersion(major));
        }
        match input.u32()? as usize {
            0 => Err(Fault::Molecule("no atoms")),
            atom_count @ ..=MAX_ATOMS => Ok(Self { version: [major, minor, patch], atom_count }),
            _ => Err(Fault::TooLarge(MAX_ATOMS, "atoms")),
        }
    }

    /// An atom's index, or a count of the same width.
    fn index(self, input: &mut Cursor) -> Result<usize, Fault> {
        if self.atom_count > 255 { Ok(input.u32()? as usize) } else { Ok(input.u8()?.into()) }
    }

    fn skip_indices(self, input: &mut Cursor, count: usize) -> Result<(), Fault> {
        (0..count).try_for_each(|_| self.index(input).map(drop))
    }

    fn skip_list(self, input: &mut Cursor) -> Result<(), Fault> {
        self.index(input).and_then(|count| self.skip_indices(input, count))
    }
}

/// Reads the graph. Also returns the bytes that spell it: a binary that starts with them has the same graph.
pub(crate) fn read_graph(binary: &[u8]) -> Result<(Molecule, &[u8]), Fault> {
    let input = &mut Cursor(binary);
    let layout = Layout::read(input)?;
    let (bond_count, _flags) = (input.u32()?, input.u8()?);
    expect(input, &[ATOMS_TAG])?;
    let atoms = (0..layout.atom_count).map(|_| read_atom(input)).collect::<Result<_, _>>()?;
    expect(input, &[BONDS_TAG])?;
    let bonds: Vec<Bond> = (0..bond_count).map(|_| read_bond(input, layout)).collect::<Result<_, _>>()?;
    check_bonds(&bonds, layout.atom_count)?;
    if take_tag(input, &RING_TAGS) {
        let count = if layout.version >= [13, 0, 2] { input.u32()? as usize } else { layout.index(input)? };
        (0..count).try_for_each(|_| layout.skip_list(input))?;
    }
    if take_tag(input, &[STEREO_GROUPS_TAG]) {
        (0..layout.index(input)?).try_for_each(|_| skip_stereo_group(input, layout))?;
    }
    let spelling = &binary[..binary.len() - input.0.len()];
    Ok((Molecule { atoms, bonds, ..Molecule::default() }, spelling))
}

/// Reads the geometries, which follow the first `graph_bytes`.
pub(crate) fn read_conformers(binary: &[u8], graph_bytes: usize) -> Result<Vec<Vec<Point>>, Fault> {
    const NOT_3D: Fault = Fault::Molecule("no 3D geometry");
    let layout = Layout::read(&mut Cursor(binary))?;
    let input = &mut Cursor(&binary[graph_bytes..]);
    let double = match input.u8()? {
        CONFORMERS_TAG => false,
        DOUBLE_CONFORMERS_TAG => true,
        END_TAG => return Err(NOT_3D),
        _ => return Err(UNKNOWN_LAYOUT),
    };
    if layout.version >= [13, 0, 0] {
        let _section_bytes = input.u32()?;
    }
    let mut conformers = Vec::new();
    for _ in 0..input.u32()? {
        let (is_3d, _id) = (input.u8()?, input.u32()?);
        if is_3d != 1 {
            return Err(NOT_3D);
        }
        if layout.index(input)? != layout.atom_count {
            return Err(Fault::Molecule("a geometry that does not match its atoms"));
        }
        conformers.push(if double {
            let points: Vec<[f64; 3]> = bytemuck::pod_collect_to_vec(input.take(layout.atom_count * 24)?);
            points.iter().map(|point| point.map(|x| x as f32)).collect()
        } else {
            bytemuck::pod_collect_to_vec(input.take(layout.atom_count * size_of::<Point>())?)
        });
    }
    // Only properties can lie between here and the end.
    match input.0.last() {
        Some(&END_TAG) if conformers.is_empty() => Err(NOT_3D),
        Some(&END_TAG) => Ok(conformers),
        _ => Err(Fault::Truncated),
    }
}

fn expect(input: &mut Cursor, bytes: &[u8]) -> Result<(), Fault> {
    if input.take(bytes.len())? == bytes { Ok(()) } else { Err(UNKNOWN_LAYOUT) }
}

fn take_tag(input: &mut Cursor, tags: &[u8]) -> bool {
    input.0.first().is_some_and(|tag| tags.contains(tag)) && input.u8().is_ok()
}

fn read_atom(input: &mut Cursor) -> Result<Atom, Fault> {
    const HAS_MAP_NUMBER: u8 = 0x08;
    const HAS_QUERY: u8 = 0x10;
    const AROMATIC_OR_NO_IMPLICIT_HYDROGENS: u8 = 0x60;
    const HAS_CHARGE: u32 = 0x02;
    /// Each announces a byte that we do not need, such as the hybridisation.
    const HAS_BYTE: u32 = 0xfc;
    const HAS_ISOTOPE: u32 = 0x100;
    let ([element, flags], present) = (input.array()?, input.u32()?);
    if flags & !(HAS_MAP_NUMBER | HAS_QUERY | AROMATIC_OR_NO_IMPLICIT_HYDROGENS) != 0
        || present & !(HAS_CHARGE | HAS_BYTE | HAS_ISOTOPE) != 0
    {
        return Err(UNKNOWN_LAYOUT);
    }
    let charge = if present & HAS_CHARGE != 0 { input.u8()? } else { 0 };
    input.take((present & HAS_BYTE).count_ones() as usize)?;
    let isotope = if present & HAS_ISOTOPE != 0 { input.u32()? as u16 } else { 0 };
    if !(1..=element::HEAVIEST).contains(&element) {
        return Err(Fault::Molecule("an atom of no known element"));
    }
    // The first atom of every GEOM molecule is a query that only restates its element.
    if flags & HAS_QUERY != 0 {
        expect(input, b"\x19\x0d\0\0\0AtomAtomicNum\x21\x1a")?;
        expect(input, &[element, 0, 0, 0, 0, 0, 0, 0, 28, 0, 43])?;
    }
    if flags & HAS_MAP_NUMBER != 0 {
        expect(input, &[MAP_NUMBER_TAG])?;
        if input.u8()? > 127 {
            input.u32()?;
        }
    }
    Ok(Atom { element, charge: charge.cast_signed(), isotope })
}

fn read_bond(input: &mut Cursor, layout: Layout) -> Result<Bond, Fault> {
    const HAS_STEREO: u8 = 0x02;
    const HAS_DIRECTION: u8 = 0x04;
    const HAS_TYPE: u8 = 0x08;
    const AROMATIC_OR_CONJUGATED: u8 = 0x60;
    let (ends, flags) = ([layout.index(input)?, layout.index(input)?], input.u8()?);
    if flags & !(HAS_STEREO | HAS_DIRECTION | HAS_TYPE | AROMATIC_OR_CONJUGATED) != 0 {
        return Err(UNKNOWN_LAYOUT);
    }
    let order = match if flags & HAS_TYPE != 0 { input.u8()? } else { 1 } {
        1 => BondOrder::Single,
        2 => BondOrder::Double,
        3 => BondOrder::Triple,
        12 => BondOrder::Aromatic,
        _ => return Err(Fault::Molecule("a bond that is not single, double, triple or aromatic")),
    };
    if flags & HAS_DIRECTION != 0 {
        input.u8()?;
    }
    if flags & HAS_STEREO != 0 {
        let [_stereo, count] = input.array()?;
        layout.skip_indices(input, count.into())?;
    }
    Ok(Bond { atoms: ends.map(|end| end.try_into().unwrap_or(u16::MAX)), order })
}

fn skip_stereo_group(input: &mut Cursor, layout: Layout) -> Result<(), Fault> {
    const ABSOLUTE: usize = 0;
    if layout.index(input)? != ABSOLUTE && layout.version >= [14, 1, 0] {
        let _id = layout.index(input)?;
    }
    let atom_and_bond_lists = if layout.version > [16, 0, 0] { 2 } else { 1 };
    (0..atom_and_bond_lists).try_for_each(|_| layout.skip_list(input))
}

fn check_bonds(bonds: &[Bond], atom_count: usize) -> Result<(), Fault> {
    let mut seen = HashSet::with_capacity(bonds.len().min(MAX_ATOMS));
    let sound = bonds.iter().all(|&Bond { atoms: [a, b], .. }| {
        a != b && usize::from(a.max(b)) < atom_count && seen.insert((a.min(b), a.max(b)))
    });
    if sound {
        Ok(())
    } else {
        Err(Fault::Molecule("a bond that is repeated or does not join two of its atoms"))
    }
}
