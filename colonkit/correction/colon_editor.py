"""Correcting an automatic segmentation."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from colonkit.colon.borders import section_of_cells
from colonkit.colon.guidance import NO_GUIDANCE, Guidance
from colonkit.colon.model import ColonModel
from colonkit.colon.pipeline import ColonAnalysis, Solution, analyse_colon, assemble_result, find_solution
from colonkit.colon.result import ColonResult
from colonkit.colon.survey import Survey
from colonkit.correction import actions
from colonkit.correction.editor import Editor, check_inside
from colonkit.correction.foresight import Foresight, piece_of, stretch_of
from colonkit.correction.from_labels import centerline_of
from colonkit.correction.marks import SectionMark, check_near, marked, stretch_round
from colonkit.correction.overlay import Overlay
from colonkit.correction.pins import Pin, cell_at, cells_of_last, pinned
from colonkit.correction.repainting import Canvas
from colonkit.correction.shape import Shape, labelled_cells
from colonkit.errors import RefusedInputError
from colonkit.observer import SILENT, Observer
from colonkit.scan.grid import Grid
from colonkit.scan.scan import Scan

_SOLUTIONS_KEPT = 8  # for undo and redo; each takes some 5 MB


@dataclass(frozen=True, eq=False)
class _Said:
    """All that the person has said so far."""

    guidance: Guidance
    pins: tuple[Pin, ...] = ()
    marks: tuple[SectionMark | actions.MoveBorder, ...] = ()
    edits: Overlay = field(default_factory=Overlay)


class _Solved(NamedTuple):
    analysis: ColonAnalysis
    solution: Solution
    is_off: np.ndarray


class ColonEditor(Editor[_Said, ColonResult]):
    """Keeps a scan's analysis, so that a click only links, cuts and repaints.

    With no corrections, its result is that of `segment_colon`. `guidance` may bring a tracked artery.
    """

    tool = "colon"

    def __init__(
        self,
        scan: Scan | ColonAnalysis,
        corrections: Iterable[actions.Correction] = (),
        *,
        model: ColonModel | Path | str | None = None,
        guidance: Guidance = NO_GUIDANCE,
        observer: Observer = SILENT,
    ) -> None:
        self.analysis = scan if isinstance(scan, ColonAnalysis) else analyse_colon(scan, model=model, observer=observer)
        self._canvas = Canvas(self.analysis.upright, self.analysis.survey.lumen)
        self._solved: deque[tuple[_Said, _Solved]] = deque(maxlen=_SOLUTIONS_KEPT)
        self._shaped: tuple[Overlay, Shape] | None = None
        super().__init__(self.analysis.scan, _Said(guidance), actions.Side.AUTOMATIC, corrections)
        observer.progress("Drawing the wall", 1.0)

    def foresee(self, correction: actions.Correction) -> Foresight | None:
        """What a click is about. Solving may then take more with it."""
        survey = self.analysis.survey
        match correction:
            case actions.Keep() | actions.Remove():
                pins = self._step(self._state, correction).pins
                return piece_of(survey, cells_of_last(survey, self.analysis.probabilities, pins), correction)
            case actions.GiveSection():
                is_own = _cells_in(survey, stretch_round(survey, cell_at(survey, correction)))
                return piece_of(survey, is_own, correction)
            case actions.MoveBorder() | actions.SetAnus() | actions.SetCecum():
                return stretch_of(self.result.centerline, correction)
        return None

    def _step(self, state: _Said, correction: actions.Correction) -> _Said:
        survey, scan = self.analysis.survey, self.analysis.scan
        match correction:
            case actions.Keep() | actions.Remove():
                pin = Pin(cell_at(survey, correction), isinstance(correction, actions.Keep))
                return replace(state, pins=(*state.pins, pin))
            case actions.GiveSection(section=section):
                basins = stretch_round(survey, cell := cell_at(survey, correction))
                pin, mark = Pin(cell, True, section, basins), SectionMark(basins, section)
                return replace(state, pins=(*state.pins, pin), marks=(*state.marks, mark))
            case actions.MoveBorder():
                check_near(survey.to_lps(survey.basins.centre_mm), correction)
                return replace(state, marks=(*state.marks, correction))
            case actions.SetAnus() | actions.SetCecum():
                state = replace(state, guidance=with_end(state.guidance, correction, scan.grid))
                with suppress(RefusedInputError):  # an end may be collapsed
                    state = replace(state, pins=(*state.pins, Pin(cell_at(survey, correction), True)))
                return state
            case actions.VoxelEdit():
                edit = Overlay.of(correction, scan.grid, self.analysis.upright.grid)
                return replace(state, edits=state.edits.under(edit))
        raise RefusedInputError("There is no imported annotation to take a side from.")

    def _result_of(self, state: _Said) -> ColonResult:
        analysis, solution, is_off = self._solve(state)
        survey, trace, cells = analysis.survey, solution.trace, solution.cells
        if is_off.any():
            cells = cells[~is_off[survey.basins.of_cell[cells]]]
        section = solution.centerline.section
        for mark in state.marks:
            section = marked(section, survey, trace, mark)
        of_cell = section_of_cells(survey, trace, section, cells)
        for mark in state.marks:
            if isinstance(mark, SectionMark) and not np.isin(mark.basins, trace.route).any():
                of_cell[_cells_in(survey, mark.basins)[cells]] = mark.section
        labels, content_ml = self._canvas.repaint(cells, of_cell, state.edits)

        centerline = replace(solution.centerline, section=section)
        if len(state.edits.voxels) or is_off[trace.route].any():
            shape, grid = self._shape(state.edits), analysis.upright.grid
            centerline = centerline_of(shape, labels, grid, analysis.model, state.guidance)
        return assemble_result(analysis, solution, labels, content_ml, centerline)

    def _solve(self, state: _Said) -> _Solved:
        for said, solved in self._solved:
            if said.pins is state.pins and said.guidance is state.guidance:
                return solved
        probabilities, is_off = pinned(self.analysis.survey, self.analysis.probabilities, state.pins)
        analysis = replace(self.analysis, probabilities=probabilities)
        self._solved.append((state, solved := _Solved(analysis, find_solution(analysis, state.guidance), is_off)))
        return solved

    def _shape(self, edits: Overlay) -> Shape:
        """The scan's lumen, with what was painted and without what was erased."""
        if self._shaped is None or self._shaped[0] is not edits:
            lumen, grid = self.analysis.survey.lumen, self.analysis.upright.grid

            def cells_of(voxels: np.ndarray) -> np.ndarray:
                is_edited = np.zeros(grid.shape, bool)
                is_edited.put(voxels, True)
                return labelled_cells(is_edited, grid, lumen.body.grid)

            is_added = cells_of(edits.voxels[edits.labels > 0]) & (lumen.kind == 0)
            is_left = ~cells_of(edits.voxels[edits.labels == 0])
            is_room, is_clear = (is_left & own | is_added for own in (lumen.kind > 0, lumen.is_clear))
            self._shaped = edits, Shape.of(is_room, lumen.body.grid, is_clear, lumen.body.hu)
        return self._shaped[1]


def _cells_in(survey: Survey, basins: np.ndarray) -> np.ndarray:
    return np.isin(np.arange(len(survey.basins)), basins).take(survey.basins.of_cell)


def with_end(guidance: Guidance, click: actions.SetAnus | actions.SetCecum, grid: Grid) -> Guidance:
    check_inside(grid, at_lps_mm := np.array(click.at_lps_mm))
    if isinstance(click, actions.SetAnus):
        return replace(guidance, anus_lps_mm=at_lps_mm)
    return replace(guidance, cecum_lps_mm=at_lps_mm)
