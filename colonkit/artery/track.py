"""The whole method, as in figure 2 of the paper."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from colonkit.artery.analysis import ArteryAnalysis
from colonkit.artery.assembly import build_arcade, build_branches
from colonkit.artery.exploration import Exploration
from colonkit.artery.frames import ConfidenceFrame
from colonkit.artery.geometry import to_lps, to_scan_space
from colonkit.artery.growth import BRANCHING_LEVELS
from colonkit.artery.model import ArteryModel
from colonkit.artery.particles import PARTICLES, STEP_MM
from colonkit.artery.prune import offshoots, without_feeders
from colonkit.artery.result import ArteryResult
from colonkit.artery.review import arcade_doubts, input_doubts
from colonkit.artery.route import best_route, link, weak_places_mm
from colonkit.artery.seeding import checked_line, checked_points, checked_seeds
from colonkit.artery.shortcuts import without_shortcuts
from colonkit.artery.tree import Tree
from colonkit.doubts import Doubt
from colonkit.observer import SILENT, Observer
from colonkit.provenance import versions
from colonkit.scan.scan import Scan
from colonkit.scan.seeds import SEED_NAMES


@dataclass(frozen=True, eq=False)
class Tracking:
    """A result with the tree that it was chosen from, which correcting it needs."""

    analysis: ArteryAnalysis
    tree: Tree
    confidence: np.ndarray
    result: ArteryResult
    waypoints_mm: np.ndarray
    input_doubts: tuple[Doubt, ...]
    suspects: np.ndarray
    """Rows of an LPS position on the chosen route, and its suspicion. They count while the arcade passes there."""

    def reviewed(self, result: ArteryResult) -> ArteryResult:
        """With the doubts about the input, and those that its own lines raise."""
        onward = result.beyond.get(SEED_NAMES[2])
        onward_mm = to_scan_space(self.analysis.scan.grid, onward.points_lps_mm) if onward else np.empty((0, 3))
        own = arcade_doubts(result, self.waypoints_mm, onward_mm, self.suspects)
        return replace(result, doubts=(*self.input_doubts, *own))


def track_artery(
    scan: Scan | ArteryAnalysis,
    seeds_lps_mm: Mapping[str, ArrayLike],
    *,
    through_lps_mm: ArrayLike = (),
    avoid_lps_mm: ArrayLike = (),
    colon_lps_mm: ArrayLike | None = None,
    model: ArteryModel | str | os.PathLike[str] | None = None,
    observer: Observer = SILENT,
    random_seed: int = 0,
) -> ArteryResult:
    """Track the marginal artery from the SMA junction through the splenic flexure to the IMA junction.

    `scan` may be an `ArteryAnalysis`, which keeps its cues, and its own model, from one call to the next.
    `seeds_lps_mm` holds the three `SEED_NAMES`. The route passes each point of `through_lps_mm`, given in any order,
    and keeps 5 mm from each of `avoid_lps_mm`. `colon_lps_mm`, the centerline of this scan's segmented colon, takes the
    place of the probability map. The observer gets `GrowthFrame`s and then one `ConfidenceFrame`.

    Raises `RefusedInputError` for a point that is missing or outside the scan, and for an unusable model.
    """
    points = through_lps_mm, avoid_lps_mm, colon_lps_mm
    return track_tree(scan, seeds_lps_mm, *points, model, observer, random_seed).result


def track_tree(
    scan: Scan | ArteryAnalysis,
    seeds_lps_mm: Mapping[str, ArrayLike],
    through_lps_mm: ArrayLike = (),
    avoid_lps_mm: ArrayLike = (),
    colon_lps_mm: ArrayLike | None = None,
    model: ArteryModel | str | os.PathLike[str] | None = None,
    observer: Observer = SILENT,
    random_seed: int = 0,
) -> Tracking:
    """As `track_artery`, keeping the tree."""
    started = time.perf_counter()
    analysis = _analysis_of(scan, model)
    scan, grid = analysis.scan, analysis.scan.grid
    placed_mm = np.r_[checked_seeds(grid, seeds_lps_mm), checked_points(grid, through_lps_mm, "pass through")]
    avoid_mm = checked_points(grid, avoid_lps_mm, "avoid")

    observer.progress("Placing the colon", 0.0)
    colon_mm = None if colon_lps_mm is None else checked_line(grid, colon_lps_mm)
    exploration = Exploration(analysis, placed_mm, avoid_mm, observer, random_seed, colon_mm)
    waypoints_mm = exploration.waypoints_mm
    tree = exploration.from_seeds()
    for is_first_try in (True, False):
        confidence = exploration.confidence(tree)
        links = link(tree, confidence, waypoints_mm, avoid_mm)
        route = best_route(links)
        if not is_first_try or not len(weak_mm := weak_places_mm(links, route)):
            break
        tree = exploration.further(weak_mm)
    route, suspicion = without_shortcuts(links, route)
    suspects = np.c_[to_lps(grid, links.points_mm[route]), suspicion]
    tracked = time.perf_counter()

    observer.progress("Pruning", 0.9)
    observer.frame(ConfidenceFrame(to_lps(grid, tree.points_mm), tree.parents, confidence))
    route = without_feeders(tree, links, route)
    arcade, beside_lps_mm = build_arcade(
        scan, links.points_mm[route], links.confidence[route], exploration.surroundings, avoid_mm
    )
    beyond, branches = build_branches(scan, tree, offshoots(tree, links, route))

    provenance = {
        "versions": versions(),
        "settings": {
            "model_sha256": analysis.model.sha256,
            "random_seed": random_seed,
            "colon": "probability map" if colon_mm is None else "segmentation",
            "blur_mm": round(analysis.blur_mm, 2),
            "particles": PARTICLES,
            "step_mm": STEP_MM,
            "branching_levels": BRANCHING_LEVELS,
        },
        "placed_lps_mm": dict(zip(SEED_NAMES, to_lps(grid, placed_mm[:3]).round(2).tolist(), strict=True)),
        "through_lps_mm": to_lps(grid, placed_mm[3:]).round(2).tolist(),
        "avoid_lps_mm": to_lps(grid, avoid_mm).round(2).tolist(),
        "acquisition": dict(scan.acquisition),
        "seconds": {"track": round(tracked - started, 2), "prune": round(time.perf_counter() - tracked, 2)},
    }
    snapped_lps_mm = dict(zip(SEED_NAMES, to_lps(grid, waypoints_mm[:3]), strict=True))
    result = ArteryResult(arcade, beyond, branches, snapped_lps_mm, beside_lps_mm, (), provenance)
    doubts = tuple(input_doubts(scan, waypoints_mm, exploration.snapped > 0, tree))
    tracking = Tracking(analysis, tree, confidence, result, waypoints_mm, doubts, suspects)
    observer.progress("Pruning", 1.0)
    return replace(tracking, result=tracking.reviewed(result))


def _analysis_of(scan: Scan | ArteryAnalysis, model: ArteryModel | str | os.PathLike[str] | None) -> ArteryAnalysis:
    if isinstance(scan, Scan):
        return ArteryAnalysis(scan, model)
    return scan if model is None or model is scan.model else ArteryAnalysis(scan.scan, model)
