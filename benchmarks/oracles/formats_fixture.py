"""Writes the first sample molecules in the layouts of GeoMol, GEOM's msgpack files and the original QM9."""

import io
import pickle
import tarfile

import msgpack  # type: ignore[import-not-found]
import numpy as np
from rdkit import Chem

from qm9_sample import FIXTURES, molecules, shifted, smiles


def write_geomol(sample: list[Chem.Mol]) -> None:
    """The second molecule is listed under a wrong SMILES, and the third has a reference that is not it."""
    first, second, third, fourth = sample[:4]
    references = {
        smiles(first): [first, shifted(first, 1.0)],
        "CCO": [second],
        smiles(third): [fourth, third],
    }
    rows = [(smiles(third), 2, smiles(third)), ("CCO", 1, smiles(second)), (smiles(first), 2, smiles(first))]
    lines = ["smiles,n_conformers,corrected_smiles", *(",".join(map(str, row)) for row in rows)]
    (FIXTURES / "test_mols.pkl").write_bytes(pickle.dumps(references))
    (FIXTURES / "test_smiles.csv").write_text("\n".join(lines) + "\n")
    parts = [np.array([4, 0, 2]), np.array([5], dtype=np.int32), [3, 1]]
    np.save(FIXTURES / "split.npy", np.array(parts, dtype=object))


def rows(molecule: Chem.Mol) -> list[list[float]]:
    """Atomic number and position, last atom first, since GEOM's order is not that of the SMILES."""
    pairs = zip(molecule.GetAtoms(), molecule.GetConformer().GetPositions().tolist(), strict=True)
    return [[float(atom.GetAtomicNum()), *position] for atom, position in pairs][::-1]


def crude_record(molecule: Chem.Mol) -> dict[str, object]:
    """Two conformers, and one that has lost a hydrogen."""
    broken = rows(molecule)
    broken[0][1] += 20.0
    weighted = [(rows(shifted(molecule, 1.0)), 0.2), (broken, 0.5), (rows(molecule), 0.3)]
    conformers = [
        {"xyz": xyz, "set": 1, "boltzmannweight": w, "conformerweights": [w]} for xyz, w in weighted
    ]
    return {"totalconfs": 3, "datasets": ["qm9"], "charge": 0, "conformers": conformers}


def write_msgpack(sample: list[Chem.Mol]) -> None:
    maps = [
        {smiles(molecule): crude_record(molecule) for molecule in part} for part in (sample[:2], sample[2:3])
    ]
    (FIXTURES / "crude.msgpack").write_bytes(b"".join(map(msgpack.packb, maps)))


def xyz(molecule: Chem.Mol) -> str:
    """The properties, charges, frequencies and InChIs are placeholders."""
    lines = [str(molecule.GetNumAtoms()), f"gdb {molecule.GetProp('_Name').removeprefix('qm9_')}\t0.\t0.\t"]
    for atom, (x, y, z) in zip(molecule.GetAtoms(), molecule.GetConformer().GetPositions(), strict=True):
        lines.append(f"{atom.GetSymbol()}\t{x: .10f}\t{y: .10f}\t{z: .6e}\t 0.".replace("e", "*^"))
    flat = Chem.MolToSmiles(Chem.RemoveHs(molecule), isomericSmiles=False)
    return "\n".join([*lines, "0.\t0.\t0.", f"{flat}\t{smiles(molecule)}\t", "InChI=1S/\tInChI=1S/", ""])


def write_xyz(sample: list[Chem.Mol]) -> None:
    with tarfile.open(FIXTURES / "qm9.xyz.tar.bz2", "w:bz2") as archive:
        for index, molecule in enumerate(sample):
            content = xyz(molecule).encode()
            member = tarfile.TarInfo(f"{index:06}.xyz")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    (FIXTURES / "qm9.xyz").write_text(xyz(sample[0]))


if __name__ == "__main__":
    for write in (write_geomol, write_msgpack, write_xyz):
        write(molecules())
