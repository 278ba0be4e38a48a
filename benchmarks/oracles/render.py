"""Draws contact sheets of an SDF file: two views of each molecule's first conformer, and all conformers overlaid."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from rdkit import Chem

from sdf_records import Floats, parse_coordinates, parse_molecule, read_groups

MOLECULES_PER_SHEET = 10
PANEL_WIDTH, PANEL_HEIGHT, TITLE_HEIGHT = 520, 290, 22
DPI = 100
# The smallest width of a panel in Å, so that small molecules are not magnified.
MIN_VIEW_WIDTH = 14.0
COLORS = {
    "H": "#f0f0f0", "B": "#f5a9a9", "C": "#808080", "N": "#3050f8", "O": "#f01818", "F": "#90e050",
    "Si": "#dab48c", "P": "#ff8000", "S": "#e6c820", "Cl": "#1fc01f", "Se": "#c88a00", "Br": "#a62929",
    "I": "#940094",
}  # fmt: skip
DEFAULT_COLOR = "#ff1493"
HYDROGEN_RADIUS, HEAVY_ATOM_RADIUS, BOND_RADIUS = 0.22, 0.38, 0.12
LIGHT_DIRECTION = np.array([-0.4, 0.5, 0.77])
# A quarter turn about x. It is a proper rotation, so chirality is preserved.
SIDE_VIEW = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])


def align_conformers(conformers: Floats, atom_indices: list[int]) -> Floats:
    """Superposes all on the first by `atom_indices`, with its longest principal axis on x and its shortest on z."""
    centered = conformers - conformers[:, atom_indices].mean(axis=1, keepdims=True)
    fitted = centered[:, atom_indices]
    axes = np.linalg.svd(fitted[0])[2].T
    axes[:, 2] *= np.sign(np.linalg.det(axes))
    left, _, right = np.linalg.svd(fitted.transpose(0, 2, 1) @ (fitted[0] @ axes))
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    aligned: Floats = centered @ left @ right
    return aligned


def compute_view(points: Floats) -> tuple[Floats, float]:
    """The center and the width, in Å, of a panel that contains `points`."""
    low, high = points.min(axis=0), points.max(axis=0)
    width, height, _ = high - low + 1.5
    return (low + high) / 2, max(MIN_VIEW_WIDTH, width, height * PANEL_WIDTH / PANEL_HEIGHT)


def get_color(atom: Chem.Atom) -> Floats:
    code = COLORS.get(atom.GetSymbol(), DEFAULT_COLOR)
    return np.array([channel / 255 for channel in bytes.fromhex(code[1:])])


def rasterize_ball_and_stick(molecule: Chem.Mol, positions: Floats, view_width: float) -> Floats:
    """An RGB image, bottom row first, seen from +z with a depth buffer."""
    supersampling = 2
    width, height = supersampling * PANEL_WIDTH, supersampling * PANEL_HEIGHT
    scale = width / view_width
    image, depths = np.ones((height, width, 3)), np.full((height, width), -np.inf)
    center = compute_view(positions)[0]
    pixels = (positions - center) * scale + [width / 2, height / 2, 0]
    half_depth = max(float(pixels[:, 2].max()), 3 * scale)

    def draw_capsule(start: Floats, end: Floats, radius: float, color: Floats) -> None:
        left, bottom, _ = np.maximum(np.minimum(start, end) - radius, 0).astype(int)
        right, top, _ = (np.maximum(start, end) + radius + 2).astype(int)
        region = np.s_[bottom : min(top, height), left : min(right, width)]
        rows, columns = np.mgrid[region]
        offsets, axis = np.stack([columns, rows], axis=2) - start[:2], end - start
        fractions = np.clip(offsets @ axis[:2] / max(float(axis[:2] @ axis[:2]), 1e-9), 0, 1)
        radial = (offsets - fractions[..., None] * axis[:2]) / radius
        squared = (radial**2).sum(axis=2)
        bulge = np.sqrt(np.maximum(1 - squared, 0))
        depth = start[2] + fractions * axis[2] + radius * bulge
        visible = (squared < 1) & (depth > depths[region])
        light = np.maximum(radial @ LIGHT_DIRECTION[:2] + bulge * LIGHT_DIRECTION[2], 0)[visible, None]
        shaded = np.minimum(color * (0.35 + 0.7 * light) + 0.35 * light**24, 1)
        fog = 0.2 * np.clip(1 - depth[visible, None] / half_depth, 0, 2)
        image[region][visible] = shaded + fog * (1 - shaded)
        depths[region][visible] = depth[visible]

    for atom in molecule.GetAtoms():
        position, color = pixels[atom.GetIdx()], get_color(atom)
        radius = HYDROGEN_RADIUS if atom.GetAtomicNum() == 1 else HEAVY_ATOM_RADIUS
        draw_capsule(position, position, radius * scale, color)
        for neighbor in atom.GetNeighbors():
            draw_capsule(position, (position + pixels[neighbor.GetIdx()]) / 2, BOND_RADIUS * scale, color)
    averaged: Floats = image.reshape(PANEL_HEIGHT, supersampling, PANEL_WIDTH, supersampling, 3).mean(
        axis=(1, 3)
    )
    return averaged


def draw_overlay(axes: Any, molecule: Chem.Mol, conformers: Floats, heavy_indices: list[int]) -> None:
    """Heavy-atom half bonds in element colors. The first conformer is thicker and on top."""
    from matplotlib.collections import LineCollection

    atoms = [molecule.GetAtomWithIdx(index) for index in heavy_indices]
    pairs = [(atom, other) for atom in atoms for other in atom.GetNeighbors() if other.GetAtomicNum() != 1]
    starts = conformers[:, [atom.GetIdx() for atom, _ in pairs], :2]
    ends = conformers[:, [other.GetIdx() for _, other in pairs], :2]
    segments = np.stack([starts, (starts + ends) / 2], axis=2)
    colors = [get_color(atom) for atom, _ in pairs]
    axes.add_collection(
        LineCollection(list(segments[1:].reshape(-1, 2, 2)), colors=colors, linewidths=0.8, alpha=0.7)
    )
    axes.add_collection(
        LineCollection(list(segments[0]), colors=[0.7 * each for each in colors], linewidths=2)
    )
    (x, y, _), width = compute_view(conformers[:, heavy_indices].reshape(-1, 3))
    height = width * PANEL_HEIGHT / PANEL_WIDTH
    axes.set(xlim=(x - width / 2, x + width / 2), ylim=(y - height / 2, y + height / 2))


def draw_sheet(groups: list[tuple[str, list[str]]], path: Path) -> None:
    from matplotlib.figure import Figure

    row_height = PANEL_HEIGHT + TITLE_HEIGHT
    sheet_height = row_height * len(groups)
    figure = Figure(figsize=(3 * PANEL_WIDTH / DPI, sheet_height / DPI), dpi=DPI)
    for row, (title, records) in enumerate(groups):
        molecule = parse_molecule(records[0], sanitize=False)
        if molecule is None:
            raise ValueError(f"RDKit cannot parse the first record of {title!r}")
        heavy_indices = [atom.GetIdx() for atom in molecule.GetAtoms() if atom.GetAtomicNum() != 1]
        all_indices = list(range(molecule.GetNumAtoms()))
        heavy_indices = heavy_indices or all_indices
        conformers = align_conformers(parse_coordinates(records, all_indices), heavy_indices)
        bottom = 1 - (row + 1) / len(groups)
        label = f"{title} (conformers: {len(records)})"
        figure.text(
            0.005, bottom + PANEL_HEIGHT / sheet_height, label, size=13, weight="bold", parse_math=False
        )
        panels = [
            figure.add_axes((column / 3, bottom, 1 / 3, PANEL_HEIGHT / sheet_height)) for column in range(3)
        ]
        views = conformers[0], conformers[0] @ SIDE_VIEW
        view_width = max(compute_view(view)[1] for view in views)
        for axes, view in zip(panels[:2], views, strict=True):
            axes.imshow(rasterize_ball_and_stick(molecule, view, view_width), origin="lower")
        draw_overlay(panels[2], molecule, conformers, heavy_indices)
        for axes in panels:
            axes.set_axis_off()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdf", type=Path, help="each molecule's conformers adjacent under its title")
    parser.add_argument(
        "-o", "--out", type=Path, required=True, help="NAME.png gives NAME-1.png, NAME-2.png, ..."
    )
    arguments = parser.parse_args()
    groups = list(read_groups(arguments.sdf))
    if not groups:
        parser.error(f"{arguments.sdf} has no records")
    for number, start in enumerate(range(0, len(groups), MOLECULES_PER_SHEET), start=1):
        path = arguments.out.with_stem(f"{arguments.out.stem}-{number}")
        draw_sheet(groups[start : start + MOLECULES_PER_SHEET], path)
        print(path)


if __name__ == "__main__":
    main()
