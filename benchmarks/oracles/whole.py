"""Prints RDKit's validity, connected validity and uniqueness of an SDF file as JSON, with each record's verdict.

Molecules are built atom by atom, as EDM and SemlaFlow build theirs, so their SMILES have no stereo.
"""

import argparse
import gzip
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypedDict

from rdkit import Chem, rdBase

ORDERS = [Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE, Chem.BondType.AROMATIC]
ELEMENTS = [1, 5, 6, 7, 8, 9, 14, 15, 16, 17]


class Verdict(TypedDict):
    """What RDKit finds in one record."""

    title: str
    valid: bool
    connected: bool
    smiles: str | None


def records(path: Path) -> Iterator[Chem.Mol | None]:
    """Each record as it is written, or None if RDKit cannot parse it."""
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        yield from Chem.ForwardSDMolSupplier(file, sanitize=False, removeHs=False)


def rebuilt(record: Chem.Mol) -> Chem.Mol:
    """Only elements, charges and bonds. Unlike the SDF reader, this marks an aromatic bond's atoms aromatic."""
    molecule = Chem.RWMol()
    for written in record.GetAtoms():
        atom = Chem.Atom(written.GetAtomicNum())
        atom.SetFormalCharge(written.GetFormalCharge())
        molecule.AddAtom(atom)
    for bond in record.GetBonds():
        molecule.AddBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType())
    return molecule.GetMol()


def judge(record: Chem.Mol | None, largest_fragment: bool) -> Verdict:
    """Sanitises one record."""
    title = record.GetProp("_Name") if record else ""
    molecule = rebuilt(record) if record else None
    if molecule is None or Chem.SanitizeMol(molecule, catchErrors=True) != Chem.SanitizeFlags.SANITIZE_NONE:
        return Verdict(title=title, valid=False, connected=False, smiles=None)
    fragments = Chem.GetMolFrags(molecule, asMols=True, sanitizeFrags=False)
    counted = max(fragments, key=lambda piece: piece.GetNumAtoms()) if largest_fragment else molecule
    return Verdict(title=title, valid=True, connected=len(fragments) == 1, smiles=Chem.MolToSmiles(counted))


def scores(verdicts: list[Verdict]) -> dict[str, float]:
    """The three shares, in percent."""
    smiles = [verdict["smiles"] for verdict in verdicts if verdict["valid"]]
    return {
        "validity": 100 * len(smiles) / max(len(verdicts), 1),
        "connected_validity": 100 * sum(verdict["connected"] for verdict in verdicts) / max(len(verdicts), 1),
        "uniqueness": 100 * len(set(smiles)) / max(len(smiles), 1),
    }


def disagreements(verdicts: list[Verdict], report: dict[str, Any]) -> list[str]:
    """Where our report differs: in a verdict, in which record a molecule first appears as, or in a score."""
    found = []
    first_theirs: dict[str | None, int] = {}
    first_ours: dict[str | None, int] = {}
    for index, (theirs, ours) in enumerate(zip(verdicts, report["records"], strict=True)):
        expected = theirs["valid"], theirs["connected"], first_theirs.setdefault(theirs["smiles"], index)
        if expected != (ours["valid"], ours["connected"], first_ours.setdefault(ours["smiles"], index)):
            found.append(f"record {index + 1}: RDKit {theirs}, ours {ours}")
    for name, value in scores(verdicts).items():
        if abs(value - report[name]) > 1e-9:
            found.append(f"{name}: RDKit {value}, ours {report[name]}")
    return found


def corrupted(record: Chem.Mol, rng: random.Random) -> str:
    """A record in Kekulé or aromatic form, with up to three random faults."""
    molecule = Chem.RWMol(record)
    if rng.random() < 0.5:
        Chem.SanitizeMol(molecule)
    for _ in range(rng.randrange(4)):
        atom, bonds = rng.choice(list(molecule.GetAtoms())), list(molecule.GetBonds())
        Chem.GetSSSR(molecule)
        rings = [list(ring) for ring in molecule.GetRingInfo().AtomRings()]
        match rng.randrange(6):
            case 0:
                atom.SetAtomicNum(rng.choice(ELEMENTS))
            case 1:
                atom.SetFormalCharge(rng.choice([-2, -1, -1, 1, 1, 2]))
            case 2 if bonds:
                rng.choice(bonds).SetBondType(rng.choice(ORDERS))
            case 3 if bonds:
                bond = rng.choice(bonds)
                molecule.RemoveBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())
            case 4 if rings:
                ring = rng.choice(rings)
                for a, b in zip(ring, ring[1:] + ring[:1], strict=True):
                    molecule.GetBondBetweenAtoms(a, b).SetBondType(Chem.BondType.AROMATIC)
            case 5 if atom.GetAtomicNum() == 1 and bonds:
                molecule.RemoveAtom(atom.GetIdx())
    result = rebuilt(molecule)
    result.AddConformer(molecule.GetConformer())
    result.SetProp("_Name", record.GetProp("_Name"))
    return Chem.MolToMolBlock(result, kekulize=False, includeStereo=False) + "$$$$\n"


def main() -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("--largest-fragment", action="store_true", help="EDM's rule for uniqueness")
    parser.add_argument("--check", type=Path, help="compare with this output of the `verdicts` example")
    parser.add_argument("--corrupt", type=int, metavar="N", help="print N seeded corruptions as SDF instead")
    options = parser.parse_args()
    rdBase.DisableLog("rdApp.*")
    if options.corrupt:
        rng, sources = random.Random(0), list(filter(None, records(options.input)))
        # Half as many sources as corruptions makes duplicates common.
        sources = rng.sample(sources, min(len(sources), options.corrupt // 2 + 1))
        print("".join(corrupted(rng.choice(sources), rng) for _ in range(options.corrupt)), end="")
        return
    verdicts = [judge(record, options.largest_fragment) for record in records(options.input)]
    report = {"rdkit": rdBase.rdkitVersion, "molecules": len(verdicts), **scores(verdicts)}
    if not options.check:
        print(json.dumps(report | {"records": verdicts}))
        return
    found = disagreements(verdicts, json.loads(options.check.read_text()))
    print(json.dumps(report | {"disagreements": found}, indent=1))
    raise SystemExit(bool(found))


if __name__ == "__main__":
    main()
