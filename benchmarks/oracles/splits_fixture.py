"""Writes what Python, NumPy and RDKit make of the shuffles and splits in ssd-datasets' tests."""

import json
import random

import numpy as np
from rdkit import Chem
from rdkit.Chem.Scaffolds import MurckoScaffold

from qm9_sample import FIXTURES, molecules


def digest(numbers: list[int]) -> int:
    """Depends on every number and on their order."""
    return sum(rank * number for rank, number in enumerate(numbers, 1))


def python_shuffle(seed: int, count: int) -> int:
    items = list(range(count))
    random.Random(seed).shuffle(items)
    return digest(items)


def confgf(count: int, test_count: int) -> list[list[int]]:
    """Molecule i declares 1 + 37i mod 120 conformers. If 11 divides i it has no file, and if 7 does, too few."""
    sizes = {i: 1 + 37 * i % 120 for i in range(80) if i % 11}
    generator = random.Random(2021)
    drawn = [i for i, size in sizes.items() if size >= 5]
    generator.shuffle(drawn)
    order = list(range(count))
    generator.shuffle(order)
    val_start, val_end = int(count * 0.8), int(count * (0.8 + (1.0 - 0.8) / 2))
    train, val = (
        [drawn[k] for k in part if drawn[k] % 7] for part in (order[:val_start], order[val_start:val_end])
    )
    test = [i for i, size in sizes.items() if 50 <= size <= 100 and i not in train + val]
    random.Random(2021).shuffle(test)
    return [sorted(part) for part in (train, val, [i for i in test[:test_count] if i % 7])]


def edm() -> list[list[int]]:
    """The sample's validation molecules by part, with every 43rd molecule standing for the uncharacterised."""
    excluded = {43 * k for k in range(1, 3055)}
    included = np.array([number for number in range(1, 133886) if number not in excluded])
    np.random.seed(0)
    parts = np.split(included[np.random.permutation(len(included))], [100000, 117748])
    sample = {int(molecule.GetProp("_Name").removeprefix("qm9_")) for molecule in molecules()}
    return [sorted(sample & set(part.tolist())) for part in parts]


def scaffolds() -> list[str]:
    """Of the sample's test molecules."""
    found = (MurckoScaffold.GetScaffoldForMol(Chem.RemoveHs(molecule)) for molecule in molecules("test"))
    return [Chem.MolToSmiles(scaffold, isomericSmiles=False) for scaffold in found]


if __name__ == "__main__":
    cases = [(seed, count) for seed in (0, 2021) for count in (0, 1, 2, 8, 9, 1000, 130831)]
    expected = {
        "python": [[seed, count, python_shuffle(seed, count)] for seed, count in [*cases, (2**40 + 5, 100)]],
        "numpy": [[s, n, digest(np.random.RandomState(s).permutation(n).tolist())] for s, n in cases],
        "confgf": confgf(40, 8),
        "edm": edm(),
        "scaffolds": scaffolds(),
    }
    (FIXTURES / "splits.json").write_text(json.dumps(expected) + "\n")
