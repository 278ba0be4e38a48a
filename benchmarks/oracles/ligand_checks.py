"""Checks every conformer of an SDF file: its isomer with RDKit, and its geometry with PoseBusters."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from geom import with_stereo_from_coordinates
from ligand_references import Ligand
from ligand_tables import Summary, format_table
from sdf_records import Floats, parse_molecule, read_groups

# For each check, whether each conformer passes.
Verdicts = dict[str, NDArray[np.bool_]]
# Takes the input SMILES and the molecule's SDF records.
Check = Callable[[str, list[str]], Verdicts]

EXAMPLE_COUNT = 8


def format_flat_smiles(molecule: Chem.Mol) -> str:
    return Chem.MolToSmiles(Chem.RemoveAllHs(molecule), isomericSmiles=False)


def check_isomers(smiles: str, records: list[str]) -> Verdicts:
    """Whether each record has the graph of `smiles` and the stereo that it specifies.

    Marks do not count on an amine, or on an atom with two terminal oxygens, which a proton transfer inverts.
    """
    query = Chem.MolFromSmiles(smiles)
    flat_smiles = format_flat_smiles(query)
    for atom in query.GetAtoms():
        oxygen_count = sum(each.GetSymbol() == "O" and each.GetDegree() == 1 for each in atom.GetNeighbors())
        if oxygen_count >= 2 or (atom.GetSymbol() == "N" and atom.GetTotalDegree() == 3):
            atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)

    def is_requested_isomer(record: str) -> bool:
        molecule = parse_molecule(record)
        if molecule is None or format_flat_smiles(molecule) != flat_smiles:
            return False
        # A site without a mark in the query matches either configuration.
        return with_stereo_from_coordinates(molecule).HasSubstructMatch(query, useChirality=True)

    return {"Isomer": np.array([is_requested_isomer(record) for record in records])}


@cache
def load_posebusters_modules() -> list[dict[str, Any]]:
    """The geometry modules of the stock configuration `mol_fast`."""
    from posebusters import PoseBusters

    modules = PoseBusters("mol_fast").config["modules"]
    return [module for module in modules if module["function"] in ("distance_geometry", "flatness")]


def check_distances(molecule: Chem.Mol, conformers: Floats, parameters: dict[str, Any]) -> Verdicts:
    """Takes the pairs and their bounds from one call of PoseBusters, and applies them to all `conformers`."""
    from posebusters.modules.distance_geometry import check_geometry

    details = check_geometry(molecule, **parameters).get("details")
    verdicts = {}
    for output, table_name, threshold_name in (
        ("bond_lengths_within_bounds", "bonds", "threshold_bad_bond_length"),
        ("bond_angles_within_bounds", "angles", "threshold_bad_angle"),
        ("no_internal_clash", "clash", "threshold_clash"),
    ):
        if details is None:
            verdicts[output] = np.zeros(len(conformers), dtype=bool)
            continue
        table, threshold = details[table_name], parameters[threshold_name]
        first, second = np.array(table["atom_pair"].tolist(), dtype=int).reshape(-1, 2).T
        lower, upper = table["lower_bound"].to_numpy(), table["upper_bound"].to_numpy()
        distances = np.linalg.norm(conformers[:, first] - conformers[:, second], axis=2)
        passes = (distances - lower) / lower >= -threshold
        if table_name != "clash":
            passes &= (distances - upper) / upper <= threshold
        verdicts[output] = passes.all(axis=1)
    return verdicts


def check_planes(molecule: Chem.Mol, conformers: Floats, parameters: dict[str, Any]) -> Verdicts:
    """Takes the atom groups from one call of PoseBusters, and applies them to all `conformers`."""
    from posebusters.modules.flatness import check_flatness

    details = check_flatness(molecule, **parameters).get("details")
    passes = np.full(len(conformers), details is not None)
    threshold = parameters["threshold_flatness"]
    for group in details["planar_group"] if details else ():
        points = conformers[:, list(group)]
        points -= points.mean(axis=1, keepdims=True)
        normals = np.linalg.svd(points)[2][:, -1]
        # PoseBusters takes the maximum of the signed distances, not of their magnitudes.
        heights = np.einsum("cax,cx->ca", points, normals).max(axis=1)
        passes &= heights >= threshold if parameters.get("check_nonflat") else heights <= threshold
    return {"flatness_passes": passes}


def check_posebusters(_smiles: str, records: list[str]) -> Verdicts:
    """PoseBusters' geometry verdicts on records with one connection table. A test that cannot run fails."""
    molecules = [parse_molecule(record, sanitize=False) for record in records]
    readable = [molecule for molecule in molecules if molecule is not None]
    if len(readable) < len(records):
        return {"Loading": np.zeros(len(records), dtype=bool)}
    conformers = np.array([molecule.GetConformer().GetPositions() for molecule in readable])
    verdicts = {}
    for module in load_posebusters_modules():
        check = check_planes if module["function"] == "flatness" else check_distances
        for output, passes in check(readable[0], conformers, module["parameters"]).items():
            verdicts[module["rename_outputs"][output]] = passes
    return verdicts


def run_check(check: Check, ligands: list[Ligand], sdf_path: Path, job_count: int) -> Summary:
    """The counts, and for each test the failing conformers of each title, numbered from 1."""
    smiles = {ligand.title: ligand.smiles for ligand in ligands}
    groups = {title: records for title, records in read_groups(sdf_path) if title in smiles}
    failures: dict[str, dict[str, list[int]]] = defaultdict(dict)
    pass_count = 0
    with ProcessPoolExecutor(job_count) as pool:
        all_verdicts = pool.map(check, [smiles[title] for title in groups], groups.values())
        for title, verdicts in zip(groups, all_verdicts, strict=True):
            pass_count += int(np.all(list(verdicts.values()), axis=0).sum())
            for name, passes in verdicts.items():
                if not passes.all():
                    failures[name][title] = (np.flatnonzero(~passes) + 1).tolist()
    return {"conformers": sum(map(len, groups.values())), "passed": pass_count, "failures": failures}


def format_check(description: str, summary: Summary) -> str:
    passed, total = summary["passed"], summary["conformers"]
    text = f"{passed} of {total} conformers ({100 * passed / max(total, 1):.2f}%) {description}."
    rows = []
    for name, failures in summary["failures"].items():
        worst = sorted(failures, key=lambda title: -len(failures[title]))[:EXAMPLE_COUNT]
        examples = ", ".join(f"{title} ({len(failures[title])})" for title in worst)
        rows.append([name, str(sum(map(len, failures.values()))), str(len(failures)), examples])
    header = ["failed check", "conformers", "molecules", "examples (conformers)"]
    return f"{text}\n\n{format_table(header, rows)}" if rows else text
