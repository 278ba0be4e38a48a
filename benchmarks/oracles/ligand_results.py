"""Scores one molecule's conformers against its crystal pose, and stores the results as JSON lines."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from ligand_references import Ligand, match_heavy_atoms
from motifs import MotifCounts, count_motifs
from sdf_records import parse_coordinates, parse_molecule
from symmetric_rmsd import compute_best_rmsds


@dataclass(frozen=True)
class Result:
    """One run on one molecule. `rmsds` is in output order, and empty for a failure."""

    title: str
    cpu_seconds: float
    timed_out: bool = False
    rmsds: list[float] = field(default_factory=list)
    motifs: MotifCounts = field(default_factory=dict)

    def format_line(self) -> str:
        return json.dumps(vars(self)) + "\n"


def score_records(ligand: Ligand, records: list[str], cpu_seconds: float, timed_out: bool = False) -> Result:
    """Scores SDF `records` that share one atom order. A graph other than the ligand's is a failure."""
    first = parse_molecule(records[0]) if records else None
    atom_indices = [] if first is None else match_heavy_atoms(first, ligand.smiles)
    if first is None or not atom_indices:
        return Result(ligand.title, cpu_seconds, timed_out)
    conformers = parse_coordinates(records, atom_indices)
    rmsds = compute_best_rmsds(conformers, ligand.positions, ligand.permutations)
    return Result(ligand.title, cpu_seconds, timed_out, rmsds.round(5).tolist(), count_motifs(first))


def read_results(work_directory: Path, run: str) -> dict[str, Result]:
    """The stored results of `run` by title. Empty if there are none."""
    path = work_directory / f"{run}.jsonl"
    lines = path.read_text().splitlines() if path.exists() else []
    return {result.title: result for result in (Result(**json.loads(line)) for line in lines)}
