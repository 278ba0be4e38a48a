"""Writes `ssd generate`'s conformers for a set of ensembles as SDF: twice as many as each has references."""

import argparse
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from rdkit import Chem

from etkdg import format_records
from geom import read_ensembles
from options import parse_positive_integer


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other arguments go to `ssd generate`.", allow_abbrev=False
    )
    parser.add_argument("ensembles", type=Path, help="a GEOM archive, or SDF with adjacent conformers")
    parser.add_argument("-o", "--out", type=Path, required=True)
    parser.add_argument("--ssd", default="target/release/ssd")
    parser.add_argument("--environment", choices=["bound", "vacuum"], default="vacuum")
    parser.add_argument(
        "--every", type=parse_positive_integer, default=1, metavar="K", help="take every K-th molecule"
    )
    parser.add_argument(
        "--references", type=Path, metavar="SDF", help="write those molecules' references, for `ssd eval`"
    )
    arguments, rest = parser.parse_known_args()

    ensembles = list(read_ensembles(arguments.ensembles, arguments.every))
    if arguments.references:
        with arguments.references.open("w") as file:
            for ensemble in ensembles:
                file.writelines(format_records(each, ensemble.smiles) for each in ensemble.references)

    # As for RDKit, the input is the first reference's isomer, and has no coordinates.
    by_count: dict[int, str] = defaultdict(str)
    for ensemble in ensembles:
        smiles = Chem.MolToSmiles(Chem.RemoveHs(ensemble.template()))
        by_count[2 * len(ensemble.references)] += f"{smiles} {ensemble.smiles}\n"
    command = [arguments.ssd, "generate", "-", "--environment", arguments.environment, *rest]
    with arguments.out.open("wb") as out:
        for count, lines in by_count.items():
            process = subprocess.run(
                [*command, "-n", str(count)], input=lines.encode(), stdout=out, check=False
            )
            # Status 1 means that some molecules failed, which `ssd eval` reports.
            if process.returncode not in (0, 1):
                sys.exit(f"error: {arguments.ssd} exited with status {process.returncode}")


if __name__ == "__main__":
    main()
