"""Writes RDKit's binary form of some sample molecules, each after its length, named by the format's version.

Run it once under each RDKit: 2020.03, 2020.09, 2021.09, 2022.09, 2023.09, 2024.03, 2025.03 and 2026.09.
"""

from __future__ import annotations

import functools
import struct

from rdkit import Chem

from qm9_sample import FIXTURES, molecules, shifted


def decorated(molecule: Chem.Mol) -> Chem.Mol:
    """With GEOM's query atom, map numbers of both widths, an isotope and stereo groups."""
    copy = Chem.RWMol(molecule)
    copy.ReplaceAtom(0, Chem.AtomFromSmarts(f"[#{copy.GetAtomWithIdx(0).GetAtomicNum()}]"))
    copy.GetAtomWithIdx(1).SetAtomMapNum(7)
    copy.GetAtomWithIdx(2).SetAtomMapNum(700)
    copy.GetAtomWithIdx(3).SetIsotope(14)
    kinds = [Chem.StereoGroupType.STEREO_ABSOLUTE, Chem.StereoGroupType.STEREO_OR]
    copy.SetStereoGroups([Chem.CreateStereoGroup(kind, copy, [atom]) for atom, kind in enumerate(kinds)])
    return copy.GetMol()


def main() -> None:
    sample = molecules()
    two_conformers = Chem.Mol(sample[2])
    two_conformers.AddConformer(shifted(sample[2], 1.0).GetConformer(), assignId=True)
    Chem.FastFindRings(two_conformers)
    # Over 255 atoms, indices are wider.
    wide = functools.reduce(Chem.CombineMols, sample[:16])
    Chem.GetSymmSSSR(wide)
    options = Chem.PropertyPickleOptions
    binaries = [
        sample[0].ToBinary(),
        decorated(sample[1]).ToBinary(),
        two_conformers.ToBinary(),
        sample[3].ToBinary(options.AllProps | getattr(options, "CoordsAsDouble", 0)),
        wide.ToBinary(),
    ]
    major, minor, patch = struct.unpack_from("<III", binaries[0], 8)
    path = FIXTURES / f"rdkit/{major}.{minor}.{patch}.bin"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(struct.pack("<I", len(binary)) + binary for binary in binaries))
    print(path.name)


if __name__ == "__main__":
    main()
