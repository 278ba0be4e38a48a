"""Summarises the ligand benchmark's results, as a JSON-ready dictionary and as Markdown tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ligand_references import Ligand
from ligand_results import Result
from motifs import MotifCounts
from sdf_records import Floats

Summary = dict[str, Any]

BASELINE = "conforge"
BOOTSTRAP_SAMPLE_COUNT = 2000
ROTATABLE_BOND_RANGES = {"0-2": (0, 2), "3-5": (3, 5), "6-8": (6, 8), "9-12": (9, 12), "13+": (13, np.inf)}


@dataclass(frozen=True)
class ToolResults:
    """A tool's results in the order of the ligands. The lists are equal unless it ran for each maximum."""

    up_to_10: list[Result]
    up_to_50: list[Result]

    def has_conformers(self, index: int) -> bool:
        return bool(self.up_to_10[index].rmsds and self.up_to_50[index].rmsds)


def compute_best_rmsd_columns(
    tools: dict[str, ToolResults], tool: str, indices: list[int]
) -> dict[str, Floats]:
    """For each conformer count, the best RMSD of each ligand in `indices`."""
    results = tools[tool]
    columns = {
        "1": [results.up_to_50[i].rmsds[0] for i in indices],
        "up to 10": [min(results.up_to_10[i].rmsds[:10]) for i in indices],
        "up to 50": [min(results.up_to_50[i].rmsds[:50]) for i in indices],
    }
    if BASELINE in tools:
        baseline = tools[BASELINE].up_to_50
        columns["equal count"] = [min(results.up_to_50[i].rmsds[: len(baseline[i].rmsds)]) for i in indices]
    return {name: np.array(values) for name, values in columns.items()}


def compare_paired(values: Floats, baseline: Floats) -> Summary:
    """The percentage by which the mean exceeds the baseline's, with a 95% bootstrap interval over molecules."""
    samples = np.random.default_rng(0).integers(len(values), size=(BOOTSTRAP_SAMPLE_COUNT, len(values)))
    percentages = 100 * (values[samples].sum(axis=1) / baseline[samples].sum(axis=1) - 1)
    return {
        "percent": float(100 * (values.sum() / baseline.sum() - 1)),
        "interval": np.percentile(percentages, [2.5, 97.5]).tolist(),
    }


def summarize_group(tools: dict[str, ToolResults], indices: list[int]) -> Summary:
    """The scores of each tool on those of `indices` for which every tool has conformers."""
    common = [i for i in indices if all(results.has_conformers(i) for results in tools.values())]
    columns = {tool: compute_best_rmsd_columns(tools, tool, common) for tool in tools}
    rows: Summary = {}
    for tool, results in tools.items():
        scores: Summary = {name: {"mean": values.mean()} for name, values in columns[tool].items() if common}
        if BASELINE in tools and tool != BASELINE:
            for name, score in scores.items():
                score |= compare_paired(columns[tool][name], columns[BASELINE][name])
        runs = ((10, results.up_to_10), (50, results.up_to_50)) if common else ()
        rows[tool] = {
            "rmsd": scores,
            "failures": [results.up_to_50[i].title for i in indices if not results.has_conformers(i)],
            "conformers": [np.mean([len(run[i].rmsds[:limit]) for i in common]) for limit, run in runs],
        }
    return {"molecules": len(indices), "scored": len(common), "tools": rows}


def sum_motifs(counts: Sequence[MotifCounts]) -> dict[str, list[int]]:
    present = [each for each in counts if each]
    names = present[0] if present else {}
    return {name: np.sum([each[name] for each in present], axis=0).tolist() for name in names}


def summarize_time(results: ToolResults) -> Summary:
    runs = (
        [results.up_to_50] if results.up_to_10 == results.up_to_50 else [results.up_to_10, results.up_to_50]
    )
    return {
        "milliseconds": [1000 * np.mean([result.cpu_seconds for result in run]) for run in runs],
        "median_milliseconds": [1000 * np.median([result.cpu_seconds for result in run]) for run in runs],
        "timeouts": sorted({result.title for run in runs for result in run if result.timed_out}),
    }


def summarize_results(ligands: list[Ligand], tools: dict[str, ToolResults]) -> Summary:
    groups = {"all": list(range(len(ligands)))}
    for name, (low, high) in ROTATABLE_BOND_RANGES.items():
        groups[name] = [i for i, ligand in enumerate(ligands) if low <= ligand.rotatable_bond_count <= high]
    groups["macrocycles"] = [i for i, ligand in enumerate(ligands) if ligand.is_macrocycle]
    motifs = {"crystal": sum_motifs([ligand.motifs for ligand in ligands])}
    motifs |= {
        tool: sum_motifs([each.motifs for each in results.up_to_50]) for tool, results in tools.items()
    }
    return {
        "groups": {name: summarize_group(tools, indices) for name, indices in groups.items() if indices},
        "time": {tool: summarize_time(results) for tool, results in tools.items()},
        "motifs": motifs,
    }


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def format_score(score: Summary | None) -> str:
    if score is None:
        return ""
    if "percent" not in score:
        return f"{score['mean']:.3f}"
    low, high = score["interval"]
    return f"{score['mean']:.3f} {score['percent']:+.1f}% [{low:+.0f}, {high:+.0f}]"


def format_share(count: int, total: int) -> str:
    return f"{100 * count / total:.1f}% ({count}/{total})" if total else ""


def format_summary(summary: Summary) -> str:
    overall = summary["groups"]["all"]
    columns = ["1", "up to 10", "up to 50"] + (["equal count"] if BASELINE in overall["tools"] else [])
    header = [*columns, "conformers", "failures"]

    def format_cells(row: Summary) -> list[str]:
        scores = [format_score(row["rmsd"].get(column)) for column in columns]
        return [*scores, " / ".join(f"{count:.1f}" for count in row["conformers"]), str(len(row["failures"]))]

    overall_rows = []
    for tool, row in overall["tools"].items():
        time = summary["time"][tool]
        milliseconds = " / ".join(f"{value:.0f}" for value in time["milliseconds"])
        # ssd runs as one process, so only its mean is known.
        if tool != "ssd":
            medians = " / ".join(f"{value:.0f}" for value in time["median_milliseconds"])
            milliseconds += f" (median {medians})"
        overall_rows.append([tool, *format_cells(row), str(len(time["timeouts"])), milliseconds])
    group_rows = [
        [f"{name} ({group['scored']})", tool, *format_cells(row)]
        for name, group in summary["groups"].items()
        for tool, row in group["tools"].items()
        if name != "all"
    ]
    motif_names = list(summary["motifs"]["crystal"])
    motif_rows = [
        [source, *(format_share(*counts.get(name, (0, 0))) for name in motif_names)]
        for source, counts in summary["motifs"].items()
    ]
    return "\n\n".join(
        [
            f"Mean best RMSD in Å on {overall['scored']} of {overall['molecules']} molecules; "
            "percentages are against CONFORGE, with 95% intervals.",
            format_table(["tool", *header, "timeouts", "CPU ms a molecule"], overall_rows),
            format_table(["rotatable bonds (molecules)", "tool", *header], group_rows),
            format_table(["first conformers", *motif_names], motif_rows),
        ]
    )
