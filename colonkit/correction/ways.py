"""The ways that the vessels round a click offer. Positions are in the tracker's scan space."""

from dataclasses import fields
from itertools import islice

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from colonkit.artery.analysis import ArteryAnalysis
from colonkit.artery.growth import BRANCHING_LEVELS, Growth
from colonkit.artery.route import AVOID_MM, link, path_to
from colonkit.artery.seeding import snap
from colonkit.artery.track import Tracking
from colonkit.artery.tree import TOUCH_MM, Tree
from colonkit.artery.vessel_map import VesselMap

_NEAR_MM, _PLAUSIBLE = 45.0, 0.03  # farther from the click, only plausible tracks take part
_LOCAL_MM, _LOCAL_STEPS, _LOCAL_LEVELS = 40.0, 45, 2
_LEASH_MM = 10.0
_LOCAL_CONFIDENCE = 0.3  # times the likelihood, for a track that the pruning forest has not seen
_UNTRACKED_CONFIDENCE = 0.05
_CLICKED_CONFIDENCE, _CLICKED_MM = 0.9, 30.0
_BARRED_COST = 10.0  # for each millimetre, which is dearer than crossing where nothing was tracked
_ONWARD_CONFIDENCE = 0.12


class Ways:
    """The tracked vessels, the lines that are kept and the click, linked as for choosing the arcade.

    The first nodes are the points of `lines_mm`, in their order. The last is the click.
    """

    def __init__(
        self,
        tracking: Tracking,
        lines_mm: list[np.ndarray],
        at_mm: np.ndarray,
        avoid_mm: np.ndarray,
        *,
        is_wanted: bool,
        tracks_on: bool = False,
    ) -> None:
        """A click that `is_wanted` is snapped to a vessel, which is tracked if need be, and trusted for a stretch."""
        tree, confidence = tracking.tree, tracking.confidence
        own = _as_tree(lines_mm, tree)
        _, near = tree.index.query(own.points_mm, distance_upper_bound=TOUCH_MM)
        parts = [(own, np.maximum(np.r_[confidence, 0][near], _UNTRACKED_CONFIDENCE))]
        is_offered = (confidence > _PLAUSIBLE) | (np.linalg.norm(tree.points_mm - at_mm, axis=1) < _NEAR_MM)
        parts.append((_subtree(tree, is_offered), confidence[is_offered]))
        if is_wanted:
            vessels = VesselMap(tracking.analysis.candidates, avoid_mm, AVOID_MM)
            start = snap(vessels, at_mm[None])
            if np.linalg.norm(vessels.points_mm[start[0]] - at_mm) <= TOUCH_MM:  # farther off lies another vessel
                at_mm = vessels.points_mm[start[0]]
                if tracks_on or tree.index.query(at_mm)[0] > TOUCH_MM / 2:
                    local = _track_round(tracking.analysis, vessels, start)
                    parts.append((local, _LOCAL_CONFIDENCE * local.likelihood))
        trees, confidences = zip(*parts, strict=True)
        tree, confidence = _merged(trees), np.concatenate(confidences)
        if is_wanted:
            confidence = np.maximum(confidence, _CLICKED_CONFIDENCE * _closeness(tree, at_mm))
        links = link(tree, confidence, at_mm[None], avoid_mm)
        self.points_mm, self.confidence, self.click = links.points_mm, links.confidence, len(tree)
        self._edges, self._index = links.costs.tocoo(), KDTree(links.points_mm)

    def path(self, start: int, ends: np.ndarray, barred_mm: np.ndarray | None = None) -> tuple[np.ndarray, float]:
        """The cheapest nodes from a node to any of the ends, and their cost. It shuns the barred places."""
        costs, previous = dijkstra(self._costs(barred_mm), directed=False, indices=start, return_predecessors=True)
        end = ends[costs[ends].argmin()]
        return path_to(previous, end), float(costs[end])

    def onward(self, is_at_tip: np.ndarray) -> np.ndarray:
        """The best way on from those of the kept lines' nodes that are at the tip; only a start, if there is none."""
        kept, tip = np.arange(len(is_at_tip)), np.flatnonzero(is_at_tip)
        costs, previous, sources = dijkstra(self._costs(None), False, kept, True, min_only=True)
        steps_mm = np.linalg.norm(self.points_mm - self.points_mm[np.maximum(previous, 0)], axis=1) * (previous >= 0)
        gains = (self.confidence - _ONWARD_CONFIDENCE) * np.minimum(steps_mm, TOUCH_MM)
        gained, before = (gains - np.maximum(steps_mm - TOUCH_MM, 0) / 2).tolist(), previous.tolist()
        for node in np.argsort(costs).tolist():
            if before[node] >= 0:
                gained[node] += gained[before[node]]
        return path_to(previous, int(np.where(np.isin(sources, tip), gained, -np.inf).argmax()))

    def _costs(self, barred_mm: np.ndarray | None) -> csr_array:
        edges, costs = self._edges, self._edges.data
        if barred_mm is not None and len(barred_mm):
            is_barred = KDTree(barred_mm).query(self.points_mm, distance_upper_bound=TOUCH_MM)[0] <= TOUCH_MM
            length_mm = np.linalg.norm(self.points_mm[edges.row] - self.points_mm[edges.col], axis=1)
            costs = costs + _BARRED_COST * (length_mm + 1) * (is_barred[edges.row] | is_barred[edges.col])
        return csr_array((costs, edges.coords), edges.shape)


def _track_round(analysis: ArteryAnalysis, vessels: VesselMap, start: np.ndarray) -> Tree:
    centre_mm = vessels.points_mm[start[0]]

    def straying(points_mm: np.ndarray, _headings: np.ndarray) -> np.ndarray:
        return np.linalg.norm(points_mm - centre_mm, axis=1) > _LOCAL_MM

    growth = Growth(vessels, analysis.persistence, straying, np.random.default_rng(0))
    for _ in islice(growth.grow(start, BRANCHING_LEVELS - _LOCAL_LEVELS, _LEASH_MM), _LOCAL_STEPS):
        pass
    return Tree.of(growth)


def _closeness(tree: Tree, at_mm: np.ndarray) -> np.ndarray:
    """From 1 at the click, falling along the vessels that run its way."""
    apart_mm, start = tree.index.query(at_mm)
    if apart_mm > TOUCH_MM:
        return np.zeros(len(tree))
    a, b = tree.contacts.T
    turn = 1 - abs((tree.tangents[a] * tree.tangents[b]).sum(axis=1))
    effort_mm = np.linalg.norm(tree.points_mm[a] - tree.points_mm[b], axis=1) + 30 * turn + 1e-3
    along_mm = dijkstra(csr_array((effort_mm, (a, b)), (len(tree),) * 2), False, start, limit=4 * _CLICKED_MM)
    return np.exp(-0.5 * (along_mm / _CLICKED_MM) ** 2)


def _as_tree(lines_mm: list[np.ndarray], like: Tree) -> Tree:
    points_mm = np.concatenate(lines_mm)
    parents = np.arange(len(points_mm)) - 1
    parents[np.cumsum([0, *map(len, lines_mm[:-1])])] = -1
    cues = np.zeros((len(points_mm), like.cues.shape[1]), like.cues.dtype)
    return Tree(points_mm, parents, parents * 0, np.ones(len(points_mm)), cues, np.zeros_like(points_mm))


def _subtree(tree: Tree, is_in: np.ndarray) -> Tree:
    arrays = {field.name: getattr(tree, field.name)[is_in] for field in fields(tree)}
    return Tree(**arrays | {"parents": np.r_[np.where(is_in, is_in.cumsum() - 1, -1), -1][arrays["parents"]]})


def _merged(trees: tuple[Tree, ...]) -> Tree:
    arrays = {field.name: np.concatenate([getattr(tree, field.name) for tree in trees]) for field in fields(Tree)}
    offsets = np.repeat(np.cumsum([0, *map(len, trees[:-1])]), list(map(len, trees)))
    return Tree(**arrays | {"parents": np.where(arrays["parents"] >= 0, arrays["parents"] + offsets, -1)})
