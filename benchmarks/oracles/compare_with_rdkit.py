"""Compares ssd-chemistry with RDKit on the molecules of a 3D SDF file.

Usage: compare_with_rdkit.py DESCRIBE FILE.sdf[.gz] [LIMIT]
DESCRIBE is the built `describe` example of ssd-chemistry.
"""

import gzip
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem import rdDepictor

AMINE = Chem.MolFromSmarts("[#7X3]")


def isomer(molecule: Any, from_3d: bool = False) -> str:
    """RDKit's canonical SMILES, without the amine stereo that we leave open."""
    if molecule is None:
        return "unreadable"
    molecule = Chem.Mol(molecule)
    if from_3d:
        Chem.RemoveStereochemistry(molecule)
        Chem.AssignStereochemistryFrom3D(molecule)
    for (index,) in molecule.GetSubstructMatches(AMINE):
        molecule.GetAtomWithIdx(index).SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    # With explicit hydrogens, RDKit can write a ring double bond against its own coordinates.
    return str(Chem.CanonSmiles(Chem.MolToSmiles(Chem.RemoveHs(molecule))))


def describe(*arguments: str | Path) -> list[str]:
    """Our canonical SMILES for each record, or the reason it was refused."""
    run = subprocess.run([sys.argv[1], *arguments], capture_output=True, text=True, check=True)
    return [line.split("\t")[2] for line in run.stdout.splitlines()]


def report(name: str, ours: Sequence[str], theirs: Sequence[str]) -> None:
    """Prints how many strings are equal, and how many more are one isomer spelled another way."""
    unequal = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]
    different = [(a, b) for a, b in unequal if not same_isomer(a, b)]
    total = len(ours)
    print(f"{name}: {total - len(unequal)} equal, {total - len(different)} same isomer, of {total}")
    for a, b in sorted(set(different), key=lambda pair: len(pair[1]))[:4]:
        print(f"    ours {a}    RDKit {b}")


def same_isomer(a: str, b: str) -> bool:
    """Whether each matches the other with stereo. Canonical strings of cages are not unique."""
    x, y = Chem.MolFromSmiles(a), Chem.MolFromSmiles(b)
    if x is None or y is None:
        return False
    return bool(x.HasSubstructMatch(y, useChirality=True) and y.HasSubstructMatch(x, useChirality=True))


def write(path: Path, molecules: Sequence[Any], v3000: bool = False) -> Path:
    """Writes an SDF file with RDKit."""
    path.write_text("".join(Chem.MolToMolBlock(m, forceV3000=v3000) + "$$$$\n" for m in molecules))
    return path


def drawing(smiles: str) -> Any:
    """The molecule with 2D coordinates, to be written with wedges."""
    molecule = Chem.MolFromSmiles(smiles)
    rdDepictor.Compute2DCoords(molecule)
    return molecule


def compare(molecules: Sequence[Any], scratch: Path) -> None:
    """Runs every route into and out of the crate."""
    truth = [isomer(molecule, from_3d=True) for molecule in molecules]
    copy = scratch / "copy.sdf"
    report("stereo from 3D", describe(write(scratch / "3d.sdf", molecules), copy), truth)
    if copy.stat().st_size:
        copies = Chem.SDMolSupplier(str(copy), removeHs=False)
        report("our SDF, read by RDKit", [isomer(m) for m in copies], truth)
    report("V3000", describe(write(scratch / "v3000.sdf", molecules, v3000=True)), truth)

    distinct = sorted(set(truth))
    shuffled = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(s), 1, randomSeed=1)[0] for s in distinct]
    (scratch / "shuffled.smi").write_text("\n".join(shuffled))
    expected = [isomer(Chem.MolFromSmiles(smiles)) for smiles in shuffled]
    report("shuffled SMILES", describe(scratch / "shuffled.smi"), expected)

    flat = write(scratch / "2d.sdf", [drawing(smiles) for smiles in distinct])
    report("2D with wedges", describe(flat), [isomer(m) for m in Chem.SDMolSupplier(str(flat))])


def main() -> None:
    """Reads the file named on the command line."""
    rdBase.DisableLog("rdApp.*")
    path, limit = sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else None
    opener: Any = gzip.open if path.endswith(".gz") else open
    with opener(path, "rb") as file, tempfile.TemporaryDirectory() as scratch:
        molecules = islice(Chem.ForwardSDMolSupplier(file, removeHs=False), limit)
        compare([molecule for molecule in molecules if molecule is not None], Path(scratch))


if __name__ == "__main__":
    main()
