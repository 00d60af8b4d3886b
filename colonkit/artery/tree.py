"""The tracked points as a graph, in which tracks that meet are joined."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from colonkit.artery.cues import CUES, strength_hu
from colonkit.artery.geometry import unit
from colonkit.artery.growth import SUPPORTED, Growth

TOUCH_MM = 2.8  # tracks this close have met, or are an artery and its vein
_CLEAR_VESSELNESS_HU = 25.0  # about the median along a real marginal artery
# An artery of some 5 mm or more. A fork of the arcade may be as bright, but its rays soon end in fat.
_TRUNK_CUES = {"intensity": 200.0, "vesselness_1.8mm": 50.0, "ray_length_mm": 100.0}
_NEAR_TRUNK_CONTACTS = 6  # about 14 mm


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each pair of indices once, in order, the lower first. Sorting is many times as fast as `np.unique`'s hashing."""
    a, b = pairs.T
    keys = np.sort(np.minimum(a, b) << 32 | np.maximum(a, b))
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], 1 << 32))


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays have one row for each tracked point."""

    points_mm: np.ndarray
    parents: np.ndarray
    tracks: np.ndarray
    likelihood: np.ndarray
    cues: np.ndarray
    field: np.ndarray
    """The Hessian's direction."""

    @classmethod
    def of(cls, growth: Growth) -> Self:
        """The tracks, less the steps that they coasted after their last sight of a vessel."""
        points, vessels = growth.points, growth.vessels
        is_kept = (points["support"] >= SUPPORTED) | (points["parent"] < 0)
        while (needed := points["parent"][is_kept & (points["parent"] >= 0) & ~is_kept[points["parent"]]]).size:
            is_kept[needed] = True
        points, renumbered = points[is_kept], np.r_[is_kept.cumsum() - 1, -1]
        at = points["candidate"]
        return cls(
            points["mm"],
            renumbered[points["parent"]],
            renumbered[points["track"]],
            vessels.likelihood[at],
            vessels.cues[at],
            vessels.tangents[at],
        )

    def __len__(self) -> int:
        return len(self.points_mm)

    @cached_property
    def index(self) -> KDTree:
        return KDTree(self.points_mm)

    @cached_property
    def steps(self) -> np.ndarray:
        """Pairs of points that follow each other on a track."""
        children = np.flatnonzero(self.parents >= 0)
        return np.column_stack([self.parents[children], children])

    @cached_property
    def contacts(self) -> np.ndarray:
        """Pairs of points that follow or touch each other, the lower index first."""
        return distinct_pairs(np.r_[self.steps, self.index.query_pairs(TOUCH_MM, output_type="ndarray")])

    @cached_property
    def tangents(self) -> np.ndarray:
        """The course of the track over about 10 mm, pointing either way."""
        moves = unit(self.points_mm[self.steps[:, 1]] - self.points_mm[self.steps[:, 0]])
        scatter = 0.1 * self.field[:, :, None] * self.field[:, None]
        scatter[self.steps[:, 1]] += moves[:, :, None] * moves[:, None]
        return np.linalg.eigh(self.averaged(scatter.reshape(-1, 9), 4).reshape(-1, 3, 3))[1][..., -1]

    @cached_property
    def strength_hu(self) -> np.ndarray:
        return self.averaged(strength_hu(self.cues), 4)

    @cached_property
    def faintness(self) -> np.ndarray:
        """0 on a clear vessel, and towards 1 on a twig or where a track coasted."""
        return np.maximum(1 - self.strength_hu / _CLEAR_VESSELNESS_HU, 0)

    @cached_property
    def is_trunk(self) -> np.ndarray:
        """On an artery far wider and brighter than a marginal one."""
        return np.logical_and.reduce([self.cues[:, CUES.index(cue)] > least for cue, least in _TRUNK_CUES.items()])

    @cached_property
    def is_near_trunk(self) -> np.ndarray:
        """Close to one along the vessels. Mere closeness would not do: in the lean, the arcade may brush the SMA."""
        return self.averaged(self.is_trunk, _NEAR_TRUNK_CONTACTS) > 0

    def averaged(self, values: np.ndarray, rounds: int) -> np.ndarray:
        """Values spread along the vessels, by about 2 mm times the square root of `rounds`."""
        for _ in range(rounds):
            values = self._mean_of_contacts @ values
        return values

    @cached_property
    def _mean_of_contacts(self) -> csr_array:
        a, b = np.r_[self.contacts, self.contacts[:, ::-1], np.arange(len(self)).repeat(2).reshape(-1, 2)].T
        return csr_array((1 / np.bincount(a)[a], (a, b)), shape=(len(self),) * 2)
