"""Scores the output of etkdg.py with RDKit alone, under the `geomol` protocol, and prints JSON.

`rmsd_seconds` is the time of RDKit's C++ loop over all pairs, without reading or preparing the molecules.
It runs on one thread: RDKit 2026.09 rejects the parameter object that would ask for more.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolAlign

from geom import read_archive


def heavy_atom_ensemble(graph: Chem.Mol, conformers: list[Chem.Conformer]) -> Chem.Mol:
    """The graph with all the conformers, which have its atom order, after RemoveHs."""
    molecule = Chem.Mol(graph, quickCopy=True)
    for conformer in conformers:
        molecule.AddConformer(conformer, assignId=True)
    return Chem.RemoveHs(molecule)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("generated", type=Path, help="an SDF with the archive's titles and atom order")
    parser.add_argument("--threshold", type=float, required=True)
    arguments = parser.parse_args()

    generated: dict[str, list[Chem.Conformer]] = defaultdict(list)
    for record in Chem.SDMolSupplier(str(arguments.generated), sanitize=False, removeHs=False):
        generated[record.GetProp("_Name")].append(Chem.Conformer(record.GetConformer()))

    scores: dict[str, list[float]] = defaultdict(list)
    seconds = 0.0
    for ensemble in read_archive(arguments.archive):
        if not generated[ensemble.smiles]:
            scores["cov_r"].append(0.0)
            scores["cov_p"].append(0.0)
            continue
        graph = ensemble.template()
        references = heavy_atom_ensemble(graph, [each.GetConformer() for each in ensemble.references])
        samples = heavy_atom_ensemble(graph, generated[ensemble.smiles])
        start = time.perf_counter()
        rmsds = rdMolAlign.GetAllConformerBestRMSToRef(samples, references)
        seconds += time.perf_counter() - start
        matrix = np.array(rmsds).reshape(len(ensemble.references), -1)
        for side, nearest in (("r", matrix.min(axis=1)), ("p", matrix.min(axis=0))):
            scores[f"cov_{side}"].append(100 * np.mean(nearest < arguments.threshold))
            scores[f"mat_{side}"].append(np.mean(nearest))
    summary = {
        name: {"mean": np.mean(values), "median": np.median(values)} for name, values in scores.items()
    }
    print(json.dumps({**summary, "rmsd_seconds": seconds}))


if __name__ == "__main__":
    main()
