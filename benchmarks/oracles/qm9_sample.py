"""What the writers of ssd-datasets' fixtures share. It runs on Python 3.7, as the oldest RDKit needs."""

from __future__ import annotations

import gzip
from pathlib import Path

from rdkit import Chem

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "crates/datasets/tests/fixtures"


def molecules(part: str = "val") -> list[Chem.Mol]:
    """One part of the built-in QM9 sample, with hydrogens."""
    with gzip.open(ROOT / f"crates/datasets/data/qm9/{part}.sdf.gz") as file:
        return list(Chem.ForwardSDMolSupplier(file, removeHs=False))


def smiles(molecule: Chem.Mol) -> str:
    """Canonical SMILES without hydrogens."""
    return Chem.MolToSmiles(Chem.RemoveHs(molecule))


def shifted(molecule: Chem.Mol, by: float) -> Chem.Mol:
    """A copy moved along x, which stands for another conformer."""
    copy = Chem.Mol(molecule)
    conformer = copy.GetConformer()
    for index, (x, y, z) in enumerate(conformer.GetPositions()):
        conformer.SetAtomPosition(index, (x + by, y, z))
    return copy
