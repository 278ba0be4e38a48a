"""The RMSD of RDKit's `GetBestRMS`, with conjugated terminal groups symmetrised, on arrays."""

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from sdf_records import Floats

Permutations = NDArray[np.uint16]

# The pattern and the limit are those of `GetBestRMS`.
TERMINAL_GROUP = Chem.MolFromSmarts("[O,N;D1;$([O,N;D1]-[*]=[O,N;D1]),$([O,N;D1]=[*]-[O,N;D1])]~[*]")
MAX_PERMUTATION_COUNT = 1_000_000
CHUNK_SIZE = 512


def find_permutations(molecule: Chem.Mol) -> Permutations:
    """The automorphisms of a heavy-atom graph, with shape (permutation, atom)."""
    graph = Chem.RWMol(molecule)
    for terminal, neighbor in molecule.GetSubstructMatches(TERMINAL_GROUP):
        graph.GetAtomWithIdx(terminal).SetFormalCharge(0)
        graph.GetBondBetweenAtoms(terminal, neighbor).SetBondType(Chem.BondType.SINGLE)
    matches = graph.GetSubstructMatches(graph, uniquify=False, maxMatches=MAX_PERMUTATION_COUNT)
    return np.array(matches, dtype=np.uint16)


def compute_overlaps(covariances: Floats) -> Floats:
    """Kabsch: the maximum of trace(R C) over proper rotations R, for each 3 x 3 matrix C."""
    values = np.linalg.svd(covariances, compute_uv=False)
    overlaps: Floats = values[:, 0] + values[:, 1] + np.sign(np.linalg.det(covariances)) * values[:, 2]
    return overlaps


def bound_overlaps(covariances: Floats) -> Floats:
    """An upper bound on `compute_overlaps`, without an SVD. The matrix axes come first: (3, 3, ...).

    The overlap x satisfies x^2 = |C|^2 + 2 sqrt(|cof C|^2 + 2 x det C), and x^2 <= 3 |C|^2.
    """
    cofactors = np.cross(covariances[[1, 2, 0]], covariances[[2, 0, 1]], axis=1)
    norm = (covariances**2).sum(axis=(0, 1))
    cofactor_norm = (cofactors**2).sum(axis=(0, 1))
    determinant = np.maximum((covariances[0] * cofactors[0]).sum(axis=0), 0)
    bound: Floats = np.sqrt(3 * norm)
    for _ in range(3):
        bound = np.sqrt(norm + 2 * np.sqrt(cofactor_norm + 2 * determinant * bound))
    return bound


def compute_best_rmsds(conformers: Floats, reference: Floats, permutations: Permutations) -> Floats:
    """Each conformer's minimum RMSD to `reference` over rotations and `permutations`."""
    conformer_count, atom_count, _ = conformers.shape
    conformers = conformers - conformers.mean(axis=1, keepdims=True)
    reference = reference - reference.mean(axis=0)
    rows = np.ascontiguousarray(conformers.transpose(2, 0, 1))
    best = np.zeros(conformer_count)
    for start in range(0, len(permutations), CHUNK_SIZE):
        columns = reference.T[:, permutations[start : start + CHUNK_SIZE].T]
        covariances = rows[:, None] @ columns[None]
        bounds = bound_overlaps(covariances)
        matrices = covariances.transpose(2, 3, 0, 1)
        # The highest bound's exact overlap rules out most other permutations.
        best = np.maximum(best, compute_overlaps(matrices[np.arange(conformer_count), bounds.argmax(axis=1)]))
        remaining = np.nonzero(bounds > best[:, None])
        np.maximum.at(best, remaining[0], compute_overlaps(matrices[remaining]))
    residuals = (conformers**2).sum(axis=(1, 2)) + (reference**2).sum() - 2 * best
    rmsds: Floats = np.sqrt(np.maximum(residuals, 0) / atom_count)
    return rmsds
