"""The basins from the anus to the cecal pole, through the pieces of the semantic path in order."""

from typing import NamedTuple

import numpy as np
import scipy

from colonkit import curves
from colonkit.colon.body import CELL_MM
from colonkit.colon.guidance import NO_GUIDANCE, Guidance
from colonkit.colon.link import SemanticPath
from colonkit.colon.survey import Survey

_POUCH_ML = 10.0  # this much of the path may be passed by, where the pieces on either side touch,
_POUCH_ML_PER_MM2 = 1.5  # and more where the opening between them is too wide to be a pinhole
_BY_THE_LINK_MM = 30.0
_BRIDGE_COST = 1e3  # more than any way through the lumen
CATHETER_RADIUS_MM, _CATHETER_SHARE = 3.2, 0.17  # a catheter is thinner than both this, and this share of the rectum
_RECTUM_MM, _CECUM_MM = 60.0, 95.0  # how far from the path's ends its true ends are looked for
_APPENDIX_SHARE, _LONGEST_APPENDIX_MM = 0.3, 250.0  # of the cecum's radius; and with the cecum itself
_CAP_MM = 12.0


class Route(NamedTuple):
    basins: np.ndarray
    anus: int
    pole: int
    """The anus and the pole are cells of the first and the last basin."""


def find_route(survey: Survey, path: SemanticPath, is_kept: np.ndarray, guidance: Guidance = NO_GUIDANCE) -> Route:
    """`is_kept` says of each region whether it is colon."""
    anus_lps_mm, cecum_lps_mm = guidance.anus_lps_mm, guidance.cecum_lps_mm
    anus = _anus(survey, path, is_kept) if anus_lps_mm is None else _nearest_cell(survey, path.enter[0], anus_lps_mm)
    first = survey.basins.of_cell[anus]
    _, before = scipy.sparse.csgraph.dijkstra(
        _ways(survey, path), directed=False, indices=first, return_predecessors=True
    )

    def way_to(basin: int) -> np.ndarray:
        way = [basin]
        while way[-1] != first:
            way.append(before[way[-1]])
        return np.array(way[::-1])

    if cecum_lps_mm is None:
        pole = _pole(survey, way_to(path.leave[-1]), before, is_kept)
    else:
        pole = _nearest_cell(survey, path.leave[-1], cecum_lps_mm)
    return Route(way_to(survey.basins.of_cell[pole]), anus, pole)


def catheter_cells(survey: Survey, anus: int, cells: np.ndarray) -> np.ndarray:
    """Which of these cells are the rectal tube: all in a cone under the anus, if nothing there is wide."""
    lumen, basins = survey.lumen, survey.basins
    anus_mm = lumen.index_kji(np.array(anus)) * CELL_MM
    is_near = np.linalg.norm(basins.centre_mm - anus_mm, axis=1) < 3 * _RECTUM_MM
    (near,) = np.nonzero(is_near.take(basins.of_cell[cells]))
    down, *aside = (anus_mm - lumen.index_kji(cells[near]) * CELL_MM).T
    under = near[(down > CELL_MM) & (np.hypot(*aside) < 3 * CATHETER_RADIUS_MM + 2 * down)]
    return under if lumen.depth_mm(cells[under]).max(initial=0) < 2 * CATHETER_RADIUS_MM else under[:0]


def _nearest_cell(survey: Survey, basin: int, point_lps_mm: np.ndarray) -> int:
    (cells,) = np.nonzero(survey.basins.of_cell == basin)
    offsets_mm = survey.lumen.index_kji(cells) * CELL_MM - survey.from_lps(point_lps_mm)
    return int(cells[np.linalg.norm(offsets_mm, axis=1).argmin()])


def _anus(survey: Survey, path: SemanticPath, is_kept: np.ndarray) -> int:
    """The foot of the lowest lumen near the path's start that is wider than a catheter."""
    basins, lumen = survey.basins, survey.lumen
    first = np.argmax(survey.pieces.radius_mm[path.pieces] > CATHETER_RADIUS_MM + 1)
    is_near = np.linalg.norm(basins.centre_mm - basins.centre_mm[path.enter[first]], axis=1) < _RECTUM_MM
    (cells,) = np.nonzero((is_near & np.isin(survey.pieces.of_basin, path.pieces[: first + 3])).take(basins.of_cell))
    depth_mm = lumen.depth_mm(cells) * is_kept[survey.regions.of_cell[cells]]
    is_wide = depth_mm >= np.clip(_CATHETER_SHARE * depth_mm.max(), CATHETER_RADIUS_MM, depth_mm.max())
    points_mm = lumen.index_kji(cells) * CELL_MM
    lowness_mm = depth_mm / 2 - points_mm[:, 0]
    wide = np.argmax(np.where(is_wide, lowness_mm, -np.inf))
    is_foot = np.linalg.norm(points_mm - points_mm[wide], axis=1) <= 2 * depth_mm[wide]
    return int(cells[np.argmax(np.where(is_foot, lowness_mm + depth_mm, -np.inf))])


def _ways(survey: Survey, path: SemanticPath) -> "scipy.sparse.csr_array":
    """The passes and bridges that the route may take. Loops that touch elsewhere than at a link stay apart."""
    basins, pieces = survey.basins, survey.pieces
    rank = np.full(len(pieces), -1)
    rank[path.pieces] = np.arange(len(path.pieces))
    low, high = np.sort(rank[pieces.of_basin[basins.passes.T]], axis=0)
    before_ml = np.r_[0, pieces.volume_ml[path.pieces].cumsum()]
    is_bypass = (high > low + 1) & (
        before_ml[high] - before_ml[low + 1] < _POUCH_ML + _POUCH_ML_PER_MM2 * basins.pass_radius_mm**2
    )

    links = np.column_stack([path.leave[:-1], path.enter[1:]])
    link_keys, pass_keys = (np.sort(pairs) @ (len(basins), 1) for pairs in (links, basins.passes))
    link_mm = np.r_[basins.centre_mm[links].mean(axis=1), np.zeros((1, 3))][low]
    from_link_mm = np.linalg.norm(basins.centre_mm[basins.passes].mean(axis=1) - link_mm, axis=1)
    is_link = np.isin(pass_keys, link_keys) | ((high == low + 1) & (from_link_mm < _BY_THE_LINK_MM))

    ways = basins.graph((low >= 0) & (pieces.is_open | is_link | is_bypass), basins.pass_effort)
    bridges = links[~np.isin(link_keys, pass_keys)]
    return ways + scipy.sparse.csr_array((np.full(len(bridges), _BRIDGE_COST), bridges.T), shape=ways.shape)


def _pole(survey: Survey, way: np.ndarray, before: np.ndarray, is_kept: np.ndarray) -> int:
    """The middle of the cap that is farthest from the ascending colon. Not in the appendix, or any narrow corner."""
    basins, lumen = survey.basins, survey.lumen
    along_mm, radius_mm = curves.arc_lengths_mm(basins.centre_mm[way]), basins.radius_mm[way]
    widest_mm = radius_mm[along_mm > along_mm[-1] - _LONGEST_APPENDIX_MM].max()
    end_mm = along_mm[radius_mm >= _APPENDIX_SHARE * widest_mm][-1]
    viewpoint_mm = curves.points_at(basins.centre_mm[way], end_mm - _CECUM_MM)
    is_beyond = np.isin(np.arange(len(basins)), way[along_mm > end_mm - 0.7 * _CECUM_MM])
    while (joins := (before >= 0) & is_beyond[before.clip(0)] & ~is_beyond).any():
        is_beyond |= joins
    radius_mm = basins.radius_mm * is_beyond * (0.01 + is_kept[survey.regions.of_basin])
    cells = np.flatnonzero((radius_mm >= 0.35 * radius_mm.max()).take(basins.of_cell))[::5]
    points_mm = lumen.index_kji(cells) * CELL_MM
    reach_mm = np.linalg.norm(points_mm - viewpoint_mm, axis=1)
    is_cap = np.linalg.norm(points_mm - points_mm[reach_mm.argmax()], axis=1) <= 2 * widest_mm
    is_cap &= reach_mm > reach_mm.max() - _CAP_MM
    return int(cells[np.linalg.norm(points_mm - points_mm[is_cap].mean(axis=0), axis=1).argmin()])
