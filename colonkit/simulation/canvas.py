"""A volume being painted, and the solids to paint on it. Grids here are upright, and voxels are flat indices."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from colonkit.scan.grid import Grid
from colonkit.scan.sampling import Box

AIR_HU, FAT_HU, WATER_HU, SOFT_HU = -1000, -100, 10, 40
FAR_MM = 20.0


@dataclass(frozen=True, eq=False)
class Canvas:
    grid: Grid
    hu: np.ndarray
    labels: np.ndarray
    crowding_mm: np.ndarray
    """`FAR_MM` less the distance to the nearest lumen so far. Untouched memory then means "far", and costs nothing."""

    @classmethod
    def of_air(cls, grid: Grid) -> Self:
        hu = np.full(grid.shape, AIR_HU, np.float32)
        return cls(grid, hu, np.zeros(grid.shape, np.uint8), np.zeros(grid.shape, np.float32))

    def blend(self, voxels: np.ndarray, share: ArrayLike, hu: ArrayLike) -> None:
        """Replace a share of each voxel with a material."""
        old_hu = self.hu.take(voxels)
        self.hu.put(voxels, old_hu + (hu - old_hu) * np.asarray(share, np.float32))

    def clearance_mm(self, voxels: np.ndarray) -> np.ndarray:
        """The distance to the nearest lumen so far, negative inside it. Right within a few millimetres of a wall."""
        return FAR_MM - self.crowding_mm.take(voxels)

    def occupy(self, voxels: np.ndarray, depth_mm: np.ndarray) -> None:
        self.crowding_mm.put(voxels, np.maximum(self.crowding_mm.take(voxels), FAR_MM + depth_mm))


def voxel_width_mm(grid: Grid) -> float:
    return float(np.sqrt(np.mean(grid.spacing_kji_mm**2)))


def covered(depth_mm: np.ndarray, width_mm: ArrayLike) -> np.ndarray:
    """The share of a voxel that a solid covers, if its centre lies so deep inside."""
    return np.clip(depth_mm / width_mm + 0.5, 0, 1)


def covered_by_sheet(offset_mm: np.ndarray, thickness_mm: ArrayLike, width_mm: ArrayLike) -> np.ndarray:
    """The same for a sheet, which may be thinner than the voxel."""
    half_mm = np.divide(thickness_mm, 2)
    return covered(offset_mm + half_mm, width_mm) - covered(offset_mm - half_mm, width_mm)


def axes_mm(grid: Grid) -> list[np.ndarray]:
    """The x, y and z of the voxels' centres along i, j and k."""
    steps, origin = np.diag(grid.ijk_to_lps), grid.ijk_to_lps[:, 3]
    return [(origin[n] + steps[n] * np.arange(size)).astype(np.float32) for n, size in enumerate(grid.shape[::-1])]


def positions_mm(grid: Grid, voxels: np.ndarray) -> np.ndarray:
    """(N, 3) in float32, with each coordinate contiguous."""
    rows, i = np.divmod(voxels.astype(np.uint32), np.uint32(grid.shape[2]))
    k, j = np.divmod(rows, np.uint32(grid.shape[1]))
    return np.array([axis.take(index) for axis, index in zip(axes_mm(grid), (i, j, k), strict=True)]).T


def boxes_round(grid: Grid, low_mm: np.ndarray, high_mm: np.ndarray) -> list[Box]:
    """The voxels between each pair of corners, both of shape (N, 3)."""
    first, last = (np.ceil(grid.to_kji(mm)).astype(int).clip(0, grid.shape).tolist() for mm in (low_mm, high_mm))
    return [tuple(map(slice, starts, stops)) for starts, stops in zip(first, last, strict=True)]


def balls(points_mm: np.ndarray, radius_mm: ArrayLike) -> np.ndarray:
    """Rows of x, y, z and radius."""
    return np.c_[points_mm, np.broadcast_to(radius_mm, len(points_mm))]


def capsule_fields(
    grid: Grid, starts: np.ndarray, ends: np.ndarray, margin_mm: ArrayLike
) -> Iterator[tuple[int, Box, np.ndarray, np.ndarray]]:
    """For each capsule between rows of x, y, z and radius: its number, its box, and two fields in the box.

    They are the depth inside the capsule, and the nearest place on its axis, from 0 to 1.
    """
    reach_mm = (np.maximum(starts[:, 3], ends[:, 3]) + margin_mm)[:, None]
    boxes = boxes_round(grid, np.minimum(starts, ends)[:, :3] - reach_mm, np.maximum(starts, ends)[:, :3] + reach_mm)
    xs, ys, zs = axes_mm(grid)
    for number, (box, start, step) in enumerate(zip(boxes, starts.tolist(), (ends - starts).tolist(), strict=True)):
        x, y, z = xs[box[2]] - start[0], ys[box[1], None] - start[1], zs[box[0], None, None] - start[2]
        squared = step[0] ** 2 + step[1] ** 2 + step[2] ** 2 + 1e-6
        projection = (x * (step[0] / squared) + y * (step[1] / squared)) + z * (step[2] / squared)
        place = projection.clip(0, 1)
        distance_mm = np.sqrt(abs((x * x + y * y) + z * z + (place - 2 * projection) * place * squared))
        yield number, box, start[3] + step[3] * place - distance_mm, place


def capsules(grid: Grid, starts: np.ndarray, ends: np.ndarray, margin_mm: float = 2) -> tuple[np.ndarray, np.ndarray]:
    """The voxels within a margin of a union of capsules, and their depth inside it."""
    raised_mm = np.zeros(grid.shape, np.float32)
    first, last = grid.shape[0], 0
    for _, box, depth_mm, _ in capsule_fields(grid, starts, ends, margin_mm):
        np.maximum(raised_mm[box], depth_mm + margin_mm, out=raised_mm[box])
        first, last = min(first, box[0].start), max(last, box[0].stop)
    voxels = np.flatnonzero(raised_mm[first:last] > 0) + first * raised_mm[0].size
    return voxels, raised_mm.take(voxels) - margin_mm


def chain(
    grid: Grid, points_mm: np.ndarray, radius_mm: ArrayLike, margin_mm: float = 2
) -> tuple[np.ndarray, np.ndarray]:
    """As `capsules`, for those that join the points of a line."""
    rows = balls(points_mm, radius_mm)
    return capsules(grid, rows[:-1], rows[1:], margin_mm)
