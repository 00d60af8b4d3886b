"""The cheapest route favours what is short, and cuts across a loop of the arcade. So rivals are judged by their flaws.

A shortcut is pieced together: it jumps, turns corners from one vessel into another, runs where no arcade is likely,
and goes down one feeder to a trunk and up the next.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.special import softmax

from colonkit.artery.geometry import dot, unit
from colonkit.artery.route import Links, path_to
from colonkit.artery.tree import TOUCH_MM
from colonkit.curves import arc_lengths_mm, points_at, resample

# Flaws are log odds against a route, fitted to rivals in simulated patients and rounded. Length itself is no flaw.
_DOUBTFUL_MM_FLAW, _DOUBTFUL_CONFIDENCE = 0.02, 0.3
_UNSEEN_MM_FLAW, _JUMP_FLAW, _SWERVE_MM_FLAW = 0.04, 0.2, 0.4
_CORNER_FLAW, _TRUNK_MM_FLAW, _EXCESS_MM_FLAW = 0.25, 0.05, 0.08
_CONFIDENT_MM_MERIT = 0.015
_CLEARLY_FEWER_FLAWS = 0.35
_FLAW_SPREAD, _AT_STAKE_MM_FLAW, _SUSPECT_SHAPE = 1.5, 0.04, 0.5  # these best told wrong routes from right ones
_CORNER_MM, _GENTLE_TURN = 6.0, 0.15  # the arms of a corner, and one less the cosine of a bend that any vessel makes
_AT_CHANGE_MM = 4.0
_VIA_CONFIDENCE, _VIA_APART_MM, _MOST_VIAS = 0.15, 7.0, 40
_MOST_COST_RATIO = 4.0
_TWICE_WITHIN_MM, _TWICE_AFTER_MM, _SLACK_POINTS = 5.0, 22.0, 3  # a rival may pass no stretch twice


class Choice(NamedTuple):
    route: np.ndarray
    suspicion: np.ndarray
    """For each of its points, the flaws that only the tree shows, rivals that are about as good among them."""


def without_shortcuts(links: Links, route: np.ndarray) -> Choice:
    """The route, with each leg between two waypoints given up for a rival that has clearly fewer flaws."""
    stops = np.unique([0, *KDTree(links.points_mm[route]).query(links.points_mm[links.waypoints])[1], len(route) - 1])
    costs, previous = dijkstra(links.costs, False, route[stops], True)
    legs, suspicion = [route[start : stop + 1] for start, stop in pairwise(stops)], [np.zeros(1)]
    for number, leg in enumerate(legs):
        rest = np.concatenate([leg[:0], *legs[:number], *legs[number + 1 :]])
        most_shared = _shared_points(links, leg, rest) + _SLACK_POINTS
        rivals = _rivals(links, route, costs[number : number + 2].sum(axis=0), previous[number : number + 2])
        ways = [leg, *(rival for rival in rivals if _shared_points(links, rival, rest) <= most_shared)]
        flaws = np.array([_flaws(links, way) for way in ways])
        legs[number] = ways[flaws.argmin() if flaws.min() < flaws[0] - _CLEARLY_FEWER_FLAWS else 0]
        suspicion.append(_suspicion(links, legs[number], ways, flaws))
    return Choice(np.concatenate([route[:1], *(leg[1:] for leg in legs)]), np.concatenate(suspicion))


def _suspicion(links: Links, leg: np.ndarray, ways: list[np.ndarray], flaws: np.ndarray) -> np.ndarray:
    """For each step: its faults of shape, and the length that is at stake there if another way is the right one."""
    points_mm, at_stake = links.points_mm[leg], np.zeros(len(leg) - 1)
    steps_mm = np.diff(arc_lengths_mm(points_mm))
    for way, chance in zip(ways, softmax(-flaws / _FLAW_SPREAD), strict=True):
        line_mm = resample(links.points_mm[way], 1.0)
        is_elsewhere = KDTree(line_mm).query(points_mm[1:])[0] > _TWICE_WITHIN_MM
        at_stake += chance * is_elsewhere * len(line_mm) / (steps_mm.sum() + 1)
    return _SUSPECT_SHAPE * _shape_flaws(links, leg) + _AT_STAKE_MM_FLAW * at_stake * steps_mm


def flaws_of(seen_mm: np.ndarray, confidence: np.ndarray, unseen_mm: np.ndarray, is_jump: np.ndarray) -> np.ndarray:
    """What speaks against each step of a line, its shape apart."""
    doubt = np.log(_DOUBTFUL_CONFIDENCE / confidence.clip(0.01, _DOUBTFUL_CONFIDENCE))
    return _DOUBTFUL_MM_FLAW * seen_mm * doubt + _UNSEEN_MM_FLAW * unseen_mm + _JUMP_FLAW * is_jump


def _flaws(links: Links, route: np.ndarray) -> float:
    """With those of running on a feeder or a vein, and less the merit of covering what looks like arcade."""
    seen_mm, unseen_mm = _steps_mm(links.points_mm[route])
    confidence = links.confidence[route[1:]]
    flaws = flaws_of(seen_mm, confidence, unseen_mm, unseen_mm > 1) + _shape_flaws(links, route)
    return float(flaws.sum() + seen_mm @ (_EXCESS_MM_FLAW * links.excess[route[1:]] - _CONFIDENT_MM_MERIT * confidence))


def _shape_flaws(links: Links, route: np.ndarray) -> np.ndarray:
    points_mm = links.points_mm[route]
    seen_mm, unseen_mm = _steps_mm(points_mm)
    return (
        _CORNER_FLAW * _corners(points_mm, links.tracks[route])
        + _SWERVE_MM_FLAW * _swerves_mm(points_mm, links.tangents[route], unseen_mm)
        + _TRUNK_MM_FLAW * seen_mm * links.is_near_trunk[route[1:]]
    )


def _steps_mm(points_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of each step that is on tracked vessels, and the part that is between them."""
    steps_mm = np.diff(arc_lengths_mm(points_mm))
    return np.minimum(steps_mm, TOUCH_MM), np.maximum(steps_mm - TOUCH_MM, 0)


def _swerves_mm(points_mm: np.ndarray, tangents: np.ndarray, unseen_mm: np.ndarray) -> np.ndarray:
    """How much of each jump's first centimetre goes sideways to the vessels at its two ends."""
    ways = unit(np.diff(points_mm, axis=0))
    return np.minimum(unseen_mm, 10) * (1 - (abs(dot(ways, tangents[:-1])) + abs(dot(ways, tangents[1:]))) / 2)


def _corners(points_mm: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    """For each step, its length times how sharply the route turns there, if it is changing tracks.

    A real vessel may wind, but it is tracked round its bends.
    """
    arc_mm = arc_lengths_mm(points_mm)
    middles_mm = (arc_mm[1:] + arc_mm[:-1]) / 2
    before, here, after = points_at(points_mm, middles_mm + np.array([[-_CORNER_MM], [0], [_CORNER_MM]]))
    turns = 1 - dot(unit(here - before), unit(after - here))
    is_changing = (abs(middles_mm[:, None] - middles_mm[np.diff(tracks) != 0]) < _AT_CHANGE_MM).any(axis=1)
    is_inner = (middles_mm > _CORNER_MM) & (middles_mm < arc_mm[-1] - _CORNER_MM)
    return np.diff(arc_mm) * np.maximum(turns - _GENTLE_TURN, 0) * (is_changing & is_inner)


def _rivals(links: Links, route: np.ndarray, via_costs: np.ndarray, previous: np.ndarray) -> Iterator[np.ndarray]:
    """The cheapest ways between a leg's ends by way of each likely vessel that the route has left out."""
    points_mm = links.points_mm
    vias = np.flatnonzero((links.confidence > _VIA_CONFIDENCE) & (via_costs < _MOST_COST_RATIO * via_costs.min()))
    leads_through = dot(*(points_mm[previous[:, vias].clip(0)] - points_mm[vias])) < 0
    vias = _apart(points_mm, vias[leads_through], route, _VIA_APART_MM)
    vias = vias[np.argsort(via_costs[vias])]
    for _ in range(_MOST_VIAS):
        if not len(vias):
            return
        out, on = path_to(previous[0], vias[0]), path_to(previous[1], vias[0])[::-1]
        rival = np.r_[out, on[1:]]
        arc_mm = arc_lengths_mm(points_mm[rival])
        a, b = KDTree(points_mm[rival]).query_pairs(_TWICE_WITHIN_MM, output_type="ndarray").T
        if ((a < len(out)) & (b >= len(out)) & (arc_mm[b] - arc_mm[a] > _TWICE_AFTER_MM)).any():
            vias = _apart(points_mm, vias, vias[:1], _VIA_APART_MM)  # out along a spur, and back along its vein
        else:
            vias = _apart(points_mm, vias, rival, 1.5 * TOUCH_MM)
            yield rival


def _apart(points_mm: np.ndarray, points: np.ndarray, others: np.ndarray, least_mm: float) -> np.ndarray:
    return points[np.isinf(KDTree(points_mm[others]).query(points_mm[points], distance_upper_bound=least_mm)[0])]


def _shared_points(links: Links, leg: np.ndarray, rest: np.ndarray) -> int:
    return len(leg) - len(_apart(links.points_mm, leg, rest, _TWICE_WITHIN_MM))
