"""A colon's centerline, sections and measurements from its label map alone."""

from pathlib import Path

import numpy as np
import scipy

from colonkit.colon.borders import in_order
from colonkit.colon.calibre import measure_calibre, values_at
from colonkit.colon.centerline import Trace
from colonkit.colon.distension import measure_sections
from colonkit.colon.guidance import NO_GUIDANCE, Guidance
from colonkit.colon.lumen import GAS_HU
from colonkit.colon.model import ColonModel
from colonkit.colon.result import Centerline, Colon
from colonkit.colon.sections import CECUM
from colonkit.correction.shape import NO_SECTION, Shape
from colonkit.errors import RefusedInputError
from colonkit.scan.grid import Grid

_LARGEST_ML = 15_000.0  # five times a well inflated colon
_LEAST_KNOWN_SHARE = 0.8  # with less, the segmenter has missed a section, and so misplaced the others


def derive_colon(
    labels: np.ndarray,
    grid: Grid,
    *,
    has_sections: bool,
    automatic: np.ndarray | None = None,
    model: ColonModel | Path | str | None = None,
) -> Colon:
    """The centerline and measurements of a label map. The same voxels stay labelled, on the same grid.

    Args:
        labels: Indexed [k, j, i] on `grid`, in any axis order.
        grid: Where the voxels lie. The patient must lie as it says.
        has_sections: If so, labels are 0 or 1 to 6, and are kept as they are. If not, any value above 0 is colon, and
            sections are derived from the centerline's course.
        automatic: The segmenter's labels of the same scan, on `grid`. Derived sections follow them, if they hold most
            of the map. The course alone misleads where a long stretch is missing.
        model: It links pieces and places section borders.

    Raises:
        RefusedInputError: The map is all but empty, is far larger than a colon, or holds other values.
    """
    model = model if isinstance(model, ColonModel) else ColonModel.load(model)
    labels = checked_labels(labels, grid, has_sections=has_sections)
    shape = Shape.round(labels, grid)
    if has_sections:
        centerline = centerline_of(shape, labels, grid, model)
    else:
        labels, centerline = with_sections(shape, labels, grid, model, automatic)
    return measured(labels, grid, centerline, count_content(labels) * (1, np.nan))


def checked_labels(labels: np.ndarray, grid: Grid, *, has_sections: bool) -> np.ndarray:
    """As a new uint8 array."""
    if labels.shape != tuple(grid.shape):
        raise RefusedInputError(f"The label map has the shape {labels.shape}, not {tuple(grid.shape)}.")
    if not has_sections:
        checked = np.greater(labels, 0, order="C").view(np.uint8)
    elif not 0 <= labels.min() <= labels.max() <= CECUM or labels.dtype.kind not in "biu":
        raise RefusedInputError(f"A label map with sections must hold whole numbers from 0 to {CECUM}.")
    else:
        checked = labels.astype(np.uint8, order="C")
    if (volume_ml := np.count_nonzero(checked) * grid.voxel_ml) > _LARGEST_ML:
        raise RefusedInputError(f"The label map holds {volume_ml / 1000:.0f} L, which is no colon. Is it the scan?")
    return checked


def centerline_of(
    shape: Shape, labels: np.ndarray, grid: Grid, model: ColonModel, guidance: Guidance = NO_GUIDANCE
) -> Centerline:
    """Of labels that are sections."""
    return line_through(shape, shape.trace(shape.labels_of_basins(labels, grid), model, guidance), labels, grid)


def with_sections(
    shape: Shape, labels: np.ndarray, grid: Grid, model: ColonModel, automatic: np.ndarray | None
) -> tuple[np.ndarray, Centerline]:
    """A mask's voxels in sections, and the line through them."""
    is_kept, volume_ml = shape.labels_of_basins(labels, grid) > 0, shape.survey.basins.volume_ml
    known = is_kept * (0 if automatic is None else shape.labels_of_basins(automatic, grid))
    known *= volume_ml @ (known > 0) >= _LEAST_KNOWN_SHARE * (volume_ml @ is_kept)
    of_basin = np.where(known, known, NO_SECTION * is_kept)
    trace = shape.trace(of_basin, model)
    points_lps_mm = shape.survey.to_lps(trace.points_mm)
    section = shape.likeliest_sections(trace, of_basin, model)
    if automatic is not None and known.any():
        points_kji = grid.to_kji(points_lps_mm).T
        section = agreeing_with(values_at(automatic, points_kji) * values_at(labels, points_kji), section)
    sectioned = np.zeros_like(labels)
    near = shape.overlay(shape.spread(trace, section, of_basin > 0), labels, grid)
    sectioned.put(near.voxels, near.labels)
    strays = np.unravel_index(np.flatnonzero(labels > sectioned), labels.shape)
    sectioned[strays] = section[scipy.spatial.KDTree(points_lps_mm).query(grid.to_lps(np.transpose(strays)))[1]]
    return sectioned, Centerline(points_lps_mm, trace.radius_mm, section, trace.bridged_mm)


def agreeing_with(known: np.ndarray, likeliest: np.ndarray) -> np.ndarray:
    """The sections of a line's points, in order: those that are known, and the likeliest where these are 0."""
    each = np.arange(1, CECUM + 1)
    return in_order(100 * (known[:, None] == each) + (likeliest[:, None] == each)).astype(np.uint8) + 1


def line_through(shape: Shape, trace: Trace, labels: np.ndarray, grid: Grid) -> Centerline:
    """The trace with the sections that it passes through. A border in a collapse lies midway."""
    points_lps_mm = shape.survey.to_lps(trace.points_mm)
    met = values_at(labels, grid.to_kji(points_lps_mm).T)
    inside = np.flatnonzero(met) if met.any() else np.zeros(1, int)
    met = met[inside[np.rint(np.interp(np.arange(len(met)), inside, np.arange(len(inside)))).astype(int)]]
    section = in_order(met[:, None] == np.arange(1, CECUM + 1)) + 1
    return Centerline(points_lps_mm, trace.radius_mm, section.astype(np.uint8), trace.bridged_mm)


def count_content(labels: np.ndarray, hu: np.ndarray | None = None) -> np.ndarray:
    """The voxels of each section, and those of them that are gas, shape (sections, 2). The arrays may be flat."""
    voxels = np.flatnonzero(labels > 0)
    met = labels.take(voxels)
    is_gas = np.zeros(len(met), bool) if hu is None else hu.take(voxels) < GAS_HU
    return np.column_stack([np.bincount(own, minlength=CECUM + 1)[1:] for own in (met, met[is_gas])])


def measured(labels: np.ndarray, grid: Grid, centerline: Centerline, content: np.ndarray) -> Colon:
    """`content` is as from `count_content`."""
    calibre = measure_calibre(labels, grid, centerline.points_lps_mm)
    sections = measure_sections(centerline, calibre.diameter_mm, *(content * grid.voxel_ml).T)
    return Colon(labels, grid, centerline, calibre, sections, ())
