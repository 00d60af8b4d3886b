"""The kept artery as voxels."""

import numpy as np

from colonkit.artery.result import ArteryResult, Branch
from colonkit.curves import resample
from colonkit.scan.grid import Grid
from colonkit.scan.sampling import Box


def kept_mask(result: ArteryResult, grid: Grid) -> tuple[Box, np.ndarray]:
    """1 within the apparent radius of what is kept, and in every voxel that its axis passes.

    It is painted only in the box round these voxels, which is a twentieth of a scan, and is never empty.
    """
    voxels = np.concatenate([np.empty((0, 3), int), *(_voxels_of(line, grid) for line in result.kept)])
    voxels = voxels[((voxels >= 0) & (voxels < grid.shape)).all(axis=1)]
    first, last = (voxels.min(axis=0), voxels.max(axis=0)) if len(voxels) else np.zeros((2, 3), int)
    mask = np.zeros(last - first + 1, np.uint8)
    mask[tuple((voxels - first).T)] = 1
    return tuple(map(slice, first.tolist(), (last + 1).tolist())), mask


def _voxels_of(line: Branch, grid: Grid) -> np.ndarray:
    """Indices (k, j, i), some of them repeated or beyond the grid."""
    spacing_mm = grid.spacing_kji_mm
    index = grid.to_kji(resample(line.points_lps_mm, spacing_mm.min() / 2))
    radius_mm = np.interp(np.linspace(0, line.arc_mm[-1], len(index)), line.arc_mm, line.radius_mm)
    centres, reach = np.rint(index).astype(int), np.ceil(radius_mm.max() / spacing_mm).astype(int)
    k_mm2, j_mm2, i_mm2 = (
        (((centres - index)[:, axis, None] + np.arange(-reach[axis], reach[axis] + 1)) * spacing_mm[axis]) ** 2
        for axis in range(3)
    )
    left_mm2 = radius_mm[:, None, None] ** 2 - k_mm2[:, :, None] - j_mm2[:, None]
    point, *offsets = np.nonzero(i_mm2[:, None, None] <= left_mm2[..., None])
    return np.r_[centres, centres[point] + np.transpose(offsets) - reach]
