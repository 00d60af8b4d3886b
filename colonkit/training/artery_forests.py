"""Fitting the artery's forests, kernel densities and colon shape."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

from colonkit.artery.colon_map import SEED_STATIONS, STATIONS, ColonShape, scaled_to
from colonkit.artery.cues import CUES, PAPER_CUES
from colonkit.artery.termination import cue_densities
from colonkit.learning.trees import Trees
from colonkit.simulation.angiography.bowel import draw_colon
from colonkit.simulation.angiography.habitus import Habitus
from colonkit.simulation.shape_statistics import KNOTS, shipped_statistics
from colonkit.training.artery_samples import Samples
from colonkit.training.ensembles import from_boosting, from_forest, summed

_ROWS_A_TREE = 40_000
_SHAPES, _MODES = 100, 12


def fit_vessel_forests(cases: Sequence[Samples], seed: int) -> tuple[Trees, Trees, np.ndarray]:
    """The likelihood forest, the termination forest, and the kernel densities that the second one reads."""
    samples = _joined(cases)
    cues = samples.rows[:, : len(CUES)]
    densities = np.array([_density(cue[samples.is_true]) for cue in cues.T[: len(PAPER_CUES)]])
    samples.rows[:, len(CUES) : len(CUES) + len(PAPER_CUES)] = cue_densities(cues, densities)
    # Larger forests, as in the paper, were no better. Boosting a small one quarters its false crests.
    on_cues = samples._replace(rows=cues)
    forest = _forest(on_cues, seed, trees=10, depth=7, leaf=12, features=8)
    likelihood = _boosted(forest, on_cues, seed, trees=50, depth=7)
    return likelihood, _forest(samples, seed + 1, trees=20, depth=10, leaf=15, features=9), densities


def fit_guide_forest(cases: Sequence[Samples], seed: int) -> Trees:
    return _forest(_joined(cases), seed + 3, trees=24, depth=11, leaf=20, features=6)


def fit_pruning_forest(cases: Sequence[Samples], seed: int) -> Trees:
    samples = Samples(*(column[::2] for column in _joined(cases)))  # neighbours on a track say the same
    forest = _forest(samples, seed + 2, trees=10, depth=9, leaf=20, features=10)
    return _boosted(forest, samples, seed + 2, trees=80, depth=9)


def colon_shape(seed: int) -> ColonShape:
    """The colon from the hepatic flexure to the sigmoid, by the statistics of real colons.

    Those were inflated, which lengthens them and deepens their sag, so they are pooled with unprepared simulated ones.
    """
    random, statistics = np.random.default_rng(seed), shipped_statistics()
    _, _, iliac, splenic, hepatic, _ = KNOTS
    lines_mm = []
    for weights in random.standard_normal((_SHAPES, len(statistics.modes_mm))):
        inflated_mm = statistics.mean_mm + np.tensordot(weights, statistics.modes_mm, 1)
        lines_mm.append(_at_stations(inflated_mm, hepatic, splenic, iliac, iliac - 3))
        for _ in range(2):
            colon = draw_colon(random, Habitus.draw(random))
            lines_mm.append(_at_stations(colon.points_mm, colon.hepatic, colon.apex, colon.iliac, colon.iliac + 50))
    anchors_mm = np.mean([line - line.mean(axis=0) for line in lines_mm], axis=0)[list(SEED_STATIONS)]
    aligned_mm = np.array([scaled_to(line, anchors_mm) for line in lines_mm])
    mean_mm = aligned_mm.mean(axis=0)
    _, sizes, modes = np.linalg.svd((aligned_mm - mean_mm).reshape(len(aligned_mm), -1), full_matrices=False)
    return ColonShape(mean_mm, (modes * sizes[:, None] / np.sqrt(len(aligned_mm)))[:_MODES].reshape(-1, STATIONS, 3))


def _at_stations(line_mm: np.ndarray, hepatic: int, splenic: int, iliac: int, last: int) -> np.ndarray:
    """The middle colic artery forks about a third of the way along the transverse colon."""
    places = (hepatic, hepatic + (splenic - hepatic) / 3, splenic, iliac, last)
    at = np.interp(np.arange(STATIONS), (0, *SEED_STATIONS, STATIONS - 1), places)
    return np.column_stack([np.interp(at, np.arange(len(line_mm)), axis) for axis in line_mm.T])


def _forest(samples: Samples, seed: int, *, trees: int, depth: int, leaf: int, features: int) -> Trees:
    forest = RandomForestRegressor(
        trees,
        max_depth=depth,
        min_samples_leaf=leaf,
        max_features=features,
        max_samples=min(_ROWS_A_TREE, len(samples.rows)),
        random_state=seed,
    )
    return from_forest(forest.fit(samples.rows, samples.is_true, samples.weights))


def _boosted(forest: Trees, samples: Samples, seed: int, *, trees: int, depth: int) -> Trees:
    """The forest, and trees that each learn what is still wrong."""
    boosting = HistGradientBoostingRegressor(
        learning_rate=12 / trees,
        max_iter=trees,
        max_depth=depth,
        max_leaf_nodes=80,
        max_features=0.3,
        max_bins=63,
        early_stopping=False,
        random_state=seed,
    )
    errors = samples.is_true - forest.predict(samples.rows)[:, 0]
    return summed(forest, from_boosting(boosting.fit(samples.rows, errors, samples.weights)))


def _density(values: np.ndarray) -> np.ndarray:
    """A Gaussian kernel density as a table of 64 values and their densities."""
    heights, edges = np.histogram(values, 64, tuple(np.percentile(values, (0.1, 99.9))), density=True)
    return np.array([(edges[1:] + edges[:-1]) / 2, gaussian_filter1d(heights, 1.5)])


def _joined(cases: Sequence[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*cases, strict=True)))
