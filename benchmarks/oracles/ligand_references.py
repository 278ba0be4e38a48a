"""Turns crystal poses into the ligand benchmark's inputs and references, and caches them."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from geom import with_stereo_from_coordinates
from motifs import MACROCYCLE_SIZE, MotifCounts, count_motifs
from sdf_records import Floats, get_title, parse_molecule, read_records
from symmetric_rmsd import Permutations, find_permutations


@dataclass(frozen=True)
class Ligand:
    """A crystal pose. The arrays index heavy atoms in the order of `smiles`."""

    title: str
    smiles: str
    rotatable_bond_count: int
    is_macrocycle: bool
    motifs: MotifCounts
    positions: Floats
    permutations: Permutations


def match_heavy_atoms(molecule: Chem.Mol, smiles: str) -> list[int]:
    """The index in `molecule` of each heavy atom of `smiles`. Empty if the heavy-atom graphs differ."""
    query = Chem.RemoveAllHs(Chem.MolFromSmiles(smiles), sanitize=False)
    if query.GetNumAtoms() != molecule.GetNumHeavyAtoms():
        return []
    return list(molecule.GetSubstructMatch(query))


def derive_smiles(crystal: Chem.Mol) -> str:
    """Canonical SMILES with the tetrahedral and double-bond stereo that the coordinates show."""
    molecule = with_stereo_from_coordinates(crystal)
    tetrahedral = Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW
    for atom in molecule.GetAtoms():
        # RDKit reads a distorted phosphate as a trigonal bipyramid.
        if atom.GetChiralTag() not in tetrahedral:
            atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    return Chem.MolToSmiles(Chem.RemoveHs(molecule))


def build_ligand(title: str, record: str) -> Ligand:
    crystal = parse_molecule(record)
    if crystal is None:
        raise ValueError(f"RDKit cannot parse the crystal pose {title!r}")
    smiles = derive_smiles(crystal)
    graph = Chem.RemoveAllHs(Chem.MolFromSmiles(smiles))
    atom_indices = match_heavy_atoms(crystal, smiles)
    if not atom_indices:
        raise ValueError(f"the crystal pose {title!r} does not match its own SMILES, {smiles}")
    rings = graph.GetRingInfo()
    return Ligand(
        title=title,
        smiles=smiles,
        rotatable_bond_count=rdMolDescriptors.CalcNumRotatableBonds(graph),
        is_macrocycle=any(rings.MinBondRingSize(i) >= MACROCYCLE_SIZE for i in range(graph.GetNumBonds())),
        motifs=count_motifs(crystal),
        positions=crystal.GetConformer().GetPositions()[atom_indices],
        permutations=find_permutations(graph),
    )


def read_ligands(crystals_path: Path, stride: int) -> list[Ligand]:
    """Every `stride`-th pose. A title that is empty or repeated in the file gets the record's index."""
    records = read_records(crystals_path)
    names = ["_".join(get_title(record).split()) for record in records]
    counts = Counter(names)
    titles = [name if name and counts[name] == 1 else f"{name}#{index}" for index, name in enumerate(names)]
    return list(map(build_ligand, titles[::stride], records[::stride]))


def load_ligands(crystals_path: Path, stride: int, work_directory: Path) -> list[Ligand]:
    """`read_ligands`, cached in `work_directory`, which may serve only one crystal file."""
    digest = hashlib.sha256(crystals_path.read_bytes()).hexdigest()
    digest_path = work_directory / "crystals.sha256"
    if digest_path.exists() and digest_path.read_text() != digest:
        raise ValueError(f"--work {work_directory} holds results for a file other than {crystals_path}")
    digest_path.write_text(digest)

    cache_path = work_directory / f"references-every-{stride}.npz"
    if cache_path.exists():
        with np.load(cache_path) as cache:
            return [
                Ligand(**fields, positions=cache[f"arr_{2 * i}"], permutations=cache[f"arr_{2 * i + 1}"])
                for i, fields in enumerate(json.loads(str(cache["fields"])))
            ]
    ligands = read_ligands(crystals_path, stride)
    arrays = [array for ligand in ligands for array in (ligand.positions, ligand.permutations)]
    fields = [
        {name: value for name, value in vars(ligand).items() if not isinstance(value, np.ndarray)}
        for ligand in ligands
    ]
    temporary_path = cache_path.with_suffix(".tmp.npz")
    np.savez(temporary_path, *arrays, fields=json.dumps(fields))
    temporary_path.replace(cache_path)
    return ligands
