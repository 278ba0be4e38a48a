"""Writes RDKit's conformers for a set of ensembles as SDF: twice as many as each molecule has references."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from geom import read_ensembles
from options import parse_positive_integer
from sdf_records import TERMINATOR


def embed(template: Chem.Mol, count: int, seed: int, threads: int = 1, timeout_seconds: int = 0) -> Chem.Mol:
    """A copy of the molecule with ETKDGv3 conformers: `count` of them, less any that fail to embed.

    A `timeout_seconds` of 0 means no timeout.
    """
    molecule = Chem.Mol(template)
    # RDKit's stubs give these fields the wrong type.
    parameters: Any = rdDistGeom.ETKDGv3()
    parameters.randomSeed = seed
    parameters.numThreads = threads
    parameters.timeout = timeout_seconds
    rdDistGeom.EmbedMultipleConfs(molecule, count, parameters)
    return molecule


def minimise(molecule: Chem.Mol, threads: int = 1) -> None:
    """Relaxes the conformers with MMFF94, in place. Without parameters for the molecule they stay as they are."""
    # Setting up MMFF rewrites aromatic bonds by its own model, so it works on a copy.
    copy = Chem.Mol(molecule)
    if copy.GetNumConformers():
        rdForceFieldHelpers.MMFFOptimizeMoleculeConfs(copy, numThreads=threads)
    for conformer in copy.GetConformers():
        molecule.GetConformer(conformer.GetId()).SetPositions(conformer.GetPositions())


def format_records(molecule: Chem.Mol, title: str) -> str:
    """SDF text with one record for each conformer."""
    copy = Chem.Mol(molecule)
    copy.SetProp("_Name", title)
    return "".join(
        Chem.MolToMolBlock(copy, confId=each.GetId()) + TERMINATOR for each in copy.GetConformers()
    )


def embed_ensemble(arguments: argparse.Namespace, task: tuple[str, Chem.Mol, int]) -> tuple[int, str, str]:
    """For a title, a template and a count: the count embedded, and the SDF text for `--etkdg` and `--mmff`."""
    title, template, expected_count = task
    molecule = embed(template, expected_count, arguments.seed, arguments.threads)
    count = molecule.GetNumConformers()
    if count < expected_count:
        print(f"{title}: embedded {count} of {expected_count}", file=sys.stderr)
    raw_text = format_records(molecule, title) if arguments.etkdg else ""
    if not arguments.mmff:
        return count, raw_text, ""
    minimise(molecule, arguments.threads)
    return count, raw_text, format_records(molecule, title)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    positive = parse_positive_integer
    parser.add_argument("ensembles", type=Path, help="a GEOM archive, or SDF with adjacent conformers")
    parser.add_argument("--etkdg", type=Path, help="SDF for the conformers as embedded")
    parser.add_argument("--mmff", type=Path, help="SDF for the same conformers after MMFF94")
    parser.add_argument(
        "--candidates", type=positive, default=1, metavar="K", help="write K times as many, unrelaxed"
    )
    parser.add_argument("--every", type=positive, default=1, metavar="K", help="take every K-th molecule")
    parser.add_argument("--seed", type=int, default=42, help="above 0: RDKit repeats one conformer for 0")
    parser.add_argument(
        "--jobs", type=positive, default=1, help="processes; the output does not depend on it"
    )
    parser.add_argument("--threads", type=int, default=1, help="threads in each process")
    arguments = parser.parse_args()
    if not (arguments.etkdg or arguments.mmff):
        parser.error("give --etkdg, --mmff or both")
    if arguments.candidates > 1 and arguments.mmff:
        parser.error("--candidates writes unrelaxed conformers: give --etkdg without --mmff")

    tasks = [
        (ensemble.smiles, ensemble.template(), 2 * len(ensemble.references) * arguments.candidates)
        for ensemble in read_ensembles(arguments.ensembles, arguments.every)
    ]
    conformer_count = 0
    with ExitStack() as stack:
        paths = arguments.etkdg, arguments.mmff
        files = [stack.enter_context(path.open("w")) if path else None for path in paths]
        pool = stack.enter_context(ProcessPoolExecutor(arguments.jobs))
        for count, *texts in pool.map(partial(embed_ensemble, arguments), tasks):
            conformer_count += count
            for file, text in zip(files, texts, strict=True):
                if file is not None:
                    file.write(text)
    print(f"done: {conformer_count} conformers of {len(tasks)} molecules", file=sys.stderr)


if __name__ == "__main__":
    main()
