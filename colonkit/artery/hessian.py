"""Gaussian smoothing onto a cubic lattice, and Li's vesselness from the Hessian (section 5.2)."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from colonkit.artery.geometry import dot, unit
from colonkit.scan.scan import Scan

CELL_MM = 0.8  # about the paper's pixel, so that its lengths in voxels carry over
FINE_MM = 0.55
SCALES_MM = (0.8, 1.2, 1.8)  # the paper's seven scales span 0.4 to 1.8 mm; the finest of them answer mostly to noise
BARED_MM = 0.7  # the scale for the image without its organs
WINDOW_HU = (-200, 500)  # so that the edges of gas and bone do not drown a vessel beside them


def fine_image(scan: Scan, first_mm: np.ndarray, side: int, blur_mm: float = FINE_MM) -> np.ndarray:
    """A cube of the lattice, indexed [x, y, z] and lightly smoothed. Past the scan's edge it repeats the edge."""
    weights, window = [], []
    for start_mm, step_mm, size in zip(first_mm, scan.grid.spacing_kji_mm[::-1], scan.hu.shape[::-1], strict=True):
        at = np.clip((start_mm + CELL_MM * np.arange(side)) / step_mm, 0, size - 1)
        sigma = max(blur_mm / step_mm, 0.45)  # any less would make steps of thick slices
        voxels = np.arange(max(int(at[0] - 2.5 * sigma), 0), min(int(at[-1] + 2.5 * sigma) + 2, size))
        weights.append(_gaussian_rows(at[:, None] - voxels, sigma))
        window.append(slice(voxels[0], voxels[-1] + 1))
    crop = scan.hu[tuple(window[::-1])].astype(np.float32)
    return np.ascontiguousarray(_along_each_axis(crop.clip(*WINDOW_HU, out=crop), *weights[::-1]).T)


def bared(fine: np.ndarray) -> np.ndarray:
    """The cube less all that a box of 4 mm fits into: a top-hat, which leaves small vessels and takes organs away.

    In a narrow sleeve of fat, smoothing spreads the organs over a faint vessel, and it is then no crest at all.
    """
    opened, strides = fine.ravel().copy(), np.array(fine.strides) // fine.itemsize
    for extreme in np.minimum, np.maximum:
        for stride in strides:  # over five cells. Rows run on into each other, which shows only at the cube's rim
            pairs = extreme(opened[:-stride], opened[stride:])
            fours = extreme(pairs[: -2 * stride], pairs[2 * stride :])
            extreme(fours[:-stride], fours[stride:], out=opened[2 * stride : -2 * stride])
    return fine - opened.reshape(fine.shape)


def smoothed(fine: np.ndarray, margin: int, scale_mm: float) -> np.ndarray:
    """The cube at a scale, less a margin of cells on every side."""
    kernel = _kernel(len(fine), margin, scale_mm)
    return _along_each_axis(fine, kernel, kernel, kernel)


def hessians(scales: np.ndarray, scales_mm: Sequence[float], cells: np.ndarray) -> np.ndarray:
    """xx, yy, zz, xy, xz and yz times the scale squared at flat indices of the cube, shape (6, scales, cells)."""
    side, flat = scales.shape[1], scales.reshape(len(scales), -1)
    x, y, z = side * side, side, 1

    def at(offset: int) -> np.ndarray:
        return flat.take(cells + offset, axis=1)

    twice = 2 * at(0)
    straight = [at(a) + at(-a) - twice for a in (x, y, z)]
    mixed = [(at(a + b) + at(-a - b) - at(a - b) - at(b - a)) / 4 for a, b in ((x, y), (x, z), (y, z))]
    return np.stack(straight + mixed) * normalising(scales_mm)


def normalising(scales_mm: Sequence[float]) -> np.ndarray:
    """A column of the factors that make second differences at these scales comparable."""
    return np.square(np.array(scales_mm, np.float32) / CELL_MM)[:, None]


def eigenvalues(hessian: np.ndarray) -> np.ndarray:
    """In rising order along the first axis, in closed form (Smith 1961)."""
    xx, yy, zz, xy, xz, yz = hessian
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    spread = np.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-6
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = np.arccos(np.clip(determinant / (2 * spread * spread * spread), -1, 1)) / 3
    high, low = mean + 2 * spread * np.cos(angle), mean + 2 * spread * np.cos(angle + 2 * np.pi / 3)
    return np.stack([low, 3 * mean - low - high, high])


def vesselness(values: np.ndarray) -> np.ndarray:
    """Li's line response, in HU, from rising eigenvalues."""
    first, second, third = values
    return np.maximum(-second - abs(third), 0) * np.minimum(second, 0) / np.minimum(first, -1e-6)


def directions(hessian: np.ndarray) -> np.ndarray:
    """The eigenvector of least downward curvature, which runs along a bright vessel (section 4.1); shape (n, 3)."""
    xx, yy, zz, xy, xz, yz = hessian
    high = eigenvalues(hessian)[2]
    a, b, c = xx - high, yy - high, zz - high
    ab, ac, bc = xz * yz - xy * c, xy * yz - xz * b, xy * xz - a * yz
    # Every row of the adjugate is a multiple of the eigenvector; the longest is the most accurate.
    rows = np.array([[b * c - yz * yz, ab, ac], [ab, a * c - xz * xz, bc], [ac, bc, a * b - xy * xy]]).T
    return unit(rows[np.arange(len(rows)), dot(rows, rows).argmax(axis=1)])


@cache
def _kernel(side: int, margin: int, scale_mm: float) -> np.ndarray:
    offsets = np.arange(margin, side - margin)[:, None] - np.arange(side)
    return _gaussian_rows(offsets, np.sqrt(scale_mm**2 - FINE_MM**2) / CELL_MM)


def _gaussian_rows(offsets: np.ndarray, sigma: float) -> np.ndarray:
    weights = np.exp(-0.5 * np.minimum(abs(offsets) / sigma, 6) ** 2)  # bounded, since denormal numbers are slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _along_each_axis(volume: np.ndarray, first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """A separable filter as matrix products, which on small cubes are seven times as fast as convolving."""
    planes = second @ (first @ volume.reshape(len(volume), -1)).reshape(-1, *volume.shape[1:])
    return (planes.reshape(-1, volume.shape[2]) @ np.ascontiguousarray(third.T)).reshape(*planes.shape[:2], -1)
