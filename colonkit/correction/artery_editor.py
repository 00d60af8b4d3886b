"""Correcting a tracked artery, or curves that were drawn elsewhere."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from colonkit.artery.analysis import ArteryAnalysis
from colonkit.artery.geometry import to_lps
from colonkit.artery.result import DEFAULT_THRESHOLD, SEED_NAMES, ArteryResult
from colonkit.artery.route import AVOID_MM
from colonkit.artery.seeding import SNAP_MM
from colonkit.artery.track import Tracking, track_tree
from colonkit.correction import actions
from colonkit.correction.artery_branches import lengthened, nearest_of, way_on, with_branch, without_branch
from colonkit.correction.artery_lines import with_curves
from colonkit.correction.curve_differences import CurveDifference, compare_arteries
from colonkit.correction.differences import Comparison
from colonkit.correction.editor import Editor, check_inside
from colonkit.correction.rerouting import Rerouting
from colonkit.errors import RefusedInputError
from colonkit.scan.scan import Scan

_FARTHEST_MM = 120.0  # from the line to a place that it is led to


@dataclass(frozen=True, eq=False)
class _Artery:
    result: ArteryResult
    anchors_lps_mm: np.ndarray
    """The flexure, and the places to pass through."""
    dropped_lps_mm: tuple[np.ndarray, ...]
    """The stretches that were dropped from the arcade. Each starts with the place that was clicked."""
    unsettled_lps_mm: tuple[np.ndarray, ...] = ()
    sides: Mapping[CurveDifference, actions.Side] = field(default_factory=dict)
    """The curves as the last other correction left them, and the sides that have been taken since."""

    @property
    def avoid_lps_mm(self) -> np.ndarray:
        return np.reshape([stretch[0] for stretch in self.dropped_lps_mm], (-1, 3))


class ArteryEditor(Editor[_Artery, ArteryResult]):
    """Keeps the tracked tree, so that a click only looks for a way, and changes only the stretch that it is about.

    With no corrections its result is that of `track_artery`, to which `options` go. With `imported_lps_mm` it keeps
    exactly those curves instead, and the tree only offers ways.
    """

    tool = "artery"

    def __init__(
        self,
        scan: Scan | ArteryAnalysis | Tracking,
        seeds_lps_mm: Mapping[str, ArrayLike] | None = None,
        corrections: Iterable[actions.Correction] = (),
        *,
        imported_lps_mm: Sequence[np.ndarray] | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        keeps_beyond: bool = False,
        **options: Any,
    ) -> None:
        self._imported = None if imported_lps_mm is None else _curves_of(actions.EditedCurves(list(imported_lps_mm)))
        if not isinstance(scan, Tracking):
            scan = track_tree(scan, seeds_lps_mm or {}, **options)
        self.tracking, self._scan = scan, scan.analysis.scan
        self.automatic = result = scan.result.with_threshold(threshold, keeps_beyond=keeps_beyond)
        through, avoid = (np.reshape(result.provenance[f"{name}_lps_mm"], (-1, 3)) for name in ("through", "avoid"))
        first = _Artery(result, np.r_[[result.seeds_lps_mm[SEED_NAMES[1]]], through], tuple(avoid[:, None]))
        if self._imported:
            first = self._with_curves(first, self._imported)
        super().__init__(
            self._scan, first, actions.Side.IMPORTED if self._imported else actions.Side.AUTOMATIC, corrections
        )

    @cached_property
    def comparison(self) -> Comparison[CurveDifference]:
        """Of the import as it came with the automatic result. Corrections do not change it."""
        if self._imported is None:
            raise RefusedInputError("There is no imported annotation to compare with.")
        return compare_arteries(self._imported, self.automatic.curves_lps_mm)

    def _step(self, state: _Artery, correction: actions.Correction) -> _Artery:
        if not isinstance(correction, actions.TakeSide):
            state = replace(state, unsettled_lps_mm=(), sides={})
        if isinstance(correction, actions.EditedCurves):
            return self._with_curves(state, _curves_of(correction))
        assert isinstance(correction, actions.Click)
        check_inside(self._scan.grid, at_lps_mm := np.array(correction.at_lps_mm))
        match correction:
            case actions.PassThrough():
                _check_near(state.result, at_lps_mm)
                return self._pass_through(state, at_lps_mm)
            case actions.DropBranch():
                return self._drop(state, correction)
            case actions.RestoreBranch():
                return self._restore(state, correction)
            case actions.TakeSide(side=side):
                return self._take_side(state, self.comparison.at(correction), side)
        return self._track_on(state, correction)

    def _result_of(self, state: _Artery) -> ArteryResult:
        return state.result if state.result is self.automatic else self.tracking.reviewed(state.result)

    def _with_curves(self, state: _Artery, curves_lps_mm: Sequence[np.ndarray]) -> _Artery:
        check_inside(self._scan.grid, np.concatenate(curves_lps_mm), margin_mm=SNAP_MM)
        return replace(state, result=with_curves(self._scan, state.result, curves_lps_mm))

    def _take_side(self, state: _Artery, difference: CurveDifference, side: actions.Side) -> _Artery:
        """Every side is taken anew, so that a change of mind leaves no joint of the other behind."""
        unsettled_lps_mm = state.unsettled_lps_mm or tuple(state.result.curves_lps_mm)
        state = replace(state, unsettled_lps_mm=unsettled_lps_mm, sides={**state.sides, difference: side})
        curves = list(unsettled_lps_mm)
        for one, taken in state.sides.items():
            curves = one.settled(curves, taken)
        if not curves:
            raise RefusedInputError("No artery would be left. Reject the case instead.")
        return self._with_curves(state, curves)

    def _pass_through(self, state: _Artery, at_lps_mm: np.ndarray) -> _Artery:
        state = _pardoned(state, at_lps_mm)
        result = self._rerouting(state).through(at_lps_mm)
        return replace(state, result=result, anchors_lps_mm=np.r_[state.anchors_lps_mm, [at_lps_mm]])

    def _drop(self, state: _Artery, click: actions.Click) -> _Artery:
        apart_mm, line, point = nearest_of(state.result, np.array(click.at_lps_mm), kept=True)
        if apart_mm > SNAP_MM:
            raise RefusedInputError(f"No vessel is kept within {SNAP_MM:g} mm of {click.where}.")
        if line is not state.result.arcade:
            return replace(state, result=without_branch(state.result, line))
        result, stretch_lps_mm = self._rerouting(state).round(point)
        dropped_lps_mm = (*state.dropped_lps_mm, np.r_[line.points_lps_mm[[point]], stretch_lps_mm])
        return replace(state, result=result, dropped_lps_mm=dropped_lps_mm)

    def _restore(self, state: _Artery, click: actions.Click) -> _Artery:
        at_lps_mm = np.array(click.at_lps_mm)
        if len(_pardoned(state, at_lps_mm).dropped_lps_mm) < len(state.dropped_lps_mm):
            return self._pass_through(state, at_lps_mm)
        apart_mm, line, _ = nearest_of(state.result, at_lps_mm, kept=False)
        if apart_mm > SNAP_MM:
            raise RefusedInputError(f"No pruned branch lies within {SNAP_MM:g} mm of {click.where}.")
        return replace(state, result=with_branch(self.tracking, state.result, line, state.avoid_lps_mm))

    def _track_on(self, state: _Artery, click: actions.Click) -> _Artery:
        result, at_lps_mm = state.result, np.array(click.at_lps_mm)
        ends_lps_mm = np.reshape([curve[[0, -1]] for curve in result.curves_lps_mm], (-1, 3))
        apart_mm = np.linalg.norm(ends_lps_mm - at_lps_mm, axis=1)
        if apart_mm.min(initial=np.inf) > _FARTHEST_MM:
            raise RefusedInputError(f"No kept vessel ends within {_FARTHEST_MM:g} mm of {click.where}.")
        number, is_last = divmod(int(apart_mm.argmin()), 2)
        to_lps_mm = at_lps_mm if apart_mm.min() > SNAP_MM else None
        state = state if to_lps_mm is None else _pardoned(state, to_lps_mm)
        if (way_mm := way_on(self.tracking, result, number, -is_last, to_lps_mm, state.avoid_lps_mm)) is None:
            raise RefusedInputError("No vessel can be followed from this end. Click where it goes on.")
        end_lps_mm, seen_lps_mm = ends_lps_mm[apart_mm.argmin()], result.arcade.points_lps_mm[~result.arcade.is_gap]
        if (seen_lps_mm[1:-1] == end_lps_mm).all(axis=1).any():  # it ends at a gap
            return self._pass_through(state, to_lps(self._scan.grid, way_mm[-1]))
        return replace(state, result=lengthened(self.tracking, result, end_lps_mm, way_mm))

    def _rerouting(self, state: _Artery) -> Rerouting:
        return Rerouting(self.tracking, state.result, state.anchors_lps_mm, state.avoid_lps_mm)


def _check_near(result: ArteryResult, at_lps_mm: np.ndarray) -> None:
    if (apart_mm := np.linalg.norm(result.arcade.points_lps_mm - at_lps_mm, axis=1).min()) > _FARTHEST_MM:
        raise RefusedInputError(f"The point is {apart_mm:.0f} mm from the arcade. Move the seeds instead.")


def _pardoned(state: _Artery, at_lps_mm: np.ndarray) -> _Artery:
    """A later click overrules an earlier drop."""
    left = (line for line in state.dropped_lps_mm if np.linalg.norm(line - at_lps_mm, axis=1).min() > AVOID_MM)
    return replace(state, dropped_lps_mm=tuple(left))


def _curves_of(edit: actions.EditedCurves) -> list[np.ndarray]:
    return list(map(np.array, edit.curves_lps_mm))
