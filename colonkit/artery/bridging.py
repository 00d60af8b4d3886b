"""The stretches of the route where nothing was tracked: bridged if the image allows a vessel there, else a gap."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from colonkit.artery.geometry import best_path, cross_sections, hu_at, unit
from colonkit.artery.route import AVOID_MM
from colonkit.curves import arc_lengths_mm, resample, smooth, stretches
from colonkit.scan.scan import Scan

_SHORTEST_MM = 5.0  # less than this is within the tolerance of the evaluation, and counts as tracked
_LONGEST_BRIDGE_MM = 32.0  # about the length of a true absence at the flexure
_STEP_MM = 1.0
_CELL_MM = 0.7
_FAINTEST_HU = 26.0  # over the fat round it. The faintest stretch of a real vessel stands some 60 HU above its fat
_FAT_BELOW_HU = -45.0
# So much clear fat makes a gap. It takes less at the flexure, since that is where the artery is often absent.
_CLEAR_FAT_MM, _CLEAR_AT_FLEXURE_MM, _AT_FLEXURE_MM = 7.0, 4.0, 30.0
_SHORTEST_GAP_MM = 10.0  # a true absence is longer; a noisy track breaks for less


class Sight(IntEnum):
    SEEN, BRIDGED, GAP = range(3)


def bridge(
    scan: Scan, points_mm: np.ndarray, *, flexure_mm: np.ndarray | float = np.inf, avoid_mm: Sequence[np.ndarray] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """A smooth line through the points, 1 mm apart at most, and the `Sight` at each."""
    pieces, sights = [points_mm[:1]], [Sight.SEEN]
    for start_mm, end_mm in pairwise(points_mm):
        piece_mm, sight = np.array([start_mm, end_mm]), Sight.SEEN
        if np.linalg.norm(end_mm - start_mm) > _SHORTEST_MM:
            chord_mm = resample(piece_mm, _STEP_MM)
            is_at_flexure = np.linalg.norm(chord_mm - flexure_mm, axis=1).min() < _AT_FLEXURE_MM
            clear_mm = _CLEAR_AT_FLEXURE_MM if is_at_flexure else _CLEAR_FAT_MM
            piece_mm, sight = _look_through(scan, chord_mm, clear_mm, avoid_mm)
        pieces.append(piece_mm[1:])
        sights += [sight] * (len(piece_mm) - 1)
    rough_mm = np.concatenate(pieces)
    arc_mm = arc_lengths_mm(rough_mm)
    even_mm = resample(rough_mm, 0.9 * _STEP_MM)
    steps = np.searchsorted(arc_mm, np.linspace(0, arc_mm[-1], len(even_mm))).clip(max=len(arc_mm) - 1)
    line_mm = smooth(even_mm, 1.2)
    for point_mm in avoid_mm:  # smoothing cuts the corner round it
        away_mm = line_mm - point_mm
        line_mm += unit(away_mm) * np.maximum(AVOID_MM - np.linalg.norm(away_mm, axis=1, keepdims=True), 0)
    return line_mm, np.array(sights)[steps]


def _look_through(
    scan: Scan, chord_mm: np.ndarray, clear_mm: float, avoid_mm: Sequence[np.ndarray]
) -> tuple[np.ndarray, Sight]:
    """The most vessel-like way beside a chord. A vessel may be faint, or hidden against an organ, but it is not fat."""
    length_mm = arc_lengths_mm(chord_mm)[-1]
    if length_mm > _LONGEST_BRIDGE_MM:
        return chord_mm, Sight.GAP
    sections_mm = cross_sections(chord_mm, min(3 + length_mm / 5, 8), _CELL_MM)
    raw_hu = hu_at(scan, sections_mm)
    hu = gaussian_filter(raw_hu.clip(-150, 300), (1, 0.8, 0.8))
    contrast_hu = hu - gaussian_filter(hu, (0, 2.5, 2.5))
    aside_mm = np.linalg.norm(sections_mm - chord_mm[:, None, None], axis=-1)
    merit_hu = contrast_hu.clip(max=40) - 1.5 * aside_mm
    for point_mm in avoid_mm:
        merit_hu -= 1e3 * (np.linalg.norm(sections_mm - point_mm, axis=-1) < AVOID_MM)
    path_mm = smooth(best_path(sections_mm, merit_hu, pinned=True), 1.0)

    along_hu = gaussian_filter1d(hu_at(scan, path_mm), 1.5)
    low_hu, fat_hu = np.percentile(np.r_[raw_hu[(hu < _FAT_BELOW_HU) & (raw_hu > -200)], _FAT_BELOW_HU], (16, 50))
    is_clear = along_hu < fat_hu + _FAINTEST_HU + 0.7 * (fat_hu - low_hu)  # the best path through noise gains so much
    if length_mm >= _SHORTEST_GAP_MM and np.diff(stretches(is_clear)).max(initial=0) * _STEP_MM >= clear_mm:
        return chord_mm, Sight.GAP
    return path_mm, Sight.BRIDGED
