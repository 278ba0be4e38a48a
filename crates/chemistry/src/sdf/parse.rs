//! Turns a raw record into a molecule with its coordinates and data fields.

use std::cell::RefCell;

use ssd_geometry::{Point, distance, signed_volume};

use super::RawRecord;
use super::block::Block;
use super::tangle::{check_bonds, detach_bonds};
use crate::stereo::{MIN_AXIS_SINE, gather};
use crate::toolkit::{MolBlock, read_mol_block, read_written_graph};
use crate::{Axis, Centre, Error, Molecule, Record, Rejected, Stereo, Structure};

thread_local! {
    /// The last connection table parsed on this thread. A molecule's conformers differ only in coordinates.
    static LAST: RefCell<Option<Table>> = const { RefCell::new(None) };
}

/// A volume, in Å³, below which a centre is too flat to have a handedness.
const DEGENERATE: f32 = 0.05;

struct Table {
    key: String,
    block: MolBlock,
    /// The configurations last read, and the molecule that they gave.
    isomer: (Stereo, Molecule),
}

impl RawRecord {
    /// Interprets the record. It is many times faster when the last record parsed on the same thread was
    /// another conformer of the same molecule, so give each thread a run of adjacent records.
    pub fn parse(&self) -> Result<Record, Rejected> {
        let (record, text) = self.interpret(true, |block| {
            let (title, fields) = labels(&block);
            let (molecule, positions) = LAST.with_borrow_mut(|last| sanitised(block, last))?;
            let (number, line) = (self.number, self.line);
            Ok(Record { title, molecule, positions, fields, number, line, text: Vec::new() })
        })?;
        Ok(Record { text, ..record })
    }

    /// Reads the atoms and bonds as they are written, whether or not they make a molecule.
    pub(crate) fn parse_structure(&self) -> Result<Structure, Rejected> {
        let read = |block: Block| {
            let (title, fields) = labels(&block);
            let (table, positions) = (block.table_at_origin(), block.positions.clone());
            let (table, detached) = match check_bonds(&table, positions.len()) {
                Ok(()) => (table, Vec::new()),
                Err(error) => detach_bonds(&table, positions.len()).ok_or(error)?,
            };
            let mut molecule = read_written_graph(&with_header("2D", &table))?;
            molecule.bonds.extend(detached);
            if positions.len() != molecule.atoms.len() {
                return Err(Error::PositionCount { positions: positions.len(), atoms: molecule.atoms.len() });
            }
            if positions.as_flattened().iter().all(|x| x.is_finite())
                && molecule.sanitized_leniently().is_ok()
                && let Ok((valid, _)) = LAST.with_borrow_mut(|last| sanitised(block, last))
            {
                molecule.stereo = without_added_hydrogens(valid.stereo, positions.len());
            }
            Ok(Structure { title, molecule, positions, has_bonds: true, fields })
        };
        Ok(self.interpret(false, read)?.0)
    }

    /// What `read` makes of the record, and the record's text.
    fn interpret<T>(
        &self,
        finite_only: bool,
        read: impl FnOnce(Block) -> Result<T, Error>,
    ) -> Result<(T, Vec<u8>), Rejected> {
        let text =
            str::from_utf8(&self.bytes).map_or_else(|_| String::from_utf8_lossy(&self.bytes), Into::into);
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', text.as_bytes());
        let lines: Vec<&str> = ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect();
        let parsed = match &self.oversize {
            Some(error) => Err((error.clone(), 0)),
            None => Block::new(&lines, finite_only).and_then(|block| read(block).map_err(|error| (error, 0))),
        };
        let text = [&self.bytes[..], b"$$$$\n"].concat();
        match parsed {
            Ok(value) => Ok((value, text)),
            Err((error, index)) => {
                Err(Rejected { error, number: self.number, line: self.line + index, text })
            }
        }
    }
}

/// The title and the data fields.
fn labels(block: &Block) -> (String, Vec<(String, String)>) {
    (block.title.trim_end().to_owned(), data_fields(block.data))
}

fn with_header(dimensions: &str, table: &str) -> String {
    format!("\n{dimensions:>22}\n\n{table}\n")
}

/// Restates stereo on the first `written` atoms. A centre stands in for its missing hydrogen.
fn without_added_hydrogens(mut stereo: Stereo, written: usize) -> Stereo {
    let is_written = |atom: &u16| usize::from(*atom) < written;
    let grouped = stereo.groups.iter_mut().flat_map(|group| &mut group.centres);
    for centre in stereo.centres.iter_mut().chain(grouped) {
        let corners = centre.corners.map(|corner| if is_written(&corner) { corner } else { centre.atom });
        *centre = Centre::new(centre.atom, corners, true);
    }
    stereo.renumber_atoms(|atom| is_written(atom));
    stereo
}

fn sanitised(block: Block, last: &mut Option<Table>) -> Result<(Molecule, Option<Vec<Point>>), Error> {
    let Block { mut positions, key, says_3d, table: lines, .. } = block;
    let has_depth = positions.iter().any(|position| position[2] != 0.0);
    // Wedges are read against the coordinates, so flat records are always parsed afresh.
    let table = match last.take().filter(|table| has_depth && table.key == key) {
        Some(table) => last.insert(table),
        None => {
            check_bonds(&key, positions.len())?;
            let dimensions = if has_depth { "3D" } else { "2D" };
            let block = read_mol_block(&with_header(dimensions, &lines.join("\n")))?;
            last.insert(Table { key, isomer: (Stereo::default(), block.molecule.clone()), block })
        }
    };
    let MolBlock { molecule, sites, drawn, parities, allene_wedges, groups } = &table.block;
    let written = positions.len();
    let collapsed = written > 1 && positions.iter().all(|position| *position == positions[0]);
    // An added hydrogen sits on its parent, which leaves the sign of the parent's volume as it is.
    for bond in molecule.bonds.iter().filter(|bond| usize::from(bond.atoms[1]) >= written) {
        let parent = positions.get(usize::from(bond.atoms[0])).copied();
        positions.push(parent.ok_or_else(|| Error::MolBlock("an atom has no coordinates".into()))?);
    }
    let mut stereo = if collapsed {
        Stereo { centres: parities.clone(), ..Stereo::default() }
    } else if has_depth {
        decided(sites, &positions)
    } else {
        let mut axes = read_drawn_allenes(molecule, sites, allene_wedges, &positions);
        axes.extend(&drawn.axes);
        axes.sort_unstable_by_key(Axis::ends);
        Stereo { centres: drawn.centres.clone(), axes, ..decided(drawn, &positions) }
    };
    stereo.form_groups(groups);
    if table.isomer.0 != stereo {
        table.isomer.1.set_stereo(stereo.clone());
        table.isomer.0 = stereo;
    }
    let could_be_planar = || {
        let neighbours = molecule.neighbours();
        (0..written).all(|atom| neighbours[atom].len() < 4)
    };
    let is_geometry = positions.len() == written && !collapsed && (has_depth || says_3d && could_be_planar());
    Ok((table.isomer.1.clone(), is_geometry.then_some(positions)))
}

/// Reads the sites from the positions, apart from flat centres and axes, and double bonds drawn in a straight line.
fn decided(sites: &Stereo, positions: &[Point]) -> Stereo {
    let is_bent = |[a, b, c]: [Point; 3]| {
        let [x, y, z] = [distance(a, b), distance(b, c), distance(a, c)];
        x > 0.0 && z < 0.9995 * (x + y)
    };
    let mut stereo = sites.read_from(positions);
    stereo.centres.retain(|centre| signed_volume(gather(centre.corners, positions)) > DEGENERATE);
    stereo.double_bonds.retain(|bond| {
        let [a, b, c, d] = gather(bond.atoms, positions);
        is_bent([a, b, c]) && is_bent([d, c, b])
    });
    stereo.axes.retain(|axis| axis.measure_twist(positions) >= MIN_AXIS_SINE);
    stereo
}

/// The allenes of `sites` that `wedges` specify in a drawing.
fn read_drawn_allenes(
    molecule: &Molecule,
    sites: &Stereo,
    wedges: &[(u16, bool)],
    positions: &[Point],
) -> Vec<Axis> {
    if wedges.is_empty() {
        return Vec::new();
    }
    let neighbours = molecule.neighbours();
    let read_allene = |site: &Axis| {
        let [a, b, c, d] = site.atoms;
        [[a, b, c, d], [d, c, b, a]].into_iter().find_map(|[reference, end, far, other]| {
            let &(wedged, is_above) = wedges.iter().find(|wedge| neighbours.order(end, wedge.0).is_some())?;
            let mut corners = gather([wedged, end, far, other], positions);
            corners[0][2] = if is_above { 1.0 } else { -1.0 };
            let volume = signed_volume(corners);
            (volume.abs() > DEGENERATE)
                .then_some(Axis { is_positive: (volume > 0.0) == (wedged == reference), ..*site })
        })
    };
    let allenes = sites.axes.iter().filter(|site| neighbours.order(site.atoms[1], site.atoms[2]).is_none());
    allenes.filter_map(read_allene).collect()
}

/// A field runs from its `> <name>` line to the next such line that follows a blank one.
fn data_fields(lines: &[&str]) -> Vec<(String, String)> {
    let is_blank = |line: &str| line.trim().is_empty();
    let is_header = |index: usize| {
        let line = lines[index];
        let after_blank = index == 0 || is_blank(lines[index - 1]);
        line.starts_with('>')
            && (after_blank || line[1..].trim_start().starts_with('<') && line.ends_with('>'))
    };
    let mut headers = (0..lines.len()).filter(|&index| is_header(index)).peekable();
    let mut fields = Vec::new();
    while let Some(index) = headers.next() {
        let header = &lines[index][1..];
        let name = header.split_once('<').and_then(|(_, rest)| rest.rsplit_once('>')).map(|(name, _)| name);
        let value = &lines[index + 1..headers.peek().copied().unwrap_or(lines.len())];
        let length = value.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1);
        fields.push((name.unwrap_or(header.trim()).to_owned(), value[..length].join("\n")));
    }
    fields
}
