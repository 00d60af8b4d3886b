"""The doubts that a result carries."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial import KDTree

from colonkit.artery.cues import CUES
from colonkit.artery.geometry import to_lps
from colonkit.artery.result import DEFAULT_THRESHOLD, Arcade, ArteryResult
from colonkit.artery.seeding import SNAP_MM
from colonkit.artery.shortcuts import flaws_of
from colonkit.artery.tree import TOUCH_MM, Tree
from colonkit.curves import points_at
from colonkit.doubts import Doubt
from colonkit.scan.scan import Scan
from colonkit.scan.seeds import SEED_NAMES

FINDINGS = frozenset({"gap", "bridged", "arcade_continues"})
"""These describe the vessel, and are common in results that are right. Every other code is a doubt of the result."""
_THICKEST_MM = 1.5  # the vessel is 2 mm wide; the paper's slices are 1 mm, and the model learned on up to 1.25 mm
_LEAST_CONTRAST_HU = 110  # unenhanced blood is about 45 HU, and portal-phase vessels 130 to 200
_LEAST_SURE_POINTS = 4  # tracked round a seed. A speck of noise, to which a seed may snap, gives fewer
_ON_TRUNK_MM, _ON_TRUNK_SHARE = 2.0, 1 / 3  # of the points so near a seed. One alone may be a bright fork
_OFF_ARCADE_MM = 8.0
_LONG_BRIDGE_MM = 10.0
_DESCENDS_ON_MM = 60.0
_MOST_FLAWS_PER_MM = 0.011  # about as low as it can be while under a fifth of good results carry a doubt
_WORST_POINTS = 30


def input_doubts(scan: Scan, waypoints_mm: np.ndarray, is_on_vessel: np.ndarray, tree: Tree) -> Iterator[Doubt]:
    """Doubts about the scan and the seeds."""
    yield from scan.doubts
    thickness_mm = max(scan.grid.spacing_kji_mm.max(), scan.acquisition.get("slice_thickness_mm") or 0)
    if thickness_mm > _THICKEST_MM:
        yield Doubt(
            "thick_slices",
            f"The slices are {thickness_mm:.3g} mm thick, which blurs a 2 mm vessel. Use a series of 1.25 mm or less.",
        )
    brightest_hu = np.percentile(tree.cues[:, CUES.index("centre_hu")], 99) if len(tree) else 0
    if brightest_hu < _LEAST_CONTRAST_HU:
        yield Doubt(
            "poor_contrast", f"The brightest vessels found reach only {brightest_hu:.0f} HU. Is this an enhanced scan?"
        )

    subjects = [f"The seed '{name}'" for name in SEED_NAMES]
    subjects += [f"Point {number} to pass through" for number in range(1, len(waypoints_mm) - 2)]
    sure = KDTree(tree.points_mm[tree.likelihood > 0.5])
    leads_on = sure.query_ball_point(waypoints_mm, SNAP_MM, return_length=True) >= _LEAST_SURE_POINTS
    for subject, point_mm, is_on in zip(subjects, waypoints_mm, is_on_vessel & leads_on, strict=True):
        if not is_on:
            message = f"{subject} has no small vessel within {SNAP_MM:.0f} mm. Move it onto the marginal artery."
            yield Doubt("seed_off_vessel", message, tuple(to_lps(scan.grid, point_mm)))
    is_near = np.linalg.norm(tree.points_mm - waypoints_mm[:3, None], axis=2) < _ON_TRUNK_MM
    for seed in np.flatnonzero((is_near & tree.is_trunk).sum(axis=1) > _ON_TRUNK_SHARE * is_near.sum(axis=1)):
        message = f"{subjects[seed]} is on a large artery. It belongs on the arcade beside the colon."
        yield Doubt("seed_on_trunk", message, tuple(to_lps(scan.grid, waypoints_mm[seed])))
    if swap := _likely_swap(waypoints_mm[:3]):
        yield Doubt("seeds_swapped", swap)


def _likely_swap(seeds_mm: np.ndarray) -> str:
    """The flexure lies left of the SMA junction and well above the IMA junction, which is low and to the left."""

    def misfit_mm(order: list[int]) -> float:
        sma, flexure, ima = seeds_mm[order]
        shortfalls_mm = (sma[0] + 20 - flexure[0], ima[2] + 50 - flexure[2], ima[2] - ima[0] - (sma[2] - sma[0]))
        return float(np.maximum(shortfalls_mm, 0).sum())

    if misfit_mm([0, 1, 2]) < 10:
        return ""
    swaps = {(0, 1): [1, 0, 2], (1, 2): [0, 2, 1], (0, 2): [2, 1, 0]}
    a, b = min(swaps, key=lambda pair: misfit_mm(swaps[pair]))
    if misfit_mm(swaps[a, b]) < 10:
        return f"The seeds '{SEED_NAMES[a]}' and '{SEED_NAMES[b]}' look swapped."
    return "The seeds look out of order: '{1}' should be left of '{0}' and above '{2}'.".format(*SEED_NAMES)


def arcade_doubts(
    result: ArteryResult, seeds_mm: np.ndarray, onward_mm: np.ndarray, suspects: np.ndarray
) -> Iterator[Doubt]:
    """Doubts about what was found. `onward_mm` is the arcade past the IMA junction; both are in scan space."""
    arcade = result.arcade
    if not result.kept:
        yield Doubt("no_artery", "No marginal artery was found between the seeds.")
        return
    seen = KDTree(arcade.points_lps_mm[~arcade.is_gap])
    for name, seed_lps_mm in result.seeds_lps_mm.items():
        if (apart_mm := seen.query(seed_lps_mm)[0]) > _OFF_ARCADE_MM:
            message = (
                f"The seed '{name}' is {apart_mm:.0f} mm from the arcade that was kept. Is it on a feeder or a trunk?"
            )
            yield Doubt("seed_off_arcade", message, tuple(seed_lps_mm))

    def middle(range_mm: tuple[float, float]) -> tuple[float, ...]:
        return tuple(points_at(arcade.points_lps_mm, np.mean(range_mm)))

    for gap in result.gaps_mm:
        message = f"The vessel is not seen for {gap[1] - gap[0]:.0f} mm. It may be absent there, or too faint for CT."
        yield Doubt("gap", message, middle(gap))
    for span in result.bridged_mm:
        if span[1] - span[0] >= _LONG_BRIDGE_MM:
            message = f"For {span[1] - span[0]:.0f} mm the vessel is faint or hidden, and its course is inferred."
            yield Doubt("bridged", message, middle(span))
    usual_mm = max(_DESCENDS_ON_MM, (seeds_mm[1, 2] - seeds_mm[2, 2]) / 2)  # the sigmoid's arcade descends too
    if len(onward_mm) and (descent_mm := seeds_mm[2, 2] - onward_mm[:, 2].min()) > usual_mm:
        message = (
            f"The arcade descends {descent_mm:.0f} mm past the seed '{SEED_NAMES[2]}'. Is that the left colic junction?"
        )
        yield Doubt("arcade_continues", message, tuple(result.seeds_lps_mm[SEED_NAMES[2]]))
    if (flaws := arcade_flaws(arcade, suspects)).sum() > _MOST_FLAWS_PER_MM * arcade.arc_mm[-1]:
        message = (
            "The route is weak or broken, or another fits as well, so it may have left the arcade. "
            "Check it, or add a point to pass through."
        )
        worst = uniform_filter1d(flaws, _WORST_POINTS).argmax()
        yield Doubt("low_confidence", message, tuple(arcade.points_lps_mm[worst]))


def arcade_flaws(arcade: Arcade, suspects: np.ndarray) -> np.ndarray:
    """What speaks against each of its points. `suspects` are as in `Tracking`."""
    forest_confidence = (arcade.confidence - DEFAULT_THRESHOLD) / (1 - DEFAULT_THRESHOLD)
    is_unseen, steps_mm = arcade.is_gap | arcade.is_bridged, np.diff(arcade.arc_mm, prepend=0)
    is_jump = np.diff(is_unseen * 1, prepend=0) > 0
    apart_mm, nearest = KDTree(arcade.points_lps_mm).query(suspects[:, :3])
    suspicion = np.bincount(nearest, suspects[:, 3] * (apart_mm < TOUCH_MM), len(steps_mm))
    return flaws_of(steps_mm * ~is_unseen, forest_confidence, steps_mm * is_unseen, is_jump) + suspicion
