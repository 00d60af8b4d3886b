"""Choosing the arcade: the most confident route over the whole tree from seed to seed."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from colonkit.artery.geometry import dot, unit
from colonkit.artery.tree import TOUCH_MM, Tree, distinct_pairs
from colonkit.curves import arc_lengths_mm, resample, stretches

AVOID_MM = 5.0
# Costs are for each millimetre. A tracked one costs the negative logarithm of its confidence, so from 0.1 to 2.9.
_LEAST_COST, _LEAST_CONFIDENCE = 0.1, 0.06
_MOST_COST, _UNSEEN_COST = 3.6, 4.0  # crossing where nothing was tracked is worse than any vessel
_TRUNK_COST = 2.0  # the arcade lies centimetres from the SMA and the IMA; a way down one feeder and up another does not
_JUMPS = ((1, 24, 12.0), (6, 24, 45.0))  # from every nth point, to so many others, within so many mm
_LEAP_POINTS = 250
_WAYPOINT_CONFIDENCE = 0.2
_WEAK_CONFIDENCE, _WEAK_JUMP_MM, _WEAK_STEP_MM = 0.2, 10.0, 10.0
_WEAK_POINTS = 9
_SPUR_MM, _LONGEST_SPUR_MM, _SPUR_CONFIDENCE = 10.0, 60.0, 0.3


@dataclass(frozen=True, eq=False)
class Links:
    """The ways between the points of a tree, and the waypoints that are appended to them."""

    points_mm: np.ndarray
    confidence: np.ndarray
    tracks: np.ndarray
    tangents: np.ndarray
    is_near_trunk: np.ndarray
    excess: np.ndarray
    """The logarithm of how much stronger the vessel is than at the seeds, where the arcade is at its widest; or 0."""
    costs: csr_array
    waypoints: np.ndarray


def link(tree: Tree, confidence: np.ndarray, waypoints_mm: np.ndarray, avoid_mm: np.ndarray) -> Links:
    """Join the tracks where they touch and, at a price, across what lies between them. There is always a way."""
    points_mm, count = np.r_[tree.points_mm, waypoints_mm], len(tree) + len(waypoints_mm)
    waypoints = np.arange(len(tree), count)
    tangents = np.r_[tree.tangents, np.zeros_like(waypoints_mm)]
    with_waypoints = np.r_[confidence, np.full(len(waypoints), _WAYPOINT_CONFIDENCE)]
    cost = _LEAST_COST - np.log(with_waypoints.clip(_LEAST_CONFIDENCE, 1))
    cost[: len(tree)] += _TRUNK_COST * tree.is_near_trunk
    cost = np.minimum(cost, _MOST_COST)

    pairs = [tree.contacts, np.column_stack([waypoints.repeat(count), np.tile(np.arange(count), len(waypoints))])]
    for stride, neighbours, reach_mm in _JUMPS:
        ends = np.flatnonzero(confidence > 0.02 * stride)[::stride]
        apart_mm, near = KDTree(points_mm[ends]).query(points_mm[ends], neighbours, distance_upper_bound=reach_mm)
        rows, columns = np.nonzero(np.isfinite(apart_mm))
        pairs.append(np.column_stack([ends[rows], ends[near[rows, columns]]]))
    surest = np.flatnonzero(confidence > 0.25)
    surest = surest[:: len(surest) // _LEAP_POINTS + 1]
    pairs.append(surest[np.column_stack(np.triu_indices(len(surest), 1))])
    a, b = distinct_pairs(np.concatenate(pairs)).T

    moves_mm = points_mm[b] - points_mm[a]
    length_mm, ways = np.linalg.norm(moves_mm, axis=1), unit(moves_mm)
    unseen_mm = np.maximum(length_mm - TOUCH_MM, 0)
    costs = (length_mm - unseen_mm) * (cost[a] + cost[b]) / 2 + unseen_mm * _UNSEEN_COST
    for point_mm in avoid_mm:
        closest_mm = points_mm[a] + ways * dot(point_mm - points_mm[a], ways).clip(0, length_mm)[:, None]
        costs += 1e4 * (np.linalg.norm(closest_mm - point_mm, axis=1) < AVOID_MM)
    ways = csr_array((costs + 1e-3, (a, b)), shape=(count, count))
    is_near_trunk, strength_hu = (np.pad(own, (0, len(waypoints))) for own in (tree.is_near_trunk, tree.strength_hu))
    excess = np.log(np.maximum(strength_hu / (strength_hu[tree.index.query(waypoints_mm[:3])[1]].mean() + 1), 1))
    tracks = np.r_[tree.tracks, waypoints]
    return Links(points_mm, with_waypoints, tracks, tangents, is_near_trunk, excess, ways, waypoints)


def best_route(links: Links) -> np.ndarray:
    """The points from the first waypoint through the second to the third. Further ones are passed where they fit."""
    costs, previous = dijkstra(links.costs, directed=False, indices=links.waypoints, return_predecessors=True)
    between = costs[:, links.waypoints]
    order = [0, 1, 2]
    for extra in range(3, len(links.waypoints)):
        detours = [between[a, extra] + between[extra, b] - between[a, b] for a, b in pairwise(order)]
        order.insert(int(np.argmin(detours)) + 1, extra)
    legs = [path_to(previous[a], links.waypoints[b]) for a, b in pairwise(order)]
    flexure = order.index(1)
    legs[flexure - 1 : flexure + 1] = [_joined(links, *legs[flexure - 1 : flexure + 1])]
    return np.concatenate([legs[0][:1], *(leg[1:] for leg in legs)])


def weak_places_mm(links: Links, route: np.ndarray) -> np.ndarray:
    """Points on the straight way across each stretch where the route jumps or is doubtful."""
    points_mm = links.points_mm[route]
    is_weak = np.linalg.norm(np.diff(points_mm, axis=0), axis=1) > _WEAK_JUMP_MM
    is_weak |= uniform_filter1d(links.confidence[route[1:]], _WEAK_POINTS) < _WEAK_CONFIDENCE
    return np.concatenate(
        [np.empty((0, 3)), *(resample(points_mm[ends], _WEAK_STEP_MM) for ends in stretches(is_weak))]
    )


def path_to(previous: np.ndarray, last: int) -> np.ndarray:
    path = [last]
    while previous[path[-1]] >= 0:
        path.append(previous[path[-1]])
    return np.array(path[::-1])


def _joined(links: Links, out: np.ndarray, back: np.ndarray) -> np.ndarray:
    """The legs to and from the flexure as one, without a stretch that is passed twice.

    If that stretch is a feeder that the seed lay on, it is cut off. If it is arcade, one leg has come round by a
    shortcut to avoid a gap, and must find its own way instead.
    """
    turn = _first_contact(links, out, back)
    spur = out[turn[0] :]
    spur_mm = arc_lengths_mm(links.points_mm[spur])[-1]
    if spur_mm > _LONGEST_SPUR_MM or (spur_mm > _SPUR_MM and links.confidence[spur].mean() > _SPUR_CONFIDENCE):
        (out_cost, new_out), (back_cost, new_back) = (
            _clear_of(links, out, back),
            _clear_of(links, back[::-1], out[::-1]),
        )
        out, back = (new_out, back) if out_cost < back_cost else (out, new_back[::-1])
        turn = _first_contact(links, out, back)
    return np.r_[out[: turn[0] + (out[turn[0]] != back[turn[1]])], back[turn[1] :]]


def _first_contact(links: Links, out: np.ndarray, back: np.ndarray) -> tuple[int, int]:
    apart_mm, nearest = KDTree(links.points_mm[back]).query(links.points_mm[out])
    turn = int(np.argmax(apart_mm <= TOUCH_MM))
    return turn, int(nearest[turn])


def _clear_of(links: Links, leg: np.ndarray, other: np.ndarray) -> tuple[float, np.ndarray]:
    """The best way between a leg's ends that keeps off the leg that follows it, and how much more that costs."""
    from_other_mm = KDTree(links.points_mm[other]).query(links.points_mm, distance_upper_bound=2 * _SPUR_MM)[0]
    from_turn_mm = np.linalg.norm(links.points_mm - links.points_mm[leg[-1]], axis=1)
    is_barred = from_other_mm < np.minimum(from_turn_mm / 2, 2 * TOUCH_MM)
    ways = links.costs.tocoo(copy=True)
    ways.data += 1e3 * (is_barred[ways.row] | is_barred[ways.col])
    costs, previous = dijkstra(ways.tocsr(), False, leg[0], True)
    return costs[leg[-1]] - dijkstra(links.costs, False, leg[0])[leg[-1]], path_to(previous, leg[-1])
