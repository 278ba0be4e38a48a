"""Runs the ligand benchmark's generators. Each run leaves RUN.sdf and RUN.jsonl in the work directory."""

import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from rdkit import Chem

import conforge
from etkdg import embed, format_records
from ligand_references import Ligand
from ligand_results import Result, read_results, score_records
from sdf_records import read_groups, split_records

CONFORMER_COUNT = 50
ETKDG_SEED = 42
# For each tool: the run that gives up to 10 conformers, and the run that gives up to 50.
RUNS = {"conforge": ("conforge-10", "conforge-50"), "etkdg": ("etkdg", "etkdg"), "ssd": ("ssd", "ssd")}


def run_peer_on_ligand(run: str, timeout_seconds: int, ligand: Ligand) -> tuple[Result, str]:
    """The result and the SDF text. The time covers parsing the SMILES and generating."""
    max_count = 10 if run == "conforge-10" else CONFORMER_COUNT
    generator = None if run == "etkdg" else conforge.get_generator(max_count, timeout_seconds)
    wall_start, cpu_start = time.monotonic(), time.process_time()
    if generator is None:
        template = Chem.AddHs(Chem.MolFromSmiles(ligand.smiles))
        molecule = embed(template, max_count, ETKDG_SEED, timeout_seconds=timeout_seconds)
        cpu_seconds = time.process_time() - cpu_start
    else:
        conformers = conforge.generate_conformers(generator, ligand.smiles)
        cpu_seconds = time.process_time() - cpu_start
        molecule = conforge.build_molecule(ligand.smiles, conformers)
    timed_out = time.monotonic() - wall_start >= timeout_seconds
    text = format_records(molecule, ligand.title)
    return score_records(ligand, split_records(text), cpu_seconds, timed_out), text


def run_peer(
    run: str, ligands: list[Ligand], work_directory: Path, job_count: int, timeout_seconds: int
) -> None:
    """Runs a peer on the ligands that have no stored result, so an interrupted run resumes."""
    if run == "conforge-50":
        # The maximum only limits the output, so a search that timed out at 10 would time out again.
        done = read_results(work_directory, run)
        timeouts = (each for each in read_results(work_directory, "conforge-10").values() if each.timed_out)
        with (work_directory / f"{run}.jsonl").open("a") as file:
            file.writelines(each.format_line() for each in timeouts if each.title not in done)
    stored = read_results(work_directory, run)
    pending = [ligand for ligand in ligands if ligand.title not in stored]
    if not pending:
        return
    print(f"{run}: {len(pending)} molecules", file=sys.stderr)
    # New processes for each run: CONFORGE's fragment cache is global, and would speed up the second.
    with (
        ProcessPoolExecutor(job_count) as pool,
        (work_directory / f"{run}.sdf").open("a") as sdf_file,
        (work_directory / f"{run}.jsonl").open("a") as result_file,
    ):
        for result, text in pool.map(partial(run_peer_on_ligand, run, timeout_seconds), pending):
            print(text, end="", file=sdf_file, flush=True)
            print(result.format_line(), end="", file=result_file, flush=True)


def get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_ssd(executable: str, extra_arguments: list[str], ligands: list[Ligand], work_directory: Path) -> None:
    """Runs one `ssd generate` on all ligands. Each result gets an equal share of its CPU time."""
    input_path, sdf_path, result_path, log_path = (
        work_directory / f"ssd.{suffix}" for suffix in ("smi", "sdf", "jsonl", "log")
    )
    sdf_path.unlink(missing_ok=True)
    result_path.unlink(missing_ok=True)
    input_path.write_text("".join(f"{ligand.smiles} {ligand.title}\n" for ligand in ligands))
    command = [executable, "generate", str(input_path), "-n", str(CONFORMER_COUNT), "-o", str(sdf_path)]
    if not any(argument.startswith("--threads") for argument in extra_arguments):
        command += ["--threads", "1"]
    start = get_children_cpu_seconds()
    with log_path.open("w") as log:
        status = subprocess.run([*command, *extra_arguments], stderr=log, check=False).returncode
    cpu_seconds = (get_children_cpu_seconds() - start) / len(ligands)
    # Status 1 means that some molecules failed.
    if status not in (0, 1) or not sdf_path.exists():
        raise ValueError(f"{executable} exited with status {status}:\n{log_path.read_text()[-2000:]}")
    groups = dict(read_groups(sdf_path))
    results = (score_records(ligand, groups.get(ligand.title, []), cpu_seconds) for ligand in ligands)
    result_path.write_text("".join(result.format_line() for result in results))
