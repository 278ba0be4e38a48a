//! Atoms in space that need not be a molecule.

use std::borrow::Cow;

use ssd_geometry::Point;

use crate::{Error, Molecule, Stereo, bond_table, sdf};

/// Atoms in space exactly as a generator or a file gave them.
///
/// It is not sanitised: it may be chemically invalid, or have several fragments, radicals or missing hydrogens.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Structure {
    /// An SDF record's title, or an XYZ frame's comment.
    pub title: String,
    /// The atoms and bonds as given. Bonds are aromatic only where the source said so.
    pub molecule: Molecule,
    /// One position for each atom. They need not be finite.
    pub positions: Vec<Point>,
    /// False if the source says nothing about bonds, as XYZ does.
    pub has_bonds: bool,
    /// SDF data fields, as names and values, in order.
    pub fields: Vec<(String, String)>,
}

impl Structure {
    /// Gives a structure without bonds those of EDM's table of distances. One with bonds is unchanged.
    pub fn with_inferred_bonds(self) -> Structure {
        if self.has_bonds {
            return self;
        }
        Structure { molecule: self.graph().into_owned(), has_bonds: true, ..self }
    }

    /// The atoms with the given bonds, or with inferred ones if there are none.
    pub fn graph(&self) -> Cow<'_, Molecule> {
        if self.has_bonds {
            return Cow::Borrowed(&self.molecule);
        }
        let atoms = self.molecule.atoms.clone();
        let bonds = bond_table::infer(&atoms, &self.positions);
        Cow::Owned(Molecule { atoms, bonds, stereo: Stereo::default() })
    }

    /// The [graph](Self::graph) with RDKit's aromaticity and charge conventions, if its sanitisation passes.
    ///
    /// Fragments and missing hydrogens pass. No hydrogen is added, so the atoms still match the positions.
    pub fn valid_molecule(&self) -> Option<Molecule> {
        self.graph().sanitized_leniently().ok()
    }

    /// Appends the [graph](Self::graph) as an SDF record, valid or not, with aromatic bonds left aromatic.
    ///
    /// Coordinates that are huge or not finite are kept, in V3000. It fails, and appends nothing, only if the
    /// parts do not fit together, as with a bond to a missing atom, or if there are no atoms or too many.
    pub fn append_sdf(&self, out: &mut Vec<u8>) -> Result<(), Error> {
        let (positions, atoms) = (self.positions.len(), self.molecule.atoms.len());
        if positions != atoms {
            return Err(Error::PositionCount { positions, atoms });
        }
        let graph = self.graph();
        graph.check_graph()?;
        let fields = self.fields.iter().map(|(name, value)| (name, value));
        sdf::Writer::verbatim(&graph, &self.positions).append_unchecked(
            out,
            &self.title,
            &self.positions,
            fields,
        );
        Ok(())
    }
}
