"""The depth of a click on a slab projection."""

import numpy as np
from numpy.typing import ArrayLike

from colonkit.artery.geometry import normals, to_lps, to_scan_space, unit
from colonkit.artery.hessian import CELL_MM, SCALES_MM, eigenvalues, fine_image, hessians, smoothed, vesselness
from colonkit.scan.scan import Scan

_STEP_MM = 0.5
_SIDEWAYS_MM = 1.0
_THIN_MM = SCALES_MM[:2]
_PIECE_POINTS = 40  # a long ray is analysed in pieces, so that the work grows with its length
_SMOOTHING_CELLS, _DIFFERENCE_CELLS = 5, 2
_BONE_HU = 420  # after smoothing, which no small vessel reaches


def pick_on_ray(scan: Scan, point_lps_mm: ArrayLike, direction_lps: ArrayLike, half_depth_mm: float) -> np.ndarray:
    """The most vessel-like place within 1 mm of a view ray, at most `half_depth_mm` before or behind the point.

    It needs no model. Where nothing is like a vessel, it is the point itself.
    """
    point_lps_mm, direction = np.asarray(point_lps_mm, float), unit(np.asarray(direction_lps, float))
    first, second = normals(direction)
    sideways_mm = _SIDEWAYS_MM * np.array([0 * first, first, -first, second, -second])
    depths_mm = np.arange(-(half_depth_mm // _STEP_MM), half_depth_mm // _STEP_MM + 1) * _STEP_MM
    probes_mm = to_scan_space(scan.grid, point_lps_mm + depths_mm[:, None, None] * direction + sideways_mm)
    pieces = np.array_split(probes_mm, -(-len(probes_mm) // _PIECE_POINTS))
    scores = np.concatenate([_thin_vesselness(scan, piece) for piece in pieces]) * (1, 0.9, 0.9, 0.9, 0.9)
    if scores.max() < 1:
        return point_lps_mm
    return to_lps(scan.grid, probes_mm[np.unravel_index(scores.argmax(), scores.shape)])


def _thin_vesselness(scan: Scan, points_mm: np.ndarray) -> np.ndarray:
    """Li's response at the two finer scales, damped beside gas and bone, whose edges also answer."""
    margin = _SMOOTHING_CELLS + _DIFFERENCE_CELLS
    first_mm = points_mm.min(axis=(0, 1)) - margin * CELL_MM
    cells = np.moveaxis(np.rint((points_mm - first_mm) / CELL_MM).astype(int), -1, 0)
    fine = fine_image(scan, first_mm, cells.max() + margin + 1)
    scales = np.stack([smoothed(fine, _SMOOTHING_CELLS, scale_mm) for scale_mm in _THIN_MM])
    flat = np.ravel_multi_index(tuple(cells - _SMOOTHING_CELLS), scales.shape[1:]).ravel()
    response = vesselness(eigenvalues(hessians(scales, _THIN_MM, flat))).mean(axis=0).reshape(cells.shape[1:])
    steps = 3 * np.c_[np.eye(3, dtype=int), -np.eye(3, dtype=int)]
    round_hu = fine[tuple(cells[..., None] + steps[:, None, None])]
    return response * np.where((round_hu.min(axis=-1) < -185) | (round_hu.max(axis=-1) > _BONE_HU), 0.03, 1)
