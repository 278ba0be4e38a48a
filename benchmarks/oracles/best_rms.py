"""Writes conformers of GEOM archives as SDF, with RDKit's best RMSD for every pair of one molecule.

A record's field `best_rms` lists its RMSD to each earlier conformer of the molecule, and last to itself.
"""

import argparse
from pathlib import Path

import rdkit
from rdkit import Chem
from rdkit.Chem import rdMolAlign

from geom import read_archive

# A MOL block has no more, and both programs must see the same coordinates.
DECIMALS = 4


def write_with_rmsds(
    writer: Chem.SDWriter, name: str, graph: Chem.Mol, conformers: list[Chem.Conformer]
) -> None:
    """One record for each of the conformers, which have the graph's atom order."""
    stripped: list[Chem.Mol] = []
    for conformer in conformers:
        record = Chem.Mol(graph, quickCopy=True)
        record.AddConformer(conformer, assignId=True)
        record.GetConformer().SetPositions(conformer.GetPositions().round(DECIMALS))
        stripped.append(Chem.RemoveHs(record))
        # GetBestRMS moves its first argument.
        rmsds = [rdMolAlign.GetBestRMS(Chem.Mol(stripped[-1]), other) for other in stripped]
        record.SetProp("_Name", name)
        record.SetProp("best_rms", " ".join(f"{rmsd:.7f}" for rmsd in rmsds))
        record.SetProp("rdkit_version", rdkit.__version__)
        writer.write(record)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--conformers", type=int, default=10, help="the most to take of each molecule")
    arguments = parser.parse_args()
    with Chem.SDWriter(str(arguments.output)) as writer:
        for archive in arguments.archives:
            for ensemble in read_archive(archive):
                conformers = [each.GetConformer() for each in ensemble.references[: arguments.conformers]]
                write_with_rmsds(writer, ensemble.smiles, ensemble.template(), conformers)


if __name__ == "__main__":
    main()
