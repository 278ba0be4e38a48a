"""The RDKit side of `cargo xtask bench`. It takes a request as JSON, and prints its answer as JSON."""

import json
import multiprocessing
import sys
import tarfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from rdkit import Chem, RDLogger
from rdkit.Chem import rdMolAlign
from safetensors.numpy import load_file

from etkdg import embed, minimise
from geom import _MolUnpickler, read_archive
from timing import fastest

Json = dict[str, Any]

# Each molecule's references and samples, without hydrogens. Forked workers inherit them.
_ensembles: list[tuple[Chem.Mol, Chem.Mol]] = []


def load_ensembles(folder: Path) -> None:
    stored, row = load_file(folder / "conformers.safetensors"), 0
    graphs = Chem.SDMolSupplier(str(folder / "graphs.sdf"), removeHs=False)
    for graph, counts in zip(graphs, stored["counts"], strict=True):
        pair = Chem.Mol(graph, quickCopy=True), Chem.Mol(graph, quickCopy=True)
        for molecule, count in zip(pair, counts, strict=True):
            for _ in range(count):
                conformer = Chem.Conformer(graph.GetNumAtoms())
                conformer.SetPositions(stored["positions"][row : row + graph.GetNumAtoms()].astype(float))
                molecule.AddConformer(conformer, assignId=True)
                row += graph.GetNumAtoms()
        _ensembles.append((Chem.RemoveHs(pair[0]), Chem.RemoveHs(pair[1])))


def score(index: int, threshold: float) -> list[float]:
    """COV-R, MAT-R, COV-P and MAT-P. One call matches the graphs once, and fills the whole matrix in C++."""
    references, samples = _ensembles[index]
    matrix = np.reshape(
        rdMolAlign.GetAllConformerBestRMSToRef(samples, references), (references.GetNumConformers(), -1)
    )
    nearest = matrix.min(1), matrix.min(0)
    return [float(value) for each in nearest for value in (100 * (each < threshold).mean(), each.mean())]


def rmsd(request: Json) -> Json:
    load_ensembles(Path(request["input"]))

    def cost(index: int) -> int:
        references = _ensembles[index][0]
        symmetries = len(references.GetSubstructMatches(references, uniquify=False))
        return int(references.GetNumConformers() ** 2 * symmetries * references.GetNumAtoms())

    # The dearest go first, so that the workers finish together.
    tasks = [
        (index, request["threshold"]) for index in sorted(range(len(_ensembles)), key=cost, reverse=True)
    ]
    answer: Json = {"variant": "GetAllConformerBestRMSToRef, a process a core"}
    with multiprocessing.get_context("fork").Pool(request["threads"]) as pool:

        def work() -> None:
            answer["result"] = [*np.mean(pool.starmap(score, tasks, chunksize=1), 0), request["threshold"]]

        answer["seconds"] = fastest(work, request["seconds"])
    return answer


def unpickle(archive: Path) -> tuple[int, int]:
    """The molecules and conformers that an archive lists. Nothing is checked or cleaned."""
    with tarfile.open(archive) as members:
        files = (members.extractfile(member) for member in members)
        counts = [len(_MolUnpickler(file).load()["conformers"]) for file in files if file]
    return len(counts), sum(counts)


def clean(archive: Path) -> tuple[int, int]:
    """The molecules and conformers that are left to score."""
    counts = [len(ensemble.references) for ensemble in read_archive(archive)]
    return len(counts), sum(counts)


def deal(archive: Path, count: int) -> list[Path]:
    """Deals the pickles out to an archive for each worker, the largest first."""
    paths = [archive.with_suffix(f".{index}.tar") for index in range(count)]
    with ExitStack() as stack:
        source = stack.enter_context(tarfile.open(archive))
        shards = [stack.enter_context(tarfile.open(path, "w", format=tarfile.GNU_FORMAT)) for path in paths]
        members = [member for member in source if member.name.endswith(".pickle")]
        for index, member in enumerate(sorted(members, key=lambda member: -member.size)):
            shards[index % count].addfile(member, source.extractfile(member))
    return paths


def read(request: Json) -> Json:
    reader = clean if request["command"] == "clean" else unpickle
    answer: Json = {"variant": f"{reader.__name__}, a process a core"}
    shards = deal(Path(request["input"]), request["threads"])
    with multiprocessing.get_context("fork").Pool(request["threads"]) as pool:

        def work() -> None:
            answer["result"] = np.sum(pool.map(reader, shards), 0).tolist()

        answer["seconds"] = fastest(work, request["seconds"])
    return answer


def conformers(smiles: str, count: int) -> str:
    molecule = embed(Chem.AddHs(Chem.MolFromSmiles(smiles)), count, seed=42)
    minimise(molecule)
    return "".join(Chem.MolToMolBlock(molecule, confId=each.GetId()) for each in molecule.GetConformers())


def generate(request: Json) -> Json:
    tasks = [(smiles, request["conformers"]) for smiles in Path(request["input"]).read_text().split()]
    with multiprocessing.get_context("fork").Pool(request["threads"]) as pool:

        def work() -> None:
            pool.starmap(conformers, tasks, chunksize=1)

        return {"variant": "ETKDGv3 + MMFF94, a process a core", "seconds": fastest(work, request["seconds"])}


def main() -> None:
    RDLogger.logger().setLevel(RDLogger.CRITICAL)
    request = json.loads(sys.argv[1])
    answer = {"rmsd": rmsd, "generate": generate}.get(request["command"], read)(request)
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
