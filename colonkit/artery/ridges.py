"""The crest points of one block of the scan: the few places where a vessel's axis could lie."""

from dataclasses import dataclass

import numpy as np

from colonkit.artery.geometry import dot
from colonkit.artery.hessian import (
    BARED_MM,
    CELL_MM,
    FINE_MM,
    SCALES_MM,
    bared,
    directions,
    eigenvalues,
    fine_image,
    hessians,
    normalising,
    smoothed,
    vesselness,
)
from colonkit.artery.noise import noise_hu
from colonkit.scan.scan import Scan

BLOCK_CELLS = 32
BLOCK_MM = BLOCK_CELLS * CELL_MM
MARGIN_CELLS = 8  # as far as any cue reaches
_LAYERS_MM = (*SCALES_MM, BARED_MM)
_RIM = 2  # cells for differences and for comparing neighbours
_LEAST_VESSELNESS_OVER_NOISE = 0.27  # drops half the crests of noise, and hardly any on a real vessel
_LEAST_VESSELNESS_HU = (3.0, 6.0)  # the range within which that bound is kept
_MOST_CRESTS = 600  # bounds the work in a noisy block


@dataclass(frozen=True, eq=False)
class Crests:
    """Crest points with their Hessian analysis, and the image that they lie in."""

    fine: np.ndarray
    bare: np.ndarray
    """The same without its organs."""
    noise_hu: float
    cells: np.ndarray
    """Indices [x, y, z] into `fine`."""
    points_mm: np.ndarray
    tangents: np.ndarray
    eigenvalues: np.ndarray
    """Shape (3, scales, points)."""
    vesselness: np.ndarray
    """Shape (scales, points)."""
    bare_vesselness: np.ndarray


def find_crests(scan: Scan, first_mm: np.ndarray, blur_mm: float = FINE_MM) -> Crests:
    """The crests in the cube of side `BLOCK_MM` that starts at `first_mm`."""
    fine = fine_image(scan, first_mm - MARGIN_CELLS * CELL_MM, BLOCK_CELLS + 2 * MARGIN_CELLS, blur_mm)
    bare, margin = bared(fine), MARGIN_CELLS - _RIM
    scales = np.stack([*(smoothed(fine, margin, scale_mm) for scale_mm in SCALES_MM), smoothed(bare, margin, BARED_MM)])
    side = scales.shape[1]
    strides = np.array([side * side, side, 1])
    response = _blob_response(scales, strides)
    grain_hu = noise_hu(fine)
    least_hu = np.clip(_LEAST_VESSELNESS_OVER_NOISE * grain_hu, *_LEAST_VESSELNESS_HU)
    flat = _planar_maxima(response, side, strides, 3 * least_hu)
    hessian = hessians(scales, _LAYERS_MM, flat)
    values = eigenvalues(hessian)
    lines = vesselness(values)

    cells = np.column_stack(np.unravel_index(flat, scales.shape[1:])) - _RIM
    extent_mm = ((np.array(scan.hu.shape) - 1) * scan.grid.spacing_kji_mm)[::-1]
    cells_mm = first_mm + cells * CELL_MM
    strength = lines.max(axis=0) * ((cells_mm >= CELL_MM) & (cells_mm <= extent_mm - CELL_MM)).all(axis=1)
    kept = np.argsort(-strength, kind="stable")[: min(np.count_nonzero(strength > least_hu), _MOST_CRESTS)]
    hessian, values, lines = hessian[..., kept], values[..., kept], lines[:, kept]
    best = lines.argmax(axis=0)
    steadying = hessian[:, 1] * (lines[1] > 0)  # unless organs have swamped it
    tangents = directions(hessian[:, best, np.arange(len(kept))] + steadying)

    before, centre, after = (response.take(flat[kept, None] + sign * strides) for sign in (-1, 0, 1))
    shift = np.clip((after - before) / np.maximum(2 * (2 * centre - before - after), 1e-3), -0.5, 0.5)
    points_mm = cells_mm[kept] + CELL_MM * (shift - tangents * dot(shift, tangents)[:, None])
    cells = cells[kept] + MARGIN_CELLS
    return Crests(fine, bare, grain_hu, cells, points_mm, tangents, values[:, :-1], lines[:-1], lines[-1])


def _blob_response(scales: np.ndarray, strides: np.ndarray) -> np.ndarray:
    """The largest scaled negative Laplacian, flat. Unlike HU, it still peaks on a vessel that touches an organ."""
    flat, edge = scales.reshape(len(scales), -1), strides[0]
    inner = 6 * flat[:, edge:-edge]
    for offset in (*strides, *-strides):
        inner -= flat[:, edge + offset : flat.shape[1] - edge + offset]
    inner *= normalising(_LAYERS_MM)
    return np.pad(inner.max(axis=0), edge)


def _planar_maxima(response: np.ndarray, side: int, strides: np.ndarray, least_hu: float) -> np.ndarray:
    """Flat indices of the cells that top their eight neighbours in some plane. A line leaves one in each plane."""
    core = (slice(_RIM, -_RIM),) * 3
    is_bright = np.zeros((side,) * 3, bool)
    is_bright[core] = response.reshape(is_bright.shape)[core] > least_hu
    flat = np.flatnonzero(is_bright)
    centre = response.take(flat)

    def tops(offset: int) -> np.ndarray:
        return (centre > response.take(flat + offset)) & (centre >= response.take(flat - offset))

    along = np.array([tops(stride) for stride in strides])
    is_peak = along.sum(axis=0) >= 2
    flat, centre, along = flat[is_peak], centre[is_peak], along[:, is_peak]
    planes = ((0, 1), (0, 2), (1, 2))
    in_plane = [along[a] & along[b] & tops(strides[a] + strides[b]) & tops(strides[a] - strides[b]) for a, b in planes]
    return flat[np.any(in_plane, axis=0)]
