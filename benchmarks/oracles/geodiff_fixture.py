"""Writes three sample molecules as ConfGF and GeoDiff store them, named by PyTorch Geometric's major version.

Run it under PyTorch Geometric 1.7 with RDKit 2020.09 and NetworkX 2.5, which are GeoDiff's, and under today's.
"""

from __future__ import annotations

import pickle

import torch
import torch_geometric  # type: ignore[import-not-found]
from rdkit import Chem
from torch_geometric.data import Data  # type: ignore[import-not-found]
from torch_geometric.utils import to_networkx  # type: ignore[import-not-found]

from qm9_sample import FIXTURES, molecules, shifted, smiles


def conformer(molecule: Chem.Mol, shift: float, weight: float) -> Data:
    """Its `pos` differs from the RDKit molecule's own geometry, so that a test sees which is read."""
    pairs = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in molecule.GetBonds()]
    data = Data(
        atom_type=torch.tensor([atom.GetAtomicNum() for atom in molecule.GetAtoms()]),
        pos=torch.tensor(shifted(molecule, shift).GetConformer().GetPositions(), dtype=torch.float32),
        edge_index=torch.tensor(sorted(pairs + [pair[::-1] for pair in pairs])).t(),
        rdmol=Chem.Mol(molecule),
        smiles=smiles(molecule),
        boltzmannweight=torch.tensor([weight], dtype=torch.float32),
    )
    data.nx = to_networkx(data, to_undirected=True)
    return data


def main() -> None:
    first, second, third = molecules()[:3]
    # The layout of a sample file: one object with all the references.
    packed = conformer(third, 5.0, 1.0)
    packed.pos_ref = torch.cat([conformer(third, shift, 1.0).pos for shift in (0.0, 1.0)])
    del packed.boltzmannweight
    items = [conformer(first, 1.0, 0.25), conformer(second, 0.0, 1.0), conformer(first, 0.0, 0.75), packed]
    major = torch_geometric.__version__.split(".")[0]
    (FIXTURES / f"geodiff-pyg{major}.pkl").write_bytes(pickle.dumps(items, protocol=3 if major == "1" else 5))


if __name__ == "__main__":
    main()
