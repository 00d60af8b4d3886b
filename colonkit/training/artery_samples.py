"""Labelled rows of features for the artery's forests, from one case."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from colonkit.artery.analysis import ArteryAnalysis
from colonkit.artery.bowel_gas import Abdomen, survey_abdomen
from colonkit.artery.colon_map import ColonShape
from colonkit.artery.context import Surroundings
from colonkit.artery.cues import CUES, PAPER_CUES, measure_cues, strength_hu
from colonkit.artery.exploration import Exploration
from colonkit.artery.geometry import dot, to_scan_space, unit
from colonkit.artery.noise import blur_for_noise_mm
from colonkit.artery.ridges import BLOCK_MM, find_crests
from colonkit.artery.termination import termination_features
from colonkit.artery.tree import Tree
from colonkit.curves import resample
from colonkit.evaluation.artery import every_millimetre
from colonkit.scan.seeds import SEED_NAMES
from colonkit.simulation.angiography.patient import Angiogram

_BLOCKS_ON_ARCADE, _BLOCKS_NEARBY = 24, 14
_ROWS_OF_EACH_KIND = 1500
_ON_AXIS_MM, _OFF_VESSEL_MM = 1.2, 2.5
_ON_ARCADE_MM, _OFF_ARCADE_MM = 3.5, 5.5  # the companion vein counts as the artery (section 10.2)
_VARIANTS = 4
_PLACES = 400
NO_DENSITIES = np.zeros((len(PAPER_CUES), 2, 1))


class Samples(NamedTuple):
    rows: np.ndarray
    is_true: np.ndarray
    weights: np.ndarray


def vessel_samples(case: Angiogram, random: np.random.Generator) -> Samples:
    """Crest points on and off vessels, as rows of `TERMINATION_FEATURES`, which begin with the cues.

    The columns of kernel densities are left empty, since the densities are learned from these rows.
    """
    grid = case.scan.grid
    arcade_mm = to_scan_space(grid, every_millimetre(case.marginal_lps_mm))
    on_arcade = random.permutation(np.unique(arcade_mm // BLOCK_MM, axis=0))[:_BLOCKS_ON_ARCADE]
    nearby = (random.choice(arcade_mm, _BLOCKS_NEARBY) + random.normal(0, 25, (_BLOCKS_NEARBY, 3))) // BLOCK_MM
    blocks, blur_mm = np.unique(np.r_[on_arcade, nearby], axis=0), blur_for_noise_mm(case.scan)
    crests = [find_crests(case.scan, block * BLOCK_MM, blur_mm) for block in blocks]
    points_mm, tangents = (np.concatenate([getattr(c, name) for c in crests]) for name in ("points_mm", "tangents"))
    cues = np.concatenate([measure_cues(block) for block in crests])

    lines = [*case.marginal_lps_mm, *case.uncertain_lps_mm, *case.other_vessels_lps_mm.values()]
    lines_mm = [resample(to_scan_space(grid, line), 0.5) for line in lines]
    apart_mm, nearest = KDTree(np.concatenate(lines_mm)).query(points_mm)
    courses = np.concatenate([unit(np.gradient(line, axis=0)) for line in lines_mm])[nearest]
    is_on = (apart_mm < _ON_AXIS_MM) & (abs(dot(tangents, courses)) > 0.7)
    is_off = apart_mm > _OFF_VESSEL_MM
    if case.kind != "simulated":
        is_off &= ~_may_be_unlabelled_vessel(cues)
    is_arcade = is_on & (KDTree(arcade_mm).query(points_mm)[0] < _ON_ARCADE_MM)
    is_bright = strength_hu(cues) > 8  # the few false crests that could mislead
    kinds = (is_arcade, is_on & ~is_arcade, is_off & is_bright, is_off & ~is_bright)
    chosen = [random.permutation(np.flatnonzero(kind))[:_ROWS_OF_EACH_KIND] for kind in kinds]
    # Each kind keeps its true weight, but the arcade counts double.
    weights = [
        np.full(len(rows), worth * kind.sum() / max(len(rows), 1))
        for rows, kind, worth in zip(chosen, kinds, (2, 1, 1, 1), strict=True)
    ]
    at = np.concatenate(chosen)
    rows = termination_features(case.scan, points_mm[at], cues[at], NO_DENSITIES)
    return Samples(rows.astype(np.float32), is_on[at], np.concatenate(weights))


def _may_be_unlabelled_vessel(cues: np.ndarray) -> np.ndarray:
    """Real scans are full of small vessels that nobody traced: whatever runs on in line, brighter than all round it."""
    ring, ahead = (cues[:, CUES.index(name)] for name in ("ring_2.0mm_over_third_brightest", "axis_near_contrast"))
    return (ring > 25) & (ahead > 15)


def seeds_of(case: Angiogram) -> np.ndarray:
    return to_scan_space(case.scan.grid, np.array([case.seeds_lps_mm[name] for name in SEED_NAMES]))


def guide_samples(case: Angiogram, shape: ColonShape, random: np.random.Generator) -> Samples:
    """Places and directions on the arcade, on other vessels, and at random round it. No tracking is needed."""
    grid, abdomen = case.scan.grid, survey_abdomen(case.scan)
    arcade = [to_scan_space(grid, line) for line in _arcade_lines(case)]
    others = [to_scan_space(grid, line) for line in case.other_vessels_lps_mm.values()]
    on, off = _places(arcade), _places([*arcade, *others])
    scattered = np.c_[on[:, :3] + random.normal(0, 30, (len(on), 3)), unit(random.standard_normal((len(on), 3)))]
    off, scattered = (p[KDTree(on[:, :3]).query(p[:, :3])[0] > _OFF_ARCADE_MM] for p in (off, scattered))
    parts = []
    for surroundings in _variants(case, shape, abdomen, random):
        false = random.choice(np.r_[off, scattered.repeat(len(off) // len(scattered) // 2 + 1, axis=0)], 3 * _PLACES)
        places = np.r_[random.choice(on, _PLACES), false]
        headings = unit(places[:, 3:] + random.normal(0, 0.15, (len(places), 3)))
        rows = surroundings.place_features(places[:, :3], headings)
        parts.append((rows, np.arange(len(rows)) < _PLACES, np.ones(len(rows))))
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def tracked_tree(case: Angiogram, analysis: ArteryAnalysis) -> Tree:
    """What the tracker finds on its long leash, when it is also sent to any of the arcade that it missed."""
    exploration = Exploration(analysis, seeds_of(case), np.empty((0, 3)))
    arcade_mm = to_scan_space(case.scan.grid, every_millimetre(case.marginal_lps_mm))[::10]
    return exploration.further(arcade_mm[exploration.from_seeds().index.query(arcade_mm)[0] > _OFF_ARCADE_MM])


def pruning_samples(case: Angiogram, analysis: ArteryAnalysis, tree: Tree, random: np.random.Generator) -> Samples:
    """Tracked points on and off the arcade."""
    arcade_mm, unsure_mm = (
        KDTree(to_scan_space(case.scan.grid, every_millimetre(lines))).query(tree.points_mm)[0]
        for lines in (_arcade_lines(case), case.uncertain_lps_mm)
    )
    is_true, is_false = arcade_mm < _ON_ARCADE_MM, np.minimum(arcade_mm, unsure_mm) > _OFF_ARCADE_MM
    parts = []
    for surroundings in _variants(case, analysis.model.colon_shape, analysis.abdomen, random):
        at = np.flatnonzero(random.random(len(tree)) < 0.3 * is_true + 0.2 * is_false)
        rows = surroundings.pruning_features(tree)
        parts.append((rows[at], is_true[at], np.ones(len(at))))
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def _arcade_lines(case: Angiogram) -> list[np.ndarray]:
    """A simulated case's uncertain lines are the arcade itself, beyond the seeds."""
    return case.marginal_lps_mm + (case.uncertain_lps_mm if case.kind == "simulated" else [])


def _places(lines_mm: list[np.ndarray]) -> np.ndarray:
    """Rows of a position and a direction, every millimetre along the lines."""
    even_mm = [resample(line, 1.0) for line in lines_mm]
    return np.concatenate([np.c_[line, unit(np.gradient(line, axis=0))] for line in even_mm])


def _variants(
    case: Angiogram, shape: ColonShape, abdomen: Abdomen, random: np.random.Generator
) -> Iterator[Surroundings]:
    """The case as it is; then with seeds slid along the arcade or placed off it, and with gas that misleads.

    Without the misleading gas the forests come to trust the colon map more than real scans deserve.
    """
    true_mm = seeds_of(case)
    yield Surroundings(shape, true_mm, abdomen)
    arcade_mm = to_scan_space(case.scan.grid, every_millimetre(case.marginal_lps_mm))
    for _ in range(_VARIANTS - 1):
        at = KDTree(arcade_mm).query(true_mm)[1] + random.normal(0, (20, 20, 40)).astype(int)
        seeds_mm = arcade_mm[at.clip(0, len(arcade_mm) - 1)]
        if random.random() < 0.3:
            seeds_mm[random.integers(3)] += random.normal(0, 25, 3)
        shift = random.integers(-5, 6, 3) * (random.random() < 0.5)
        gas, stool = (np.roll(share, shift, (0, 1, 2)) for share in (abdomen.gas, abdomen.stool))
        yield Surroundings(shape, seeds_mm, replace(abdomen, gas=gas, stool=stool))
