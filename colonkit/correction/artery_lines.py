"""Cutting and joining the lines of an artery result. What is not cut stays exactly as it was."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
from scipy.spatial import KDTree

from colonkit.artery.assembly import measured_line
from colonkit.artery.bridging import Sight
from colonkit.artery.geometry import to_scan_space
from colonkit.artery.result import DEFAULT_THRESHOLD, Arcade, ArteryResult, Branch
from colonkit.artery.tree import TOUCH_MM
from colonkit.correction.chaining import chained
from colonkit.curves import stretches
from colonkit.scan.scan import Scan

OFFERED = DEFAULT_THRESHOLD / 2
"""The confidence of a stretch that was once kept: a lower threshold, or a click, brings it back."""


def part[Line: Branch](line: Line, at: slice | np.ndarray) -> Line:
    return type(line)(*(getattr(line, field.name)[at] for field in fields(line)))


def joined[Line: Branch](first: Line, *others: Branch) -> Line:
    names = [field.name for field in fields(first)]
    return type(first)(*(np.concatenate([getattr(line, name) for line in (first, *others)]) for name in names))


def as_branch(line: Branch, confidence: float) -> Branch:
    return Branch(line.points_lps_mm, np.full(len(line.confidence), confidence), line.radius_mm)


def drawn(scan: Scan, result: ArteryResult, points_lps_mm: np.ndarray, sight: np.ndarray) -> Arcade:
    """A line that a person stands behind, measured in the scan."""
    line_mm, colon_mm = (to_scan_space(scan.grid, points) for points in (points_lps_mm, result.colon_lps_mm))
    return replace(measured_line(scan, line_mm, sight, np.ones(len(sight)), colon_mm), points_lps_mm=points_lps_mm)


def spliced(result: ArteryResult, first: int, last: int, new: Arcade) -> ArteryResult:
    """`new` runs from the arcade's point `first` to its point `last`. What lay between them stays on offer."""
    old = result.arcade
    arcade = joined(part(old, slice(first + 1)), part(new, slice(1, -1)), part(old, slice(last, None)))
    return with_offers(replace(result, arcade=arcade), [part(old, slice(first, last + 1))])


def with_offers(result: ArteryResult, lines: Sequence[Branch]) -> ArteryResult:
    """With these lines among the pruned branches, but for their gaps and what is kept already."""
    kept = KDTree(np.concatenate([np.empty((0, 3)), *result.curves_lps_mm]))
    offers = [
        as_branch(part(line, slice(max(start - 1, 0), stop + 1)), min(OFFERED, result.threshold / 2))
        for line in lines
        for start, stop in stretches((line.confidence > 0) & (kept.query(line.points_lps_mm)[0] > TOUCH_MM / 2))
        if stop - start > 2
    ]
    return replace(result, branches=(*offers, *result.branches))


def with_curves(scan: Scan, result: ArteryResult, curves_lps_mm: Sequence[np.ndarray]) -> ArteryResult:
    """The result with exactly these curves kept. The rest of its tree stays on offer."""
    points_lps_mm, is_gap, others = chained(curves_lps_mm)
    arcade = drawn(scan, result, points_lps_mm, np.where(is_gap, Sight.GAP, Sight.SEEN))
    branches = [as_branch(drawn(scan, result, line, np.full(len(line), Sight.SEEN)), 1.0) for line in others]
    was_kept = [line for line in result.tree if line.confidence.max() >= DEFAULT_THRESHOLD]
    pruned = [line for line in result.tree[1:] if line not in was_kept]
    edited = replace(result, arcade=arcade, beyond={}, branches=(*branches, *pruned))
    return with_offers(edited.with_threshold(DEFAULT_THRESHOLD, keeps_beyond=False), was_kept)


def nearest(lines: Sequence[Branch], point_lps_mm: np.ndarray) -> tuple[float, int, int]:
    """How far the nearest point of these lines is, on which of them, and its index."""
    apart_mm = [np.linalg.norm(line.points_lps_mm - point_lps_mm, axis=1) for line in lines]
    found = ((float(own.min()), number, int(own.argmin())) for number, own in enumerate(apart_mm))
    return min(found, default=(np.inf, 0, 0))
