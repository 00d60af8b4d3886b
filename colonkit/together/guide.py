"""A tracked marginal artery as a guide for linking the colon and for its centerline across a collapse."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from colonkit import curves
from colonkit.colon.guidance import Companion, Guidance
from colonkit.colon.link_candidates import Candidates
from colonkit.colon.survey import Survey
from colonkit.correction.actions import EditedCurves
from colonkit.correction.chaining import chained
from colonkit.scan.grid import Grid

_STEP_MM, _SMOOTHING_MM = 2.0, 10.0  # the artery's own wiggles, and its cusps at feeders, say nothing of the colon
_BESIDE_MM = (30.0, 45.0)  # from the wall: surely beside the artery, and surely not (12-37 mm in a real scan)
_END_MM = 10.0
_ASTRAY_COST, _FOLLOWING_COST = 6.0, 3.0
_BACK_MM = 30.0
_FARTHEST_MM, _DISTANCE_SIGMA_MM = 65.0, 15.0  # from the colon's centre to its artery
_SPARE_STEPS = 10


def guided_by_artery(curves_lps_mm: Sequence[np.ndarray]) -> Guidance:
    """Guidance for `segment_colon` from the marginal artery of the same scan, such as `ArteryResult.curves_lps_mm`."""
    line_lps_mm, _, _ = chained([np.array(curve) for curve in EditedCurves(list(curves_lps_mm)).curves_lps_mm])
    return Guidance(companion=ArteryGuide(line_lps_mm[::-1]))


class ArteryGuide(Companion):
    name = "marginal artery"

    def __init__(self, line_lps_mm: np.ndarray) -> None:
        """The line runs as the centerline does, from the IMA junction."""
        self._line_lps_mm = curves.smooth(curves.resample(line_lps_mm, _STEP_MM), _SMOOTHING_MM / _STEP_MM)
        self._index = KDTree(self._line_lps_mm)

    def link_costs(self, survey: Survey, links: Candidates, costs: np.ndarray) -> np.ndarray:
        """A gap that follows the artery onwards is cheaper. One that leaves it, or runs against it, is dearer."""
        basins = survey.basins
        apart_mm, station = self._index.query(survey.to_lps(basins.centre_mm))
        beside, along_mm = np.interp(apart_mm - basins.radius_mm, _BESIDE_MM, (1, 0)), station * _STEP_MM
        is_inner = (along_mm > _END_MM) & (along_mm < (len(self._line_lps_mm) - 1) * _STEP_MM - _END_MM)
        leave, enter = links.leave, links.enter
        onwards_mm = along_mm[enter] - along_mm[leave]
        chord_mm = np.linalg.norm(basins.centre_mm[enter] - basins.centre_mm[leave], axis=1)
        follows = beside[leave] * beside[enter] * (onwards_mm > -_BACK_MM)
        is_held = np.maximum(*(beside * is_inner)[[leave, enter]])
        is_parallel = follows * (onwards_mm > chord_mm / 2) * (onwards_mm < 2 * chord_mm)
        guided = (
            costs + _ASTRAY_COST * is_held * (1 - follows) - is_parallel * np.maximum(costs - _FOLLOWING_COST, 0) / 2
        )
        return np.where(links.neck_mm > 0, costs, guided)

    def bridge_costs(self, cells: Grid, ends_lps_mm: np.ndarray) -> np.ndarray | float:
        """A collapsed colon keeps the distance from its artery that it has at either end."""
        apart_mm, station = self._index.query(ends_lps_mm)
        if apart_mm.max() > _FARTHEST_MM:
            return 1.0
        beside = KDTree(self._line_lps_mm[max(station.min() - _SPARE_STEPS, 0) : station.max() + _SPARE_STEPS : 2])
        astray_mm = beside.query(cells.to_lps(np.moveaxis(np.indices(cells.shape), 0, -1)))[0] - apart_mm.mean()
        return 1 + (astray_mm / _DISTANCE_SIGMA_MM) ** 2
