"""Where a point lies among the seeds, the colon and other vessels: what the pruning forest sees (section 9)."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from colonkit.artery.bowel_gas import Abdomen
from colonkit.artery.colon_map import SEED_STATIONS, ColonShape, known_colon, register_colon
from colonkit.artery.cues import CUES, PAPER_CUES
from colonkit.artery.geometry import dot, unit
from colonkit.artery.particles import STEP_MM
from colonkit.artery.tree import TOUCH_MM, Tree

_SEEDS = ("sma", "flexure", "ima")
_FAR_MM = 80.0
_TO_COLON_MM = 15.0
_ONWARD_MM = 120.0
PLACE_FEATURES = (
    *(f"from_{seed}_seed_mm" for seed in _SEEDS),
    *(f"{axis}_of_{seed}_mm" for seed in _SEEDS for axis in ("left", "back", "above")),
    *(f"runs_{axis}" for axis in ("left", "back", "up")),
    "colon_probability",
    "colon_distance_mm",
    "colon_station",
    "runs_with_colon",
    "inward_of_colon_mm",
    "gas_distance_mm",
    "gas_ahead",
    "gas_outward",
    "gas_amount",
    "stool_amount",
    "depth_over_seeds_mm",
    "runs_outward",
    "reach_over_seeds",
)
_AVERAGED_CUES = (*PAPER_CUES, "bare_vesselness", "vesselness_1.8mm")
PRUNING_FEATURES = (
    *PLACE_FEATURES,
    *(f"mean_{cue}" for cue in _AVERAGED_CUES),
    "likelihood",
    "long_mean_likelihood",
    "vesselness_over_seeds",
    "coarse_share",
    "track_length_mm",
    "parallel_vessels_mm",
    "side_branches_mm",
    "onward_mm",
    "second_onward_mm",
    "detour",
)


class Surroundings:
    """The seeds, the registered colon and the bowel's gas, against which places are described."""

    def __init__(
        self, shape: ColonShape, seeds_mm: np.ndarray, abdomen: Abdomen, colon_mm: np.ndarray | None = None
    ) -> None:
        """`colon_mm` is the centerline of a segmented colon."""
        self.seeds_mm, self._abdomen = seeds_mm, abdomen
        self.colon = register_colon(shape, seeds_mm, abdomen) if colon_mm is None else known_colon(colon_mm, seeds_mm)
        self._gas = KDTree(np.r_[abdomen.points_mm(abdomen.gas), np.full((1, 3), 1e4)])
        self._seed_depths_mm = abdomen.at(abdomen.depth_mm, seeds_mm)
        self._seed_reaches_mm = np.linalg.norm(self.from_root_mm(seeds_mm), axis=1)

    def from_root_mm(self, points_mm: np.ndarray) -> np.ndarray:
        """Offsets from about the nearest point of the aorta between the SMA and the IMA, whence feeders radiate."""
        sma, flexure, ima = self.seeds_mm
        offsets_mm = points_mm - ((sma[0] + ima[0] - 60) / 2, (sma[1] + ima[1]) / 2 + 25, 0)
        offsets_mm[:, 2] -= points_mm[:, 2].clip(ima[2] + 60, max(flexure[2] - 70, ima[2] + 60))
        return offsets_mm

    def place_features(self, points_mm: np.ndarray, tangents: np.ndarray) -> np.ndarray:
        """One row of `PLACE_FEATURES` for each point of a vessel that runs along its tangent."""
        abdomen, colon = self._abdomen, self.colon
        from_seeds_mm, from_root_mm = points_mm - self.seeds_mm[:, None], self.from_root_mm(points_mm)
        outward = unit(from_root_mm)
        colon_mm, stations = colon.nearest(points_mm)
        gas_mm, nearest = self._gas.query(points_mm)
        to_gas = unit(self._gas.data[nearest] - points_mm) * (gas_mm < _FAR_MM)[:, None]
        columns = [
            *np.linalg.norm(from_seeds_mm, axis=2),
            *np.concatenate(from_seeds_mm.mT),
            *abs(tangents.T),
            colon.probability(colon_mm, stations),
            colon_mm,
            stations,
            abs(dot(tangents, colon.tangents(stations))),
            dot(colon.at(colon.line_mm, stations) - points_mm, outward),
            np.minimum(gas_mm, _FAR_MM),
            abs(dot(to_gas, tangents)),
            dot(to_gas, outward),
            *(abdomen.at(amount, points_mm + _TO_COLON_MM * outward) for amount in abdomen.amounts),
            abdomen.at(abdomen.depth_mm, points_mm) - np.interp(stations, SEED_STATIONS, self._seed_depths_mm),
            abs(dot(tangents, outward)),
            np.linalg.norm(from_root_mm, axis=1) / (np.interp(stations, SEED_STATIONS, self._seed_reaches_mm) + 1),
        ]
        return np.array(columns, np.float32).T

    def pruning_features(self, tree: Tree) -> np.ndarray:
        """One row of `PRUNING_FEATURES` for each point of the tree."""
        sums = tree.averaged(np.c_[tree.cues[:, [CUES.index(cue) for cue in _AVERAGED_CUES]], tree.likelihood > 0], 6)
        cues = (sums[:, :-1] / (sums[:, -1:] + 1e-3)).T
        columns = [
            *cues,
            tree.averaged(tree.likelihood, 3),
            tree.averaged(tree.likelihood, 40),
            cues[1] / (cues[1, tree.index.query(self.seeds_mm)[1]].mean() + 1),
            cues[-1] / (cues[1] + 1),
            tree.averaged(np.minimum(np.bincount(tree.tracks)[tree.tracks] * STEP_MM, 100), 10),
            *_vessels_round(tree),
            *_thoroughfare(tree, self.seeds_mm),
        ]
        return np.c_[self.place_features(tree.points_mm, tree.tangents), np.array(columns, np.float32).T]


def _vessels_round(tree: Tree) -> np.ndarray:
    """How much tracked vessel within 10 mm runs alongside, as a vein does, and how much across, as vasa recta do."""
    sparse = np.flatnonzero(tree.likelihood > 0.3)[::3]
    apart_mm, near = KDTree(tree.points_mm[sparse]).query(tree.points_mm, 12, distance_upper_bound=10)
    is_parallel = abs(dot(np.r_[tree.tangents[sparse], np.zeros((1, 3))][near], tree.tangents[:, None])) > 0.7
    counts = np.c_[is_parallel.sum(axis=1), (np.isfinite(apart_mm) & ~is_parallel).sum(axis=1)]
    return tree.averaged(3 * STEP_MM * counts, 20).T


def _thoroughfare(tree: Tree, seeds_mm: np.ndarray) -> list[np.ndarray]:
    """Whether a point is on the way to somewhere, going by the clearest vessels and ignoring where they lie.

    From each seed, how far the ways through the point go on: twigs lead nowhere, and the arcade leads on both ways.
    And how much further it is between two seeds by way of the point.
    """
    count = len(tree)
    apart_mm, near = tree.index.query(tree.points_mm, range(2, 18), distance_upper_bound=12)
    a, columns = np.nonzero(np.isfinite(apart_mm))
    b, length_mm = near[a, columns], apart_mm[a, columns]
    costs = length_mm * (1 + 2 * (tree.faintness[a] + tree.faintness[b])) + 10 * np.maximum(length_mm - TOUCH_MM, 0)
    starts = tree.index.query(seeds_mm)[1]
    totals, previous = dijkstra(csr_array((costs + 1e-3, (a, b)), shape=(count, count)), False, starts, True)
    onward_mm = np.empty((len(starts), count))
    for row, (total, before) in enumerate(zip(totals, previous, strict=True)):
        steps_mm = np.linalg.norm(tree.points_mm - tree.points_mm[before.clip(0)], axis=1).tolist()
        farthest_mm, parents = [0.0] * count, before.tolist()
        for point in np.argsort(-total).tolist():
            if (parent := parents[point]) >= 0:
                farthest_mm[parent] = max(farthest_mm[parent], farthest_mm[point] + steps_mm[point])
        onward_mm[row] = np.minimum(farthest_mm, _ONWARD_MM)
        np.maximum.at(onward_mm[row], tree.contacts, onward_mm[row][tree.contacts[:, ::-1]])  # the vein shares in it
    totals = np.minimum(totals, 1e4)
    detours = [(totals[n] + totals[n + 1]) / (totals[n, starts[n + 1]] + 1) for n in (0, 1)]
    detour = np.min([np.where(totals[n : n + 2].max(axis=0) < 1e4, detours[n], 3) for n in (0, 1)], axis=0)
    return [*np.sort(onward_mm, axis=0)[:0:-1], np.minimum(detour, 3)]
