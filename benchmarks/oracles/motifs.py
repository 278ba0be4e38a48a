"""Counts cis amides, chairs and anti carboxylic acids in one conformer."""

from collections.abc import Sequence

import numpy as np
from rdkit import Chem

from sdf_records import Floats

# For each motif: the number of sites that show it, and the number of sites.
MotifCounts = dict[str, tuple[int, int]]

MACROCYCLE_SIZE = 12
NH_AMIDE = Chem.MolFromSmarts("O=[CX3;$(C[#6])]-!@[NX3H1]-[#6]")
CARBOXYLIC_ACID = Chem.MolFromSmarts("O=[CX3]-[OX2]-[#1]")
SATURATED_ATOM = "[A;!$([#6;!X4])]"
SATURATED_SIX_RING = Chem.MolFromSmarts(f"{SATURATED_ATOM}1" + f"-{SATURATED_ATOM}" * 5 + "-1")
MIN_CHAIR_DIHEDRAL = 20.0


def compute_dihedrals(positions: Floats, quadruples: Sequence[Sequence[int]]) -> Floats:
    """Signed dihedral angles in degrees."""
    if not quadruples:
        return np.zeros(0)
    first, axis, last = np.diff(positions[np.array(quadruples)], axis=1).transpose(1, 0, 2)
    normal = np.cross(axis, last)
    sine = np.linalg.norm(axis, axis=1) * (first * normal).sum(axis=1)
    angles: Floats = np.degrees(np.arctan2(sine, (np.cross(first, axis) * normal).sum(axis=1)))
    return angles


def find_saturated_six_rings(molecule: Chem.Mol) -> list[tuple[int, ...]]:
    """Six-rings of single bonds without sp2 carbon, less those bridged by a ring that is no macrocycle."""
    rings = [set(ring) for ring in molecule.GetRingInfo().AtomRings() if len(ring) < MACROCYCLE_SIZE]
    return [
        match
        for match in molecule.GetSubstructMatches(SATURATED_SIX_RING)
        if not any(len(ring.intersection(match)) > 2 and ring != set(match) for ring in rings)
    ]


def is_chair(positions: Floats, ring: tuple[int, ...]) -> bool:
    """Whether the ring's dihedrals alternate in sign and all exceed `MIN_CHAIR_DIHEDRAL`."""
    dihedrals = compute_dihedrals(positions, [(ring * 2)[start : start + 4] for start in range(6)])
    alternates = (dihedrals * np.roll(dihedrals, 1) < 0).all()
    return bool(alternates and np.abs(dihedrals).min() > MIN_CHAIR_DIHEDRAL)


def count_motifs(molecule: Chem.Mol) -> MotifCounts:
    """The counts for a sanitised `molecule` with explicit hydrogens and one conformer."""
    positions = molecule.GetConformer().GetPositions()

    def count_dihedrals_over_90(pattern: Chem.Mol) -> tuple[int, int]:
        dihedrals = compute_dihedrals(positions, molecule.GetSubstructMatches(pattern))
        return int((np.abs(dihedrals) > 90).sum()), len(dihedrals)

    rings = find_saturated_six_rings(molecule)
    return {
        "cis NH amides": count_dihedrals_over_90(NH_AMIDE),
        "chairs": (sum(is_chair(positions, ring) for ring in rings), len(rings)),
        "anti acids": count_dihedrals_over_90(CARBOXYLIC_ACID),
    }
