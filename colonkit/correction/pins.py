"""Clicks as certainties among the classifier's probabilities, from which linking and the cut solve again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from colonkit.colon.body import CELL_MM
from colonkit.colon.classify import Probabilities, log_odds, sigmoid
from colonkit.colon.sections import ASCENDING
from colonkit.colon.survey import Survey
from colonkit.correction.actions import Click
from colonkit.errors import RefusedInputError

REACH_MM = 5.0  # a click on a surface in the 3D view lands on the wall
_DOUBT = 1e-6
_UNLIKE_LOG_ODDS = 4.0  # what looks this much more like colon than a removed place is another organ in its piece
_SWAY_LOG_ODDS, _SWAY_KEPT_ACROSS_A_NECK = 6.0, 0.85
_ALIKE_LOG_ODDS, _SURE_LOG_ODDS = 3.0, 4.0
_NECK_MM = 1.5  # a narrower pass is a leak through a wall
_SAME_PLACE_MM = 15.0
_NARROWNESS_POWER = 8  # so high that the narrowest pass outweighs the length of a way


class Pin(NamedTuple):
    cell: int
    is_colon: bool
    section: int = 0
    basins: np.ndarray | None = None
    """Those that the section is given to."""


class Pinned(NamedTuple):
    probabilities: Probabilities
    is_off: np.ndarray
    """For each basin, whether it is on the removed side of a piece with contrary pins."""


def cell_at(survey: Survey, click: Click, is_offered: np.ndarray | None = None, what: str = "") -> int:
    """The nearest lumen cell, of the offered basins if only some are."""
    lumen, reach = survey.lumen, int(np.ceil(REACH_MM / CELL_MM))
    at_kji = survey.from_lps(np.array(click.at_lps_mm)) / CELL_MM
    index = np.rint(at_kji).astype(int) + np.indices((2 * reach + 1,) * 3).reshape(3, -1).T - reach
    apart_mm = np.linalg.norm(index - at_kji, axis=1) * CELL_MM
    is_near = (apart_mm <= REACH_MM) & ((index >= 0) & (index < lumen.kind.shape)).all(axis=1)
    cells = lumen.order[np.ravel_multi_index(index[is_near].T, lumen.kind.shape)]
    is_found = cells >= 0 if is_offered is None else (cells >= 0) & is_offered[survey.basins.of_cell[cells]]
    if not is_found.any():
        raise RefusedInputError(f"There is no {what or 'gas or tagged fluid'} within {REACH_MM:g} mm of {click.where}.")
    return int(cells[is_found][apart_mm[is_near][is_found].argmin()])


def pinned(survey: Survey, probabilities: Probabilities, pins: Sequence[Pin]) -> Pinned:
    """Each pin fixes its piece, and sways the pieces that it touches. One that is divided counts as kept."""
    if not pins:
        return Pinned(probabilities, np.zeros(len(survey.basins), bool))
    regions, scores, standing = survey.regions, log_odds(probabilities.colon), _standing(survey, pins)
    clicked = regions.of_cell[[pin.cell for pin in standing]]
    verdicts, pieces = np.array([1 if pin.is_colon else -1 for pin in standing]), regions.piece[clicked]
    is_heeded = (verdicts > 0) | ~np.isin(pieces, pieces[verdicts > 0])
    clicked, verdicts = clicked[is_heeded], verdicts[is_heeded]

    fixed = np.zeros(len(regions))
    for region, verdict in zip(clicked, verdicts, strict=True):
        is_alike = verdict * (scores[region] - scores) < _UNLIKE_LOG_ODDS
        fixed[is_alike & (regions.piece == regions.piece[region])] = verdict
    if (is_off := _divided_off(survey, standing)).any():
        fixed[np.bincount(regions.of_cell, ~is_off.take(survey.basins.of_cell)) == 0] = -1
    is_pinned, sway = fixed != 0, _sway(survey, probabilities, clicked, verdicts)
    colon = np.where(sway == 0, probabilities.colon, sigmoid(scores + sway))
    colon[is_pinned] = np.where(fixed[is_pinned] > 0, 1 - _DOUBT, _DOUBT)

    sections, is_changed = probabilities.sections, colon != probabilities.colon
    for pin in pins:
        if pin.basins is not None:
            own = regions.of_basin[pin.basins]
            sections[own], is_changed[own] = _DOUBT, True
            sections[own, min(pin.section, ASCENDING) - 1] = 1
    classes = np.where(is_changed[:, None], np.c_[1 - colon, colon[:, None] * sections], probabilities.classes)
    return Pinned(Probabilities(colon, classes, is_pinned), is_off)


def _divided_off(survey: Survey, standing: Sequence[Pin]) -> np.ndarray:
    """Two organs can be fused so broadly that one region holds both. They part at the narrowest pass between pins."""
    basins, piece = survey.basins, survey.pieces.of_basin
    clicked, is_colon = basins.of_cell[[pin.cell for pin in standing]], np.array([p.is_colon for p in standing], bool)
    is_divided = np.isin(piece, np.intersect1d(piece[clicked[is_colon]], piece[clicked[~is_colon]]))
    if not is_divided.any():
        return is_divided
    inner = is_divided[basins.passes[:, 0]] & np.equal(*piece[basins.passes.T])
    graph = basins.graph(inner, (basins.pass_radius_mm + 1.0) ** -_NARROWNESS_POWER)
    source = dijkstra(graph, directed=False, indices=clicked, min_only=True, return_predecessors=True)[2]
    return is_divided & np.isin(source, clicked[~is_colon])


def cells_of_last(survey: Survey, probabilities: Probabilities, pins: Sequence[Pin]) -> np.ndarray:
    """For each cell, whether it is of the last pin's piece and is fixed on that pin's side."""
    regions, last, (now, is_off) = survey.regions, pins[-1], pinned(survey, probabilities, pins)
    is_fixed = now.is_pinned & (regions.piece == regions.piece[regions.of_cell[last.cell]])
    is_colon = (now.colon > 0.5).take(regions.of_cell) & ~is_off.take(survey.basins.of_cell)
    return is_fixed.take(regions.of_cell) & (is_colon == last.is_colon)


def _standing(survey: Survey, pins: Sequence[Pin]) -> list[Pin]:
    """Those that no later pin at about the same place has overruled."""
    cells = np.array([pin.cell for pin in pins], int)
    at_mm, basin = survey.lumen.index_kji(cells) * CELL_MM, survey.basins.of_cell[cells]
    is_same = (np.linalg.norm(at_mm[:, None] - at_mm, axis=2) < _SAME_PLACE_MM) | (basin[:, None] == basin)
    is_same &= survey.pieces.of_basin[basin, None] == survey.pieces.of_basin[basin]
    return [pin for pin, is_overruled in zip(pins, np.triu(is_same, 1).any(axis=1), strict=True) if not is_overruled]


def _sway(survey: Survey, probabilities: Probabilities, clicked: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """For each region, the log odds that it gains from the clicks.

    A loop is a string of pieces. The classifier errs alike on them all, so a verdict carries from neck to neck until
    it meets a piece that the classifier holds clearly more firmly on the other side.
    """
    regions, basins, pieces = survey.regions, survey.basins, survey.pieces
    scores = log_odds(probabilities.of_pieces(regions))
    necks = pieces.of_basin[basins.passes[basins.pass_radius_mm >= _NECK_MM]]
    sway = np.zeros(len(pieces))
    for verdict in (1, -1):
        strongest = np.zeros(len(pieces))
        for piece in np.unique(regions.piece[clicked[verdicts == verdict]]):
            is_alike = -verdict * scores < min(_ALIKE_LOG_ODDS - verdict * scores[piece], _SURE_LOG_ODDS)
            is_alike[regions.piece[clicked]] = False
            is_alike[piece] = True
            ways = necks[is_alike[necks].all(axis=1)]
            graph = sparse.csr_array((np.ones(len(ways)), ways.T), (len(pieces),) * 2)
            steps = dijkstra(graph, directed=False, indices=piece, unweighted=True)
            strongest = np.maximum(strongest, _SWAY_KEPT_ACROSS_A_NECK**steps)
        sway += verdict * _SWAY_LOG_ODDS * strongest
    sway[regions.piece[clicked]] = 0
    return sway[regions.piece]
