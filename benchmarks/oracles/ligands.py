"""Compares ssd, CONFORGE and ETKDGv3 on how well they reproduce the crystal poses of protein-bound ligands."""

import argparse
import json
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from ligand_checks import check_isomers, check_posebusters, format_check, run_check
from ligand_references import Ligand, load_ligands
from ligand_results import read_results
from ligand_runs import RUNS, run_peer, run_ssd
from ligand_tables import ToolResults, format_summary, summarize_results
from options import parse_positive_integer


def parse_tools(text: str) -> list[str]:
    tools = [] if text == "none" else text.split(",")
    if not set(tools) <= set(RUNS):
        raise argparse.ArgumentTypeError(f"expected none or some of {','.join(RUNS)}, got {text!r}")
    return tools


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Arguments after -- go to `ssd generate`.")
    positive = parse_positive_integer
    parser.add_argument("crystals", type=Path, help="SDF with hydrogens, one pose a molecule; may be gzipped")
    parser.add_argument("--ssd", default="target/release/ssd", metavar="PATH")
    parser.add_argument(
        "--tools",
        type=parse_tools,
        default=list(RUNS),
        help="those to run, or none; default: ssd,conforge,etkdg",
    )
    parser.add_argument("--every", type=positive, default=1, metavar="K", help="take every K-th molecule")
    parser.add_argument(
        "--jobs", type=positive, default=1, metavar="N", help="processes for the peers and the checks"
    )
    parser.add_argument(
        "--timeout",
        type=positive,
        default=300,
        metavar="SECONDS",
        help="a peer's wall time for one molecule; default: 300",
    )
    parser.add_argument(
        "--work", type=Path, metavar="DIR", help="keeps conformers and results for later calls"
    )
    parser.add_argument("--check", action="store_true", help="verify the isomer of every ssd conformer")
    parser.add_argument("--posebusters", action="store_true", help="test the geometry of every ssd conformer")
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="also write the figures and the failed titles"
    )
    separator = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:separator])
    arguments.ssd_arguments = sys.argv[separator + 1 :]
    return arguments


def read_tool_results(ligands: list[Ligand], work_directory: Path) -> dict[str, ToolResults]:
    """The stored results of each tool that has one for every ligand."""
    tools = {}
    for tool, runs in RUNS.items():
        stored = [read_results(work_directory, run) for run in runs]
        if all(ligand.title in results for results in stored for ligand in ligands):
            tools[tool] = ToolResults(*([results[ligand.title] for ligand in ligands] for results in stored))
        elif any(stored):
            print(f"{tool} is omitted: its stored results do not cover these molecules", file=sys.stderr)
    return tools


def run_benchmark(arguments: argparse.Namespace, work_directory: Path) -> int:
    """Returns the exit status: 1 if `--check` found a wrong isomer."""
    work_directory.mkdir(parents=True, exist_ok=True)
    ligands = load_ligands(arguments.crystals, arguments.every, work_directory)
    if not ligands:
        raise ValueError(f"{arguments.crystals} has no molecules")
    for tool, runs in RUNS.items():
        if tool in arguments.tools and tool != "ssd":
            for run in runs:
                run_peer(run, ligands, work_directory, arguments.jobs, arguments.timeout)
    if "ssd" in arguments.tools:
        run_ssd(arguments.ssd, arguments.ssd_arguments, ligands, work_directory)

    tools = read_tool_results(ligands, work_directory)
    if (arguments.check or arguments.posebusters) and "ssd" not in tools:
        raise ValueError("--check and --posebusters need ssd in --tools, or its results in --work")
    summary = summarize_results(ligands, tools)
    print(format_summary(summary), flush=True)
    for option, check, description in (
        ("check", check_isomers, "are the requested isomer"),
        ("posebusters", check_posebusters, "pass PoseBusters' geometry tests"),
    ):
        if getattr(arguments, option):
            summary[option] = run_check(check, ligands, work_directory / "ssd.sdf", arguments.jobs)
            print(f"\n{format_check(description, summary[option])}", flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(summary, indent=1) + "\n")
    return int(arguments.check and bool(summary["check"]["failures"]))


def main() -> None:
    arguments = parse_arguments()
    with ExitStack() as stack:
        work_directory = arguments.work or Path(stack.enter_context(TemporaryDirectory()))
        try:
            sys.exit(run_benchmark(arguments, work_directory))
        except (ImportError, OSError, ValueError) as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
