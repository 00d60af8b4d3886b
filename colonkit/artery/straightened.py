"""A vessel laid straight, where a false shortcut shows as a break in the bright line."""

from dataclasses import dataclass

import numpy as np

from colonkit.artery.geometry import frame_along, hu_at, to_scan_space
from colonkit.curves import arc_lengths_mm, points_at, smooth
from colonkit.parallel import in_threads
from colonkit.scan.scan import Scan

PIXEL_MM = 0.5
SLAB_MM = 4.0
_HALF_WIDTH_MM = 20.0


@dataclass(frozen=True, eq=False)
class Straightened:
    hu: np.ndarray
    """A maximum intensity projection through `SLAB_MM`, indexed [across, along]. The line is the middle row."""
    arc_mm: np.ndarray
    across_mm: np.ndarray
    points_lps_mm: np.ndarray
    """The line's point in each column."""


def straighten(scan: Scan, points_lps_mm: np.ndarray, angle_degrees: float = 0.0) -> Straightened:
    """The scan along a polyline, seen from an angle about it."""
    arc_mm = np.arange(0, max(arc_lengths_mm(points_lps_mm)[-1], 2 * PIXEL_MM), PIXEL_MM)
    line_lps_mm = points_at(points_lps_mm, arc_mm)
    line_mm = to_scan_space(scan.grid, line_lps_mm)
    first, second = frame_along(smooth(line_mm, 12))  # calmer than the line, or the edges would shake
    cos, sin = np.cos(np.radians(angle_degrees)), np.sin(np.radians(angle_degrees))
    across_mm = np.arange(-_HALF_WIDTH_MM, _HALF_WIDTH_MM + PIXEL_MM / 2, PIXEL_MM)
    sheet_mm = line_mm + across_mm[:, None, None] * (cos * first + sin * second)
    depths_mm = np.linspace(-1, 1, 5) * SLAB_MM / 2
    layers = in_threads(lambda depth_mm: hu_at(scan, sheet_mm + depth_mm * (cos * second - sin * first)), depths_mm)
    return Straightened(np.max(layers, axis=0), arc_mm, across_mm, line_lps_mm)
