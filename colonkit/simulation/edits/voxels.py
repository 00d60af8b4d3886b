"""What the edits share."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from colonkit.scan.grid import Grid
from colonkit.scan.scan import Scan
from colonkit.simulation.cases import ColonCase

Seed = int | np.random.Generator
_TENTHS = 10  # distances are bytes, in tenths of a millimetre


def edited(case: ColonCase, edit: str, hu: np.ndarray, labels: np.ndarray, grid: Grid | None = None) -> ColonCase:
    old = case.scan
    hu = np.ascontiguousarray(hu, np.int16)
    scan = Scan(hu, grid, grid, old.acquisition) if grid else replace(old, hu=hu)
    return replace(case, scan=scan, labels=np.ascontiguousarray(labels), edits=(*case.edits, edit))


def measure_noise_hu(case: ColonCase) -> float:
    """From the median difference between voxels of soft tissue two apart, which edges hardly move."""
    hu = case.scan.hu[::8, ::4].astype(np.float32)
    soft = (abs(hu[..., 2:]) < 200) & (abs(hu[..., :-2]) < 200)
    return float(np.median(abs(hu[..., 2:] - hu[..., :-2])[soft]) / 0.954)


def rough_distance_mm(mask: np.ndarray, spacing_kji_mm: ArrayLike, limit_mm: float) -> np.ndarray:
    """The city-block distance to a mask, or at least `limit_mm` beyond that. Far quicker than an exact transform."""
    distance = (~mask).view(np.uint8) * np.uint8(limit_mm * _TENTHS + 1)
    for axis, step_mm in enumerate(np.asarray(spacing_kji_mm)):
        rows, step = np.moveaxis(distance, axis, 0), np.uint8(min(step_mm, 10) * _TENTHS)
        for _ in range(int(limit_mm / step_mm)):
            np.minimum(rows[1:], rows[:-1] + step, out=rows[1:])
            np.minimum(rows[:-1], rows[1:] + step, out=rows[:-1])
    return distance / np.float32(_TENTHS)
