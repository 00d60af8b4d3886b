"""The pieces in which an imported label map and the automatic result differ."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from colonkit.colon.body import CELL_MM
from colonkit.colon.depth import smooth_depth
from colonkit.colon.sections import ASCENDING, CECUM, SECTIONS
from colonkit.correction.actions import Change, Click, Side
from colonkit.errors import RefusedInputError
from colonkit.scan.grid import Grid
from colonkit.scan.sampling import box_of, box_under, flat_indices, grown, lattice_over, part_of, sampled

_LEAST_ML, _LEAST_SECTION_ML = 0.5, 5.0  # a border that moves by under a centimetre is a matter of opinion
_SECTION_WEIGHT = 0.25  # a misnamed millilitre is a lesser fault than a missing one
_REACH_MM = 10.0
_ONLY_IMPORTED, _ONLY_AUTOMATIC, _SECTION = 1, 2, 3


@dataclass(frozen=True, eq=False)
class Difference:
    at_lps_mm: tuple[float, ...]
    """A place well inside it: look there, and give it to `TakeSide`."""
    size: float
    """In millilitres for the colon, and in millimetres for the artery."""
    description: str
    is_imported: bool
    is_automatic: bool
    """Whether each side has something here. If both do, they differ in its section or its course."""

    def change_by(self, side: Side) -> Change:
        """What taking this side does, if the other is there now."""
        if self.is_imported and self.is_automatic:
            return Change.RENAMING
        return Change.GAIN if self.is_imported == (side is Side.IMPORTED) else Change.LOSS

    def distance_mm(self, point_lps_mm: np.ndarray) -> float:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Comparison[AnyDifference: Difference]:
    disagreement: float
    """From 0 to 1: the share of all that either side holds which lies in `differences`."""
    differences: tuple[AnyDifference, ...]
    """The largest first."""

    def at(self, click: Click) -> AnyDifference:
        apart_mm = [difference.distance_mm(np.array(click.at_lps_mm)) for difference in self.differences]
        if min(apart_mm, default=np.inf) > _REACH_MM:
            raise RefusedInputError(f"The import and the automatic result do not differ at {click.where}.")
        return self.differences[int(np.argmin(apart_mm))]


@dataclass(frozen=True, eq=False)
class LabelDifference(Difference):
    cells: np.ndarray
    """On `grid`: true in the piece."""
    grid: Grid
    rim_cells: int

    def distance_mm(self, point_lps_mm: np.ndarray) -> float:
        cells = np.argwhere(self.cells)
        return float(np.linalg.norm(cells - self.grid.to_kji(point_lps_mm), axis=1).min() * CELL_MM)

    def voxels(self, imported: np.ndarray, automatic: np.ndarray, grid: Grid) -> np.ndarray:
        """The flat indices of the voxels in which the two maps differ in this way here."""
        box = box_under(grid, self.grid)
        is_near = sampled(grown(self.cells.view(np.uint8), self.rim_cells + 2), self.grid, part_of(grid, box)) > 0
        is_near &= imported[box] != automatic[box]
        is_near &= ((imported[box] > 0) == self.is_imported) & ((automatic[box] > 0) == self.is_automatic)
        return flat_indices(is_near, box, grid)


def compare_colons(
    imported: np.ndarray, automatic: np.ndarray, grid: Grid, *, has_sections: bool
) -> Comparison[LabelDifference]:
    """Both are label maps on `grid`. Walls that are drawn a voxel apart are no difference.

    Sections are compared only if the import has its own, and the cecum only if it names one.
    """
    corners = np.array([[(side.start, side.stop) for side in box_of(labels)] for labels in (imported, automatic)])
    if not len(corners := corners[corners[:, 0, 1] > 0]):
        return Comparison(0.0, ())
    rim_cells = int(np.ceil(grid.spacing_kji_mm.max() / CELL_MM))
    box = tuple(map(slice, corners[..., 0].min(axis=0), corners[..., 1].max(axis=0)))
    lattice = lattice_over(grid, box, CELL_MM, rim_cells + 3)
    theirs, ours = (sampled(labels, grid, lattice) for labels in (imported, automatic))
    ours = in_terms_of(theirs, ours)
    is_shared = (theirs > 0) & (ours > 0)
    is_apart = grown(is_shared.view(np.uint8), rim_cells) == 0
    kinds = {
        _ONLY_IMPORTED: (theirs > 0) & is_apart,
        _ONLY_AUTOMATIC: (ours > 0) & is_apart,
        _SECTION: is_shared & (theirs != ours) & has_sections,
    }
    found = [
        piece
        for kind, is_different in kinds.items()
        for piece in _pieces(is_different, kind, theirs, ours, lattice, rim_cells)
    ]
    weighed_ml = [d.size * (_SECTION_WEIGHT if d.is_imported and d.is_automatic else 1) for d in found]
    whole_ml = max(int(np.count_nonzero(theirs | ours)), 1) * lattice.voxel_ml
    return Comparison(min(sum(weighed_ml) / whole_ml, 1.0), tuple(found[n] for n in np.argsort(weighed_ml)[::-1]))


def in_terms_of(imported: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The labels with the cecum as ascending colon, unless the import names a cecum."""
    return labels if imported.max() == CECUM else np.minimum(labels, ASCENDING)


def _pieces(
    is_different: np.ndarray, kind: int, theirs: np.ndarray, ours: np.ndarray, lattice: Grid, rim_cells: int
) -> list[LabelDifference]:
    if not is_different.any():
        return []
    parts, _ = ndimage.label(is_different)
    volume_ml = np.bincount(parts[is_different]) * lattice.voxel_ml
    boxes, found, margin = ndimage.find_objects(parts), [], rim_cells + 2
    for part in np.flatnonzero(volume_ml >= (_LEAST_SECTION_ML if kind == _SECTION else _LEAST_ML)):
        box = tuple(slice(side.start - margin, side.stop + margin) for side in boxes[part - 1])
        cells, grid = parts[box] == part, part_of(lattice, box)
        deepest = np.unravel_index(smooth_depth(cells).argmax(), cells.shape)
        if kind == _SECTION:
            names = (SECTIONS[min(labels[box][deepest], CECUM) - 1].name.lower() for labels in (theirs, ours))
            what = "is {} in the import, and {} in the automatic result".format(*names)
        else:
            what = "is only in the " + ("import" if kind == _ONLY_IMPORTED else "automatic result")
        sides = kind != _ONLY_AUTOMATIC, kind != _ONLY_IMPORTED
        at_lps_mm, size = tuple(grid.to_lps(deepest).tolist()), float(volume_ml[part])
        found.append(LabelDifference(at_lps_mm, size, f"{size:.1f} mL {what}.", *sides, cells, grid, rim_cells))
    return found
