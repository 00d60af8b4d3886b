"""Spine, ribs, pelvis and femora, built of capsules: a shell of cortex round marrow."""

from collections.abc import Iterator

import numpy as np

from colonkit.curves import spline
from colonkit.simulation.body import SQUARENESS, Body
from colonkit.simulation.canvas import Canvas, balls, capsules, covered, positions_mm, voxel_width_mm
from colonkit.simulation.randomness import texture

_LEVELS_MM = 160 + np.cumsum([0, 35, 35, 34, 32, 30, 28, 26, 25, 24, 23, 22, 22, 21])  # L5 upwards
_FIRST_WITH_RIBS = 5
# The left side in the standard trunk: x, y, z and radius.
_ILIAC_CREST = np.array([(40, 58, 125), (52, 45, 168), (95, 5, 186), (130, -38, 170), (122, -82, 128), (98, -62, 88)])
_HIP_BONE = [
    [(40, 52, 118, 10), (62, 18, 98, 12), (76, -18, 78, 15), (74, -12, 45, 13), (58, 12, 18, 11), (58, 12, -18, 13)],
    [(58, 12, -18, 11), (30, -35, -22, 6), (7, -68, 2, 9), (35, -66, 16, 7), (68, -48, 40, 11), (82, -35, 72, 14)],
]
_FEMUR = [(90, -34, 38, 23), (112, -26, 16, 15), (134, -16, 8, 21), (124, -22, -35, 16), (116, -30, -150, 14)]


def paint_skeleton(rng: np.random.Generator, canvas: Canvas, body: Body) -> None:
    """Before the gut, whose wall then lies on the bone where the two meet."""
    bones = [*_spine(body), *_ribs(rng, body), *_pelvis(body)]
    starts, ends = np.concatenate([bone[:-1] for bone in bones]), np.concatenate([bone[1:] for bone in bones])
    voxels, depth_mm = capsules(canvas.grid, starts, ends)
    points_mm, width_mm = positions_mm(canvas.grid, voxels), voxel_width_mm(canvas.grid)
    # Discs cut the column of vertebral bodies, and so give each its end plates.
    heights_mm = points_mm[:, 2]
    discs_mm = (_LEVELS_MM - 17) * body.scale[2]
    to_disc_mm = abs(heights_mm - discs_mm[np.searchsorted((discs_mm[1:] + discs_mm[:-1]) / 2, heights_mm)])
    axis_mm = body.beside_spine(0, 0, _LEVELS_MM)
    behind_mm = points_mm[:, 1] - np.interp(heights_mm, axis_mm[:, 2], axis_mm[:, 1])
    in_column = np.hypot(points_mm[:, 0] - body.cavity.middle_x_mm, behind_mm) < 24
    canvas.blend(voxels, covered(depth_mm, width_mm), 75)
    depth_mm = np.where(in_column, np.minimum(depth_mm, to_disc_mm - 3.5), depth_mm)

    marrow_hu = rng.uniform(70, 270) + 45 * texture(rng, points_mm, 2)
    cortex_mm = rng.uniform(1.2, 2.4) * np.exp(0.35 * texture(rng, points_mm, 9)) * np.where(in_column, 0.55, 1)
    cortex_mm += np.interp(heights_mm, [-50, 0], [3.5, 0])  # the femur's shaft
    canvas.blend(voxels, covered(depth_mm, width_mm), rng.uniform(650, 1250))
    canvas.blend(voxels, covered(depth_mm - cortex_mm, width_mm), marrow_hu)


def _spine(body: Body) -> Iterator[np.ndarray]:
    heights = np.r_[130, _LEVELS_MM]
    yield balls(body.beside_spine(0, 0, heights), np.interp(heights, [160, 450], [22, 14]))
    for z in _LEVELS_MM:
        yield balls(body.beside_spine(0, np.array([38, 58]), z - np.array([4, 14])), (4, 5))
        for side in (1, -1):
            arch = body.beside_spine(side * np.array([12, 14, 0]), np.array([14, 30, 38]), z + np.array([4, 0, -4]))
            yield balls(arch, (5, 6, 4))
            yield balls(body.beside_spine(side * np.array([38, 14, 17]), 31, z - np.array([-2, 0, 22])), (3, 4, 6))
    for z in range(15, 140, 9):  # the sacrum, rung by rung
        half_width, radius = np.interp(z, [15, 50, 125], [2, 22, 46]), np.interp(z, [15, 70, 125], [4, 8, 16])
        yield balls(body.beside_spine(half_width * np.array([-1, 0, 1]), np.array([0, 3, 0]), z), radius)


def _ribs(rng: np.random.Generator, body: Body) -> Iterator[np.ndarray]:
    radius_mm, slope_mm = rng.uniform(3.5, 5), rng.uniform(30, 48)
    wall = body.cavity.grown(radius_mm + rng.uniform(0, 2))
    for rank, z in enumerate(_LEVELS_MM[_FIRST_WITH_RIBS:]):
        angles = np.linspace(0.15, min(1 + 0.38 * rank, 2.45), 9)  # from straight behind
        z_mm = z * body.scale[2] + 12 - slope_mm * angles
        width_mm, middle_mm, depth_mm = wall.at(z_mm)
        reach = (np.sin(angles) ** SQUARENESS + abs(np.cos(angles)) ** SQUARENESS) ** (-1 / SQUARENESS)
        y_mm = middle_mm + depth_mm * reach * np.cos(angles)
        for side in (1, -1):
            x_mm = wall.middle_x_mm + side * width_mm * reach * np.sin(angles)
            for edge_mm in (-2.5, 2.5):
                yield balls(np.c_[x_mm, y_mm, z_mm + edge_mm], radius_mm)


def _pelvis(body: Body) -> Iterator[np.ndarray]:
    crest = spline(_ILIAC_CREST.astype(float), 7)
    roots = np.linspace((52, 32, 108), (82, -32, 72), len(crest))
    for side in (1, -1):
        mirror = np.array([side, 1, 1])
        for bone in map(np.array, (*_HIP_BONE, _FEMUR)):
            yield balls(body.place(bone[:, :3] * mirror), bone[:, 3])
        yield balls(body.place(crest[::2] * mirror), 7)
        for root, tip in zip(roots, crest, strict=True):  # the wing, thinnest in its middle
            yield balls(body.place(np.linspace(root, tip, 3) * mirror), (9, 4.2, 5.5))
