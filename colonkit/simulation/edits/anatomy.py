"""Collapses, attachments and small bowel gas, painted into a scan."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_dilation

from colonkit.curves import resample
from colonkit.scan.grid import Grid
from colonkit.scan.sampling import box_of, part_of
from colonkit.simulation import contacts
from colonkit.simulation.body import fit_body
from colonkit.simulation.canvas import FAR_MM, FAT_HU, SOFT_HU, Canvas, boxes_round, positions_mm, voxel_width_mm
from colonkit.simulation.cases import GAS_BELOW_HU, TAGGED_ABOVE_HU, ColonCase, Label, is_colon, landmark_indices
from colonkit.simulation.collapses import bore_mm, place_collapses
from colonkit.simulation.course import Course, calibre_mm, nearest_stations
from colonkit.simulation.edits.voxels import Seed, edited, measure_noise_hu, rough_distance_mm
from colonkit.simulation.fluid import Contents
from colonkit.simulation.large_bowel import Opening
from colonkit.simulation.physics import acquire
from colonkit.simulation.settings import ATTACHABLE, DOWN_LPS
from colonkit.simulation.small_bowel import add_small_bowel

_WIDEST_MM = 48  # no colon lies further from its centerline


def collapse(
    case: ColonCase, seed: Seed, lengths_mm: Sequence[float], within_mm: tuple[float, float] = (0, np.inf)
) -> ColonCase:
    """Close stretches of these lengths, `within_mm` of the anus. They become a cord of tissue, in fat or in tissue."""
    rng = np.random.default_rng(seed)
    course, grid = course_of(case), case.scan.grid
    hu, labels, noise_hu = case.scan.hu.copy(), case.labels.copy(), measure_noise_hu(case)
    spans = place_collapses(rng, lengths_mm, course.sections, within_mm)
    for span in spans:
        bore = bore_mm(rng, [span], len(course.points_mm))
        narrowed_mm = course.points_mm[bore < _WIDEST_MM]
        (box,) = boxes_round(grid, narrowed_mm.min(0)[None] - _WIDEST_MM, narrowed_mm.max(0)[None] + _WIDEST_MM)
        near_hu, near_labels, near_grid = hu[box], labels[box], part_of(grid, box)
        colon = is_colon(near_labels)
        points_mm = positions_mm(near_grid, np.flatnonzero(colon))
        stations = nearest_stations(points_mm, near_labels[colon], course.points_mm, course.borders)
        off_axis_mm = np.linalg.norm(points_mm - course.points_mm[stations], axis=1)
        beyond_mm = np.zeros(colon.shape, np.float32)
        beyond_mm[colon] = off_axis_mm - np.where(bore < _WIDEST_MM, bore, np.inf)[stations]
        closed = beyond_mm > 0
        near_labels[closed] = 0
        # The old wall's partial volume would leave a ghost of it.
        rim = (rough_distance_mm(closed, grid.spacing_kji_mm, 3.5) <= 3.5) & (near_labels == 0)
        filled = closed | (rim & ((near_hu < -150) | (near_hu > 130)))
        outer = (beyond_mm[filled] > 9) | ~closed[filled]
        tissue_hu = np.where(outer, rng.choice([FAT_HU, SOFT_HU]), SOFT_HU)
        near_hu[filled] = tissue_hu + noise_hu * rng.standard_normal(len(tissue_hu))
    collapsed_mm = sorted([*case.collapsed_mm, *((float(start), float(stop)) for start, stop in spans)])
    return replace(edited(case, "collapse", hu, labels), collapsed_mm=tuple(collapsed_mm))


def attach(case: ColonCase, seed: Seed, organ: str, *, broad: bool = False) -> ColonCase:
    """Join "lung", "stomach" or "small_bowel" to the colon, by a channel or across a `broad`, thin wall.

    A small bowel with next to nothing in it is given gas first. A case without the organ comes back as it was.
    """
    if organ not in ATTACHABLE:
        raise ValueError(f"only {', '.join(ATTACHABLE)} can be attached, not {organ}")
    rng = np.random.default_rng(seed)
    if (
        organ == "small_bowel"
        and np.count_nonzero(case.labels == Label.SMALL_BOWEL.value) * case.scan.grid.voxel_ml < 30
    ):
        case = add_small_bowel_gas(case, rng, gas_ml=rng.uniform(60, 250))
    canvas = Canvas(case.scan.grid, case.scan.hu.copy(), case.labels.copy(), np.zeros(case.labels.shape, np.float32))
    if not contacts.attach(rng, canvas, organ, broad=broad, noise_hu=0.6 * measure_noise_hu(case)):
        return case
    return replace(edited(case, "attach", canvas.hu, canvas.labels), attached=(*case.attached, organ))


def add_small_bowel_gas(case: ColonCase, seed: Seed, gas_ml: float) -> ColonCase:
    """Coil simulated loops from the cecum through the room that the colon, the bones and the skin leave."""
    rng = np.random.default_rng(seed)
    course, spacing_mm = course_of(case), case.scan.grid.spacing_kji_mm
    hu, labels = case.scan.hu.copy(), case.labels.copy()
    box = box_of(is_colon(labels), 10 / spacing_mm)
    near_hu, near_labels = hu[box], labels[box]
    # The simulator's origin is the anus.
    grid = Grid.upright(near_hu.shape, spacing_mm, part_of(case.scan.grid, box).to_lps((0, 0, 0)) - course.points_mm[0])
    course = replace(course, points_mm=course.points_mm - course.points_mm[0])

    firm = (near_labels != Label.SMALL_BOWEL.value) & ((near_labels > 0) | (near_hu < GAS_BELOW_HU) | (near_hu > 400))
    clearance_mm = rough_distance_mm(firm, spacing_mm, 6)
    # A lumen's wall lies about a voxel beyond its last voxel's centre.
    crowding_mm = np.where(clearance_mm > 6, 0, np.float32(FAR_MM + 0.7 * voxel_width_mm(grid)) - clearance_mm)
    canvas = Canvas(grid, near_hu.astype(np.float32), np.zeros(grid.shape, np.uint8), crowding_mm)
    contents = Contents(canvas)
    tagged_hu = near_hu[(near_labels > 0) & (near_hu > TAGGED_ABOVE_HU)]
    add_small_bowel(
        rng,
        canvas,
        contents,
        fit_body(rng, course.points_mm, course.radius_mm, fat_mm=10),
        _valve(course),
        np.r_[course.balls(), _skin_and_bone(near_hu, near_labels, grid)],
        np.array(DOWN_LPS[case.position]),
        gas_ml=gas_ml,
        tagging_hu=float(np.median(tagged_hu)) if len(tagged_hu) else 0,
        tagged_share=1,
        refluxed=rng.random() < 0.7,
        length_mm=0,
    )
    contents.pour()
    painted = (canvas.hu != near_hu) & ~firm
    new_hu = acquire(rng, canvas.hu, grid, blur_mm=0.4, noise_hu=measure_noise_hu(case))[painted]
    near_hu[painted] = new_hu
    lumen = (new_hu < GAS_BELOW_HU) | (new_hu > TAGGED_ABOVE_HU)
    is_bowel = (canvas.labels[painted] > 0) | (near_labels[painted] > 0)
    near_labels[painted] = np.where(lumen & is_bowel, Label.SMALL_BOWEL, 0)
    return edited(case, "add_small_bowel_gas", hu, labels)


def course_of(case: ColonCase) -> Course:
    line_mm = resample(case.centerline_lps_mm, 1)
    borders = landmark_indices(line_mm, case.landmarks_lps_mm)
    step = np.ceil(4 / case.scan.grid.spacing_kji_mm).astype(int)
    sample = case.labels[:: step[0], :: step[1], :: step[2]]
    colon = is_colon(sample)
    stations = nearest_stations(case.scan.grid.to_lps(np.argwhere(colon) * step), sample[colon], line_mm, borders)
    return Course(line_mm, calibre_mm(stations, len(line_mm), case.scan.grid.voxel_ml * 1000 * step.prod()), borders)


def _valve(course: Course) -> Opening:
    station = len(course.points_mm) - 55
    tangent = (course.points_mm[station + 10] - course.points_mm[station - 10]) / 20
    outward = np.array([1, 0.1, 0]) - tangent * tangent[0]
    outward /= np.linalg.norm(outward)
    return Opening(station, course.points_mm[station] + outward * course.radius_mm[station], outward)


def _skin_and_bone(hu: np.ndarray, labels: np.ndarray, grid: Grid) -> np.ndarray:
    """Rows of x, y, z and radius. Those on the skin are large enough to cover the body wall."""
    step = np.ceil(11 / grid.spacing_kji_mm).astype(int)
    hu, labels = (array[:: step[0], :: step[1], :: step[2]] for array in (hu, labels))
    skin = (hu < -900) & (labels == 0) & binary_dilation(hu > -200)
    places_mm = [grid.to_lps(np.argwhere(mask) * step) for mask in (skin, (hu > 200) & (labels == 0))]
    return np.concatenate([np.c_[mm, np.full(len(mm), radius)] for mm, radius in zip(places_mm, (22, 9), strict=True)])
