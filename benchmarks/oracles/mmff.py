"""Writes an SDF whose records carry RDKit's MMFF94 and MMFF94s energies.

The input is a GEOM archive (the first conformer of each molecule), a gzipped SDF, or a SMILES file to embed.
A record that RDKit cannot type has no energies.
"""

import argparse
import gzip
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from geom import read_archive


def conformers(path: Path) -> Iterator[Chem.Mol]:
    """One conformer of each molecule."""
    if path.name.endswith(".tar.gz"):
        yield from (ensemble.references[0] for ensemble in read_archive(path))
    elif path.suffix == ".smi":
        for smiles in path.read_text().split():
            molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
            rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
            molecule.SetProp("_Name", smiles)
            yield molecule
    else:
        with gzip.open(path) as file:
            yield from filter(None, Chem.ForwardSDMolSupplier(file, removeHs=False))


def record(molecule: Chem.Mol) -> str:
    """The SDF record, with the energies of its rounded coordinates."""
    block = Chem.MolToMolBlock(molecule)
    fields = {"rdkit": rdBase.rdkitVersion}
    for variant in ("MMFF94", "MMFF94s"):
        copy = Chem.MolFromMolBlock(block, removeHs=False)
        if copy and (types := rdForceFieldHelpers.MMFFGetMoleculeProperties(copy, variant)):
            fields[variant] = f"{rdForceFieldHelpers.MMFFGetMoleculeForceField(copy, types).CalcEnergy():.5f}"
    return block + "".join(f"> <{name}>\n{value}\n\n" for name, value in fields.items()) + "$$$$\n"


def main() -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--limit", type=int)
    options = parser.parse_args()
    options.output.write_text("".join(map(record, islice(conformers(options.input), options.limit))))


if __name__ == "__main__":
    main()
