"""Reads a GEOM archive, by the rules of the `geomol` protocol, or an SDF file of ensembles."""

import io
import pickle
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rdkit import Chem

from sdf_records import parse_molecule, read_groups


@dataclass(frozen=True)
class Ensemble:
    """A molecule's SMILES, or its title in an SDF file, and its reference conformers, one RDKit molecule each."""

    smiles: str
    references: list[Chem.Mol]

    def template(self) -> Chem.Mol:
        """What a generator is given: the first reference's graph, with stereo read from its coordinates."""
        molecule = with_stereo_from_coordinates(self.references[0])
        molecule.RemoveAllConformers()
        return molecule


class _MolUnpickler(pickle.Unpickler):
    """Builds RDKit molecules and nothing else, so that an archive cannot run code."""

    def find_class(self, module: str, name: str) -> type[Chem.Mol]:
        if (module, name) != ("rdkit.Chem.rdchem", "Mol"):
            raise pickle.UnpicklingError(f"{module}.{name} does not belong in a GEOM pickle")
        return Chem.Mol


def with_stereo_from_coordinates(conformer: Chem.Mol) -> Chem.Mol:
    """A copy whose stereo marks are those that its geometry shows."""
    copy = Chem.Mol(conformer)
    Chem.AssignStereochemistryFrom3D(copy)
    return copy


def _flat_smiles(molecule: Chem.Mol) -> str:
    """Canonical SMILES without hydrogens or stereo."""
    copy = Chem.Mol(molecule)
    Chem.RemoveStereochemistry(copy)
    return Chem.MolToSmiles(Chem.RemoveHs(copy))


def _plain(conformer: Chem.Mol) -> Chem.Mol:
    """GEOM stores atom 0 as a query, which a MOL block would spell as one. Makes it an ordinary atom."""
    copy = Chem.RWMol(conformer)
    first = conformer.GetAtomWithIdx(0)
    copy.ReplaceAtom(0, Chem.Atom(first))
    return copy.GetMol()


def read_archive(path: Path) -> Iterator[Ensemble]:
    """The scored molecules of a `rdkit_folder` tar archive, in its order.

    Conformers that reacted are dropped. So are molecules with several fragments, with fewer than two heavy
    atoms, or with no conformer left.
    """
    with tarfile.open(path, "r|*") as archive:
        for member in archive:
            file = archive.extractfile(member) if member.name.endswith(".pickle") else None
            if file is None:
                continue
            record = _MolUnpickler(io.BytesIO(file.read())).load()
            expected = Chem.MolFromSmiles(record["smiles"])
            if expected is None or len(Chem.GetMolFrags(expected)) > 1 or expected.GetNumHeavyAtoms() < 2:
                continue
            flat = _flat_smiles(expected)
            conformers = (conformer["rd_mol"] for conformer in record["conformers"])
            references = [_plain(conformer) for conformer in conformers if _flat_smiles(conformer) == flat]
            if references:
                yield Ensemble(record["smiles"], references)


def read_sdf_ensembles(path: Path) -> Iterator[Ensemble]:
    """An ensemble for each run of records with one title, less the records that RDKit rejects."""
    for title, records in read_groups(path):
        references = [molecule for molecule in map(parse_molecule, records) if molecule is not None]
        if references:
            yield Ensemble(title, references)


def read_ensembles(path: Path, stride: int = 1) -> Iterator[Ensemble]:
    """Every `stride`-th ensemble of an SDF file or a GEOM archive, from the first."""
    is_sdf = path.name.endswith((".sdf", ".sdf.gz"))
    return islice(read_sdf_ensembles(path) if is_sdf else read_archive(path), 0, None, stride)
