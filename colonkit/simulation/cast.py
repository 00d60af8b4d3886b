"""A real colon's shape, cast into a simulated patient in place of a drawn one."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from colonkit.curves import resample
from colonkit.scan.grid import Grid
from colonkit.simulation.canvas import covered, positions_mm, voxel_width_mm
from colonkit.simulation.cases import is_colon, landmark_indices
from colonkit.simulation.course import Course, calibre_mm, nearest_stations
from colonkit.simulation.randomness import Warp
from colonkit.simulation.real import RealShape
from colonkit.simulation.tubes import MARGIN_MM, Lumen

_PAD = 8  # voxels round the shape, to hold the margin
_STRIDE = 3  # the colon is first sought among every third voxel


@dataclass(frozen=True, eq=False)
class _Mould:
    """A shape with its anus at the origin. Depth and station vary slowly, and are kept at every second voxel."""

    course: Course
    grid: Grid
    mask: np.ndarray
    depth_mm: np.ndarray
    station: np.ndarray


class Cast:
    """A shape, scaled along each axis and warped by about `deformation_mm`."""

    def __init__(self, rng: np.random.Generator, shape: RealShape, deformation_mm: float) -> None:
        self._mould = _mould_of(shape)
        self._warp = Warp(rng, deformation_mm)
        self._scale = np.exp(rng.normal(0, deformation_mm / 200, 3))
        old = self._mould.course
        moved_mm = self._warp.move(old.points_mm)
        self._shift_mm = moved_mm[0]
        moved_mm = (moved_mm - self._shift_mm) * self._scale
        points_mm = resample(moved_mm, 1)
        self._stations = KDTree(points_mm).query(moved_mm)[1]
        radius_mm = np.interp(np.arange(len(points_mm)), self._stations, old.radius_mm) * self._scale.mean()
        self.course = Course(points_mm, radius_mm, self._stations[old.borders])

    def lumen(self, grid: Grid) -> Lumen:
        mould = self._mould
        coarse = grid.subgrid(1, _STRIDE, tuple(-(-size // _STRIDE) for size in grid.shape))
        index = self._source_kji(positions_mm(coarse, np.arange(np.prod(coarse.shape))))
        near = ndimage.map_coordinates(mould.depth_mm, index / 2, order=0, cval=-99).reshape(coarse.shape) > -7
        for axis, size in enumerate(grid.shape):
            near = near.take(np.arange(size) // _STRIDE, axis)
        voxels = np.flatnonzero(near)
        points_mm = positions_mm(grid, voxels)
        index = self._source_kji(points_mm)
        cells = np.ravel_multi_index(tuple((index / 2 + 0.5).astype(np.intp)), mould.depth_mm.shape, mode="clip")
        depth_mm, station = mould.depth_mm.take(cells), self._stations.take(mould.station.take(cells))
        share = (depth_mm > 0).astype(np.float32)
        edge = np.flatnonzero(abs(depth_mm) < 5)
        share[edge] = ndimage.map_coordinates(mould.mask, index[:, edge], np.float32, order=1)
        # The mask's edge is where gas passes -700 HU, which is about half a millimetre inside the wall.
        close = edge[(share[edge] > 0) & (share[edge] < 1)]
        depth_mm = np.where(share > 0.5, depth_mm.clip(1.5), depth_mm.clip(max=-1.5))
        depth_mm[close] = (share[close] - 0.3) * 2
        share = covered(depth_mm, max(voxel_width_mm(grid), 2))
        off_axis_mm = np.linalg.norm(points_mm - self.course.points_mm.astype(np.float32)[station], axis=1) + 1e-3
        kept = np.flatnonzero(depth_mm > -MARGIN_MM - 1)
        return Lumen(*(field[kept] for field in (voxels, points_mm, station, off_axis_mm, depth_mm, share)))

    def _source_kji(self, points_mm: np.ndarray) -> np.ndarray:
        source_mm = self._warp.source_of(points_mm / np.float32(self._scale) + np.float32(self._shift_mm))
        return self._mould.grid.to_kji(source_mm).T


@lru_cache(maxsize=16)
def _mould_of(shape: RealShape) -> _Mould:
    labels, grid = shape.read_labels()
    labels = labels * is_colon(labels)
    (box,) = ndimage.find_objects(labels.clip(max=1))
    labels = np.pad(labels[box], _PAD)
    line_mm = resample(shape.centerline_lps_mm, 1)
    borders = landmark_indices(line_mm, shape.landmarks_lps_mm)
    borders[[0, -1]] = 0, len(line_mm) - 1
    origin_mm = grid.to_lps([side.start - _PAD for side in box]) - line_mm[0]
    grid, line_mm = Grid.upright(labels.shape, grid.spacing_kji_mm, origin_mm), line_mm - line_mm[0]

    coarse = labels[::2, ::2, ::2]
    spacing_mm, inside = 2 * grid.spacing_kji_mm, coarse > 0
    outside_mm, nearest = ndimage.distance_transform_edt(~inside, spacing_mm, return_indices=True)
    depth_mm = ndimage.distance_transform_edt(inside, spacing_mm) - outside_mm
    station = np.zeros(coarse.shape, np.int16)
    station[inside] = nearest_stations(grid.to_lps(2 * np.argwhere(inside)), coarse[inside], line_mm, borders)
    radius_mm = calibre_mm(station[inside], len(line_mm), spacing_mm.prod())
    depth_mm = (depth_mm - np.sign(depth_mm) * spacing_mm.mean() / 3).astype(np.float32)
    return _Mould(Course(line_mm, radius_mm, borders), grid, labels.clip(max=1), depth_mm, station[tuple(nearest)])
