"""Keeping, dropping and lengthening the lines of an artery result."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from colonkit.artery.geometry import to_scan_space
from colonkit.artery.result import ArteryResult, Branch
from colonkit.artery.track import Tracking
from colonkit.artery.tree import TOUCH_MM
from colonkit.colon import groups
from colonkit.correction.artery_lines import as_branch, joined, nearest, part
from colonkit.correction.rerouting import followed
from colonkit.correction.ways import Ways
from colonkit.curves import arc_lengths_mm, stretches

_TIP_MM, _LEAST_ONWARD_MM = 2 * TOUCH_MM, 4.0


def without_branch(result: ArteryResult, line: Branch) -> ArteryResult:
    """With no confidence left in a line beside the arcade, nor in the kept lines that hung from it alone."""
    lines = [other for other in result.tree[1:] if other is line or is_kept(result, other).any()]
    was_held, is_held = _held(result, lines), _held(result, [other for other in lines if other is not line])
    dropped = [line, *(other for other in was_held if other not in is_held)]
    return replace(
        result,
        beyond={name: other for name, other in result.beyond.items() if other not in dropped},
        branches=(*(as_branch(other, 0.0) for other in dropped), *(b for b in result.branches if b not in dropped)),
    )


def with_branch(tracking: Tracking, result: ArteryResult, line: Branch, avoid_lps_mm: np.ndarray) -> ArteryResult:
    """With a line kept, and with it the way from there to what is kept already."""
    grid, added = tracking.analysis.scan.grid, [as_branch(line, 1.0)]
    kept_mm = [to_scan_space(grid, curve) for curve in result.curves_lps_mm]
    if kept_mm:
        line_mm = to_scan_space(grid, line.points_lps_mm)
        apart_mm = KDTree(np.concatenate(kept_mm)).query(line_mm)[0]
        if apart_mm.min() > TOUCH_MM:
            ways = Ways(
                tracking, kept_mm, line_mm[apart_mm.argmin()], to_scan_space(grid, avoid_lps_mm), is_wanted=False
            )
            path, _ = ways.path(ways.click, np.arange(sum(map(len, kept_mm))))
            stem = followed(tracking, result, ways.points_mm[path], None)
            is_new = ~stem.is_gap & (KDTree(line.points_lps_mm).query(stem.points_lps_mm)[0] > TOUCH_MM / 4)
            added += [as_branch(part(stem, slice(*span)), 1.0) for span in stretches(is_new) if np.diff(span) > 1]
    return replace(
        result,
        beyond={name: other for name, other in result.beyond.items() if other is not line},
        branches=(*added, *(other for other in result.branches if other is not line)),
    )


def way_on(
    tracking: Tracking,
    result: ArteryResult,
    number: int,
    end: int,
    to_lps_mm: np.ndarray | None,
    avoid_lps_mm: np.ndarray,
) -> np.ndarray | None:
    """In scan space, from an end (0 or -1) of a kept line: to a place, or as far as the vessel goes."""
    grid = tracking.analysis.scan.grid
    kept_mm = [to_scan_space(grid, curve) for curve in result.curves_lps_mm]
    node, end_mm = sum(map(len, kept_mm[:number])) + end % len(kept_mm[number]), kept_mm[number][end]
    points_mm = np.concatenate(kept_mm)
    is_at_tip = np.linalg.norm(points_mm - end_mm, axis=1) < _TIP_MM  # the way on may leave from any line that passes
    at_mm = end_mm if to_lps_mm is None else to_scan_space(grid, to_lps_mm)
    ways = Ways(
        tracking, kept_mm, at_mm, to_scan_space(grid, avoid_lps_mm), is_wanted=True, tracks_on=to_lps_mm is None
    )
    if to_lps_mm is None:
        path = ways.onward(is_at_tip)
    else:
        path, _ = ways.path(node, np.array([ways.click]), points_mm[~is_at_tip])
    way_mm = np.r_[[end_mm], ways.points_mm[path[1:]]]
    return way_mm if arc_lengths_mm(way_mm)[-1] >= _LEAST_ONWARD_MM else None


def lengthened(tracking: Tracking, result: ArteryResult, end_lps_mm: np.ndarray, way_mm: np.ndarray) -> ArteryResult:
    """The way is joined to the arcade if it starts at one of its ends, and is else a branch."""
    new, arcade = followed(tracking, result, way_mm, way_mm[-1]), result.arcade
    covered = KDTree(new.points_lps_mm)
    beyond = {
        name: line
        for name, line in result.beyond.items()
        if result.keeps_beyond or covered.query(line.points_lps_mm)[0].mean() > 10 * TOUCH_MM
    }
    displaced = [line for line in result.beyond.values() if line not in beyond.values()]
    result = replace(result, beyond=beyond, branches=(*result.branches, *displaced))
    seen = np.flatnonzero(~arcade.is_gap)
    if len(seen) and np.array_equal(end_lps_mm, arcade.points_lps_mm[seen[0]]):
        return replace(result, arcade=joined(part(new, slice(None, 0, -1)), part(arcade, slice(seen[0], None))))
    if len(seen) and np.array_equal(end_lps_mm, arcade.points_lps_mm[seen[-1]]):
        return replace(result, arcade=joined(part(arcade, slice(seen[-1] + 1)), part(new, slice(1, None))))
    return replace(result, branches=(Branch(new.points_lps_mm, new.confidence, new.radius_mm), *result.branches))


def is_kept(result: ArteryResult, line: Branch) -> np.ndarray:
    is_offered = result.keeps_beyond and line in result.beyond.values()
    return (line.confidence >= result.threshold) & (line.confidence > 0) | is_offered


def nearest_of(result: ArteryResult, point_lps_mm: np.ndarray, *, kept: bool) -> tuple[float, Branch, int]:
    """The nearest point of the tree that is kept, or that is not: its distance, its line and its index there."""
    lines = result.tree if kept else result.tree[1:]
    hidden = [
        replace(line, points_lps_mm=np.where((is_kept(result, line) == kept)[:, None], line.points_lps_mm, np.inf))
        for line in lines
    ]
    apart_mm, number, point = nearest(hidden, point_lps_mm)
    return apart_mm, lines[number] if lines else result.arcade, point


def _held(result: ArteryResult, lines: list[Branch]) -> list[Branch]:
    """Those of the lines that touch the arcade, or touch such a line."""
    points = [line.points_lps_mm[is_kept(result, line)] for line in (result.arcade, *lines)]
    owner = np.repeat(np.arange(len(points)), list(map(len, points)))
    pairs = KDTree(np.concatenate(points)).query_pairs(TOUCH_MM, output_type="ndarray")
    group = groups.components(len(points), *owner[pairs.T])
    return [line for line, own in zip(lines, group[1:], strict=True) if own == group[0]]
