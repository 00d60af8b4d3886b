"""Skin, fat, muscle and the solid organs."""

import numpy as np
from numpy.typing import ArrayLike

from colonkit.simulation.body import SQUARENESS, Body, Outline
from colonkit.simulation.canvas import AIR_HU, FAT_HU, SOFT_HU, WATER_HU, Canvas, axes_mm, boxes_round

_MUSCLE_HU = 50


def paint_trunk(rng: np.random.Generator, canvas: Canvas, body: Body) -> None:
    """The body wall round a cavity full of fat, with the cleft between the thighs and the buttocks."""
    x_mm, y_mm, z_mm = axes_mm(canvas.grid)
    fat_hu, skin = FAT_HU + rng.uniform(-15, 20), body.skin
    layers = [(skin, 0), (skin.grown(-2), fat_hu), (body.muscles, _MUSCLE_HU), (body.cavity, fat_hu + 10)]
    for outline, hu in layers:
        front_mm, back_mm = spans_mm(outline, x_mm, z_mm)
        for plane, front, back in zip(canvas.hu, front_mm, back_mm, strict=True):
            np.copyto(plane, hu, where=(y_mm[:, None] > front) & (y_mm[:, None] < back))
    perineum_mm = rng.uniform(-55, -30)
    roof_mm = perineum_mm + (abs(y_mm[:, None]) / 14) ** 2 - (abs(x_mm - body.cavity.middle_x_mm / 3) / 1.6) ** 1.6
    low = np.searchsorted(z_mm, -5)
    canvas.hu[:low][z_mm[:low, None, None] < roof_mm] = AIR_HU


def paint_organs(rng: np.random.Generator, canvas: Canvas, body: Body, enhancement_hu: float = 0) -> None:
    """`enhancement_hu` is what intravenous contrast adds to the aorta."""
    dome = body.dome_mm / body.scale[2]
    bladder = rng.uniform(18, 40)
    organs = [
        # Centre and half-axes in the standard trunk, plain HU, share of the enhancement.
        ((-68, -50, dome - 62), (85, 100, 85), 58, 0.35),  # liver
        ((10, -105, dome - 50), (65, 42, 35), 58, 0.35),
        ((100, 5, dome - 65), (35, 45, 55), 48, 0.45),  # spleen
        ((20, -75, dome + 40), (65, 55, 55), 42, 0.8),  # heart
        ((62, 2, dome - 135), (27, 27, 55), 33, 0.9),  # kidneys
        ((-64, 0, dome - 150), (27, 27, 55), 33, 0.9),
        ((15, -68, dome - 120), (65, 12, 15), 42, 0.4),  # pancreas
        ((0, -58, 25 + bladder / 2), (1.2 * bladder, bladder, 0.8 * bladder), WATER_HU, 0),
        ((38, -15, 175), (20, 22, 110), _MUSCLE_HU, 0),  # psoas
        ((-38, -15, 175), (20, 22, 110), _MUSCLE_HU, 0),
        ((0, 12, 260), (48, 36, 170), _MUSCLE_HU, 0),  # beside the spine
        ((-20, -48, 270), (12, 10, 130), SOFT_HU, 0.4),  # vena cava
        ((10, -50, 250), (10, 10, 110), SOFT_HU, 1),  # aorta
        ((16, -20, 420), (12, 12, 130), SOFT_HU, 1),
    ]
    for centre, half_axes, hu, uptake in organs:
        half_axes_mm = half_axes * body.scale * rng.uniform(0.88, 1.12, 3)
        centre_mm = body.place(centre + rng.normal(0, 3, 3))
        _paint_ellipsoid(canvas, body.cavity.grown(-2), centre_mm, half_axes_mm, hu + uptake * enhancement_hu)


def _paint_ellipsoid(
    canvas: Canvas, bounds: Outline, centre_mm: np.ndarray, half_axes_mm: ArrayLike, hu: float
) -> None:
    """Only the part within `bounds`."""
    (box,) = boxes_round(canvas.grid, (centre_mm - half_axes_mm)[None], (centre_mm + half_axes_mm)[None])
    x_mm, y_mm, z_mm = (axis[side] for axis, side in zip(axes_mm(canvas.grid), box[::-1], strict=True))
    (x, y, z), (a, b, c) = centre_mm, np.asarray(half_axes_mm)
    half_mm = b * np.sqrt((1 - ((x_mm - x) / a) ** 2 - ((z_mm[:, None] - z) / c) ** 2).clip(0))
    front_mm, back_mm = spans_mm(bounds, x_mm, z_mm)
    front_mm, back_mm = np.array([np.maximum(front_mm, y - half_mm), np.minimum(back_mm, y + half_mm)], np.float32)
    np.copyto(canvas.hu[box], hu, where=(y_mm[:, None] > front_mm[:, None]) & (y_mm[:, None] < back_mm[:, None]))


def spans_mm(outline: Outline, x_mm: np.ndarray, z_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where an outline starts and ends along y, by [z, x]. The two are equal beside it."""
    width_mm, middle_mm, depth_mm = outline.at(z_mm[:, None])
    half_mm = depth_mm * (1 - (abs(x_mm - outline.middle_x_mm) / width_mm) ** SQUARENESS).clip(0) ** (1 / SQUARENESS)
    return (middle_mm - half_mm).astype(np.float32), (middle_mm + half_mm).astype(np.float32)
