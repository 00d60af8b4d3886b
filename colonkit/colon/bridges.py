"""The centerline across a gap. A collapsed colon is a cord of soft tissue, and a flooded one a wider one, in fat."""

from itertools import pairwise

import numpy as np
import scipy
import skimage

from colonkit import curves
from colonkit.colon.body import CELL_MM, Body
from colonkit.colon.guidance import Companion

_SHORTEST_MM = 20.0  # a shorter gap is as good as straight
_BEAD_MM, _BEAD_RADIUS_MM = 25.0, 6.0
_REACH_MM, _STEP_MM = 54.0, 2 * CELL_MM
_TISSUE_HU = (-35, 150)
_RADII_MM = (4.0, 10.0)
_FAT_COST, _CORD_GAIN = 5.0, 5.0


def with_bridges(body: Body, line_mm: np.ndarray, depth_mm: np.ndarray, companion: Companion) -> np.ndarray:
    """The line with a better course where its depth in the lumen is 0."""
    along_mm, is_open = curves.arc_lengths_mm(line_mm), depth_mm > 0
    for start, stop in curves.stretches(is_open)[1:-1]:  # a bead of gas does not end a collapse
        if along_mm[stop] - along_mm[start] < _BEAD_MM and depth_mm[start:stop].max() < _BEAD_RADIUS_MM:
            is_open[start:stop] = False
    parts, done = [], 0
    for (_, start), (stop, _) in pairwise(curves.stretches(is_open)):
        if along_mm[stop] - along_mm[start] >= _SHORTEST_MM:
            parts += [line_mm[done:start], _bridge(body, line_mm[start - 1 : stop + 1], companion)[1:-1]]
            done = stop
    return np.concatenate([*parts, line_mm[done:]])


def _bridge(body: Body, straight_mm: np.ndarray, companion: Companion) -> np.ndarray:
    """The cheapest way between the ends, on cells of twice the usual size."""
    ends_mm = straight_mm[[0, -1]]
    low = np.maximum((ends_mm.min(axis=0) - _REACH_MM) / CELL_MM, 0).astype(int)
    hu = body.hu[tuple(map(slice, low, ((ends_mm.max(axis=0) + _REACH_MM) / CELL_MM).astype(int)))]
    for _ in range(3):
        hu = np.moveaxis((hu[:-1:2] + hu[1::2]) // 2, 0, -1)
    is_tissue = ((hu > _TISSUE_HU[0]) & (hu < _TISSUE_HU[1])).astype(np.float32)
    if is_tissue.all():  # with no fat, or no scan behind the labels, nothing shows the way
        return straight_mm

    def near(radius_mm: float) -> np.ndarray:
        return scipy.ndimage.gaussian_filter(is_tissue, radius_mm / _STEP_MM, truncate=2.5)

    roundness = np.max([near(0.8 * radius_mm) - near(1.8 * radius_mm) for radius_mm in _RADII_MM], axis=0).clip(0)
    costs = (1 + _FAT_COST * (1 - near(2.0))) * np.exp(-_CORD_GAIN * roundness)
    costs *= companion.bridge_costs(body.grid.subgrid(low + 0.5, 2, hu.shape), body.grid.to_lps(ends_mm / CELL_MM))
    origin_mm = (low + 0.5) * CELL_MM
    first, last = np.rint((ends_mm - origin_mm) / _STEP_MM).astype(int).clip(0, np.subtract(hu.shape, 1))
    cells, _ = skimage.graph.route_through_array(costs, first, last)
    return curves.smooth(np.r_[ends_mm[:1], origin_mm + np.array(cells) * _STEP_MM, ends_mm[1:]], 1.5)
