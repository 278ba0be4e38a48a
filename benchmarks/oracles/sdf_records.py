"""Splits SDF text into records, and reads their coordinates without building molecules."""

import gzip
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

Floats = NDArray[np.float64]
TERMINATOR = "$$$$\n"


def split_records(text: str) -> list[str]:
    """The records of `text`, without their terminators."""
    return [record for record in text.split(TERMINATOR) if record.strip()]


def read_records(path: Path) -> list[str]:
    """The records of an SDF file, which is gzipped if its name ends in `.gz`."""
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        return split_records(file.read())


def get_title(record: str) -> str:
    return record[: record.index("\n")].strip()


def read_groups(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each run of adjacent records with one title."""
    for title, records in groupby(read_records(path), get_title):
        yield title, list(records)


def parse_molecule(record: str, sanitize: bool = True) -> Chem.Mol | None:
    """The record's molecule with its hydrogens, or None if RDKit rejects it."""
    return Chem.MolFromMolBlock(record, sanitize=sanitize, removeHs=False)


def parse_coordinates(records: Sequence[str], atom_indices: Sequence[int]) -> Floats:
    """The coordinates of `atom_indices` in V2000 `records`, with shape (record, atom, 3)."""
    line_count = 4 + max(atom_indices) + 1
    fields: list[str] = []
    for record in records:
        lines = record.split("\n", line_count)
        if "V2000" not in lines[3]:
            raise ValueError(f"record {get_title(record)!r} is not V2000")
        fields += [lines[4 + index][:30] for index in atom_indices]
    columns = np.frombuffer("".join(fields).encode(), dtype="S10")
    return columns.astype(np.float64).reshape(len(records), len(atom_indices), 3)
