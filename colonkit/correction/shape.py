"""A label map as a graph of basins, through which the segmenter's own linking finds a centerline."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from colonkit.colon import groups
from colonkit.colon.basins import find_basins
from colonkit.colon.body import CELL_MM, Body
from colonkit.colon.borders import section_of_cells, sections_along
from colonkit.colon.centerline import Trace, trace_centerline
from colonkit.colon.classify import Probabilities
from colonkit.colon.depth import smooth_depth
from colonkit.colon.fluid import FluidLevels
from colonkit.colon.frame import Frame
from colonkit.colon.guidance import NO_GUIDANCE, Guidance
from colonkit.colon.link import SemanticPath, link_pieces
from colonkit.colon.lumen import Lumen
from colonkit.colon.model import ColonModel
from colonkit.colon.pieces import split_at_necks
from colonkit.colon.regions import Regions
from colonkit.colon.route import CATHETER_RADIUS_MM, find_route
from colonkit.colon.sections import ASCENDING, CECUM, CLASS_COUNT
from colonkit.colon.survey import Survey
from colonkit.correction.layout import usual_sections
from colonkit.correction.overlay import Overlay
from colonkit.errors import RefusedInputError
from colonkit.scan.grid import Grid
from colonkit.scan.sampling import box_of, box_under, flat_indices, grown, lattice_over, part_of, sampled

NO_SECTION = CECUM + 1
"""The label of colon whose section is not known."""
_LEAST_ML, _LARGEST_BOX_MM = 1.0, 1000.0
_SPARE_SHARE = 0.05
_RIM_CELLS = 2  # how far a labelled voxel may lie from a cell of the room, and still go with it
_OTHER = 255
_SAMPLES, _NEIGHBOURS = 20_000, np.r_[np.zeros((1, 3), int), np.eye(3, dtype=int), -np.eye(3, dtype=int)]
_DOUBT = 1e-4  # a label is all but certain
_TRUNK_OVER_COLON = (1.0, 1.4, 1.4)  # in height, depth and width


@dataclass(frozen=True, eq=False)
class Shape:
    """The room in which labels may lie. It is costly to survey, and cheap to ask again when only labels change."""

    survey: Survey
    """Its regions are its basins, and it has no features."""

    @classmethod
    def of(
        cls, is_room: np.ndarray, grid: Grid, is_clear: np.ndarray | None = None, hu: np.ndarray | None = None
    ) -> Self:
        """`grid` has the segmenter's cells, and none at its edge is room. Cells that are not clear hold some wall.

        With the scan's `hu` on those cells, gaps are bridged along its soft tissue.
        """
        cells = np.flatnonzero(is_room)
        _require_volume(len(cells) * grid.voxel_ml)
        order = np.full(is_room.size, -1, np.int32)
        order[cells] = np.arange(len(cells), dtype=np.int32)
        is_clear = is_room if is_clear is None else is_clear
        height = smooth_depth(is_clear)
        height += 1
        height *= is_room
        kind = is_room.view(np.uint8)
        body = Body(kind if hu is None else hu, is_room, grid)
        lumen = Lumen(body, FluidLevels(None, None, np.inf, cells[:0]), kind, height, cells, order, is_clear)
        basins = find_basins(lumen)
        pieces, each = split_at_necks(basins), np.arange(len(basins))
        contacts = basins.passes, np.ones(len(basins.passes))
        regions = Regions(basins.of_cell, each, each, pieces.of_basin, basins.volume_ml, basins.centre_mm, *contacts)
        return cls(Survey(lumen, basins, pieces, regions, Frame(np.zeros(3), np.ones(3)), {}))

    @classmethod
    def round(cls, labels: np.ndarray, grid: Grid) -> Self:
        """With no room but the labels' own. `grid` may have its axes in any order."""
        oriented = grid.oriented()
        cells = lattice_over(oriented, box_of(grid.view_on(oriented, labels)), CELL_MM, margin=4)
        if max(cells.shape) * CELL_MM > _LARGEST_BOX_MM:
            raise RefusedInputError(f"The labels span over {_LARGEST_BOX_MM:.0f} mm, which no colon does.")
        return cls.of(labelled_cells(labels, grid, cells), cells)

    @classmethod
    def among(cls, labels: np.ndarray, grid: Grid, survey: Survey) -> Self:
        """With room for the pieces of a scan's lumen that have no labels yet."""
        lumen, piece = survey.lumen, survey.pieces.of_basin.take(survey.basins.of_cell)
        is_room = labelled_cells(labels, grid, lumen.body.grid)
        share = groups.means(piece, is_room.take(lumen.cells), len(survey.pieces))
        is_room.put(lumen.cells[(share < _SPARE_SHARE).take(piece)], True)
        # Labels are often drawn over a thin wall, which only the scan shows.
        is_clear = is_room & (lumen.is_clear | (grown(lumen.is_clear.view(np.uint8), 1) == 0))
        return cls.of(is_room, lumen.body.grid, is_clear, lumen.body.hu)

    @property
    def grid(self) -> Grid:
        return self.survey.lumen.body.grid

    def labels_of_basins(self, labels: np.ndarray, grid: Grid) -> np.ndarray:
        index = np.floor(grid.to_kji(self.survey.to_lps(self.survey.basins.centre_mm)) + 0.5001).astype(int)
        return labels[tuple(index.clip(0, np.subtract(grid.shape, 1)).T)]

    def trace(self, of_basin: np.ndarray, model: ColonModel, guidance: Guidance = NO_GUIDANCE) -> Trace:
        """The centerline through the basins that have a label: a section, or `NO_SECTION`."""
        basins, is_kept = self.survey.basins, of_basin > 0
        _require_volume(basins.volume_ml[is_kept].sum())
        probabilities = self._probabilities(of_basin)
        box = self._box(is_kept)
        survey = replace(self.survey, frame=replace(box, half_size_mm=box.half_size_mm * _TRUNK_OVER_COLON))
        path = link_pieces(survey, probabilities, _ends(survey, probabilities), model, guidance)
        if guidance.cecum_lps_mm is None:
            path = _cecum_last(path, of_basin == CECUM)
        return trace_centerline(survey, find_route(survey, path, is_kept, guidance), guidance)

    def likeliest_sections(self, trace: Trace, of_basin: np.ndarray, model: ColonModel) -> np.ndarray:
        """The label of each centerline point, from the line's course alone."""
        is_kept = of_basin > 0
        return sections_along(self.survey, trace, self._probabilities(NO_SECTION * is_kept), is_kept, model)

    def spread(self, trace: Trace, section: np.ndarray, is_chosen: np.ndarray) -> np.ndarray:
        """For each cell: in the chosen basins, the section of the line beside it; else 0."""
        of_cell = is_chosen.take(self.survey.basins.of_cell).view(np.uint8)
        (cells,) = np.nonzero(of_cell)
        of_cell[cells] = section_of_cells(self.survey, trace, section, cells)
        return of_cell

    def overlay(self, of_cell: np.ndarray, labels: np.ndarray, grid: Grid) -> Overlay:
        """The labelled voxels that go with the cells whose value is not 0, each with that value."""
        values = np.zeros(self.grid.shape, np.uint8)
        values.put(self.survey.lumen.cells, of_cell)
        near = box_of(values, _RIM_CELLS + 1)
        values = values[near]
        values[(values == 0) & self.survey.lumen.body.inside[near]] = _OTHER
        values, cells = grown(values, _RIM_CELLS), part_of(self.grid, near)
        values *= values != _OTHER
        box = box_under(grid, cells)
        values = sampled(values, cells, part_of(grid, box))
        is_own = (values > 0) & (labels[box] > 0)
        return Overlay(flat_indices(is_own, box, grid), values[is_own])

    def basins_of(self, voxels: np.ndarray, grid: Grid) -> tuple[np.ndarray, float]:
        """Whether each basin holds any of these voxels, and the millilitres of them that lie outside the room."""
        some = voxels[:: len(voxels) // _SAMPLES + 1]
        index = np.rint(self.grid.to_kji(grid.to_lps(np.transpose(np.unravel_index(some, grid.shape))))).astype(int)
        around = np.ravel_multi_index(np.moveaxis(index[:, None] + _NEIGHBOURS, -1, 0), self.grid.shape, mode="clip")
        cells = self.survey.lumen.order[around].max(axis=1)
        is_held = np.bincount(self.survey.basins.of_cell[cells[cells >= 0]], minlength=len(self.survey.basins)) > 0
        return is_held, np.count_nonzero(cells < 0) / max(len(some), 1) * len(voxels) * grid.voxel_ml

    def _box(self, is_kept: np.ndarray) -> Frame:
        centre_mm, radius_mm = self.survey.basins.centre_mm[is_kept], self.survey.basins.radius_mm[is_kept, None] + 1
        low_mm, high_mm = (centre_mm - radius_mm).min(axis=0), (centre_mm + radius_mm).max(axis=0)
        return Frame((low_mm + high_mm) / 2, (high_mm - low_mm) / 2)

    def _probabilities(self, of_basin: np.ndarray) -> Probabilities:
        colon = np.where(of_basin > 0, 1 - _DOUBT, _DOUBT)
        shares = (np.minimum(of_basin, ASCENDING)[:, None] == np.arange(1, CLASS_COUNT)) + _DOUBT
        if (is_unknown := of_basin == NO_SECTION).any():
            places = self._box(of_basin > 0).to_shares(self.survey.basins.centre_mm[is_unknown])
            shares[is_unknown] = usual_sections(places)
        return Probabilities(colon, np.c_[1 - colon, colon[:, None] * shares / shares.sum(axis=1, keepdims=True)])


def labelled_cells(labels: np.ndarray, grid: Grid, cells: Grid) -> np.ndarray:
    """Which cells hold a label at their centre. The outermost never do."""
    return np.pad(sampled(labels, grid, cells)[2:-2, 2:-2, 2:-2] > 0, 2)


def _require_volume(volume_ml: float) -> None:
    if volume_ml < _LEAST_ML:
        raise RefusedInputError(f"The label map would hold under {_LEAST_ML:g} mL of colon.")


def _ends(survey: Survey, probabilities: Probabilities) -> tuple[int, int]:
    """The widest basins of the first and the last section that there is. Of a rectum, the lowest that is no sliver."""
    basins, stage = survey.basins, probabilities.sections @ np.arange(CLASS_COUNT - 1)
    merit = np.log(basins.radius_mm + 1) / 2 - 100 * (probabilities.colon < 0.5)
    first, objects = np.argmax(merit - stage), survey.pieces.object_of_piece[survey.pieces.of_basin]
    is_rectum = (stage < 0.5) & (probabilities.colon > 0.5) & (objects == objects[first])
    if (is_foot := is_rectum & (basins.radius_mm > CATHETER_RADIUS_MM)).any():
        first = np.argmin(np.where(is_foot, basins.centre_mm[:, 0], np.inf))
    return int(first), int(np.argmax(merit + stage))


def _cecum_last(path: SemanticPath, is_cecum: np.ndarray) -> SemanticPath:
    """Linking counts the cecum as ascending colon, so after a long gap it may run up that instead of down."""
    (landings,) = np.nonzero(path.is_gap & is_cecum[path.enter[1:]])
    if not len(landings) or is_cecum[path.leave[-1]]:
        return path
    start = landings[0] + 1

    def turned(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return np.r_[before[:start], after[start:][::-1]]

    enter, leave = turned(path.enter, path.leave), turned(path.leave, path.enter)
    return SemanticPath(turned(path.pieces, path.pieces), enter, leave, turned(path.is_gap, path.is_gap))
