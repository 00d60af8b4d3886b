"""From a route over the tree to the lines of a result, in the patient's space."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from colonkit.artery.bridging import Sight, bridge
from colonkit.artery.context import Surroundings
from colonkit.artery.geometry import hu_at, to_lps
from colonkit.artery.measuring import apparent_radii_mm, colon_beside
from colonkit.artery.prune import Offshoots
from colonkit.artery.result import DEFAULT_THRESHOLD, Arcade, Branch
from colonkit.artery.tree import Tree
from colonkit.curves import arc_lengths_mm, stretches, tangents
from colonkit.scan.scan import Scan
from colonkit.scan.seeds import SEED_NAMES

_UNSEEN_MM = 5.0
_LEAST_CONFIDENCE = 1e-3  # no threshold keeps 0, which is for gaps and for what a person dropped


def build_arcade(
    scan: Scan, route_mm: np.ndarray, confidence: np.ndarray, surroundings: Surroundings, avoid_mm: np.ndarray
) -> tuple[Arcade, np.ndarray]:
    """The arcade along the route, and the centre of the colon beside it.

    Its confidence is the forest's, moved into the range above the default threshold.
    """
    if np.ptp(route_mm, axis=0).max() > _UNSEEN_MM:
        line_mm, sight = bridge(scan, route_mm, flexure_mm=surroundings.seeds_mm[1], avoid_mm=list(avoid_mm))
    else:
        line_mm, sight = np.linspace(route_mm[0], route_mm[-1], 3), np.full(3, Sight.GAP)
    own = gaussian_filter1d(confidence[KDTree(route_mm).query(line_mm)[1]], 4.0, mode="nearest")
    arc_mm = arc_lengths_mm(line_mm)
    for start, stop in stretches(sight != Sight.GAP):  # a lone seed or a speck beside a gap is no sight of a vessel
        if arc_mm[stop - 1] - arc_mm[start] < _UNSEEN_MM:
            sight[start:stop] = Sight.GAP
    colon_mm = colon_beside(scan, line_mm, surroundings)
    return measured_line(scan, line_mm, sight, own, colon_mm), to_lps(scan.grid, colon_mm)


def measured_line(
    scan: Scan, line_mm: np.ndarray, sight: np.ndarray, confidence: np.ndarray, colon_mm: np.ndarray
) -> Arcade:
    is_gap = sight == Sight.GAP
    radius_mm = apparent_radii_mm(scan, line_mm, tangents(line_mm))
    return Arcade(
        points_lps_mm=to_lps(scan.grid, line_mm),
        confidence=(DEFAULT_THRESHOLD + (1 - DEFAULT_THRESHOLD) * confidence) * ~is_gap,
        radius_mm=gaussian_filter1d(radius_mm, 3.0, mode="nearest") * ~is_gap,
        hu=hu_at(scan, line_mm),
        colon_distance_mm=KDTree(colon_mm).query(line_mm)[0],
        is_bridged=sight == Sight.BRIDGED,
        is_gap=is_gap,
    )


def build_branches(scan: Scan, tree: Tree, rest: Offshoots) -> tuple[dict[str, Branch], tuple[Branch, ...]]:
    """The arcade beyond the end seeds, and all other tracks. Their confidence lies below the default threshold."""
    points_lps_mm = to_lps(scan.grid, tree.points_mm)
    radius_mm = tree.averaged(apparent_radii_mm(scan, tree.points_mm, tree.tangents), 2)
    confidence = np.maximum(0.99 * DEFAULT_THRESHOLD * rest.confidence, _LEAST_CONFIDENCE)

    def branch(points: np.ndarray) -> Branch:
        return Branch(points_lps_mm[points], confidence[points], radius_mm[points])

    beyond = {name: branch(points) for name, points in zip(SEED_NAMES[::2], rest.beyond, strict=True) if len(points)}
    return beyond, tuple(map(branch, rest.chains))
