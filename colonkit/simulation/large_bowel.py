"""The colon's lumen and what opens off it: haustra, diverticula, the ileocecal valve and the appendix."""

from dataclasses import dataclass, replace

import numpy as np

from colonkit.curves import spline
from colonkit.scan.grid import Grid
from colonkit.simulation.canvas import AIR_HU, SOFT_HU, Canvas, capsules, chain, covered, voxel_width_mm
from colonkit.simulation.cases import Label
from colonkit.simulation.course import Course
from colonkit.simulation.randomness import wander
from colonkit.simulation.tubes import Lumen, Relief, sweep

# By section. Folds are 7, 10 and 15 mm high in descending, transverse and ascending colon (Thompson 2016).
_FOLD_SPACING_MM = np.array([38, 15, 17, 19, 22])
_FOLD_HEIGHT = np.array([0.4, 0.36, 0.38, 0.45, 0.48])
_POUCHING = np.array([0.1, 0.18, 0.18, 0.28, 0.24])


@dataclass(frozen=True, eq=False)
class Opening:
    """A place on the colon's wall."""

    station: int
    point_mm: np.ndarray
    outward: np.ndarray

    def beyond(self, *distances_mm: float) -> np.ndarray:
        return self.point_mm + np.outer(distances_mm, self.outward)


def draw_lumen(rng: np.random.Generator, grid: Grid, course: Course, bore_mm: np.ndarray, thick_sigmoid: bool) -> Lumen:
    """Where the colon is less distended, as beside a collapse, its folds are taller and thicker."""
    count = len(course.points_mm) - int(0.8 * course.radius_mm[-1])  # the tube's round end reaches the cecal pole
    section = course.sections[:count] - 1
    radius_mm = (course.radius_mm * np.interp(bore_mm, [0, 45], [0.6, 1]))[:count]
    slack = np.interp(radius_mm, [7, 18], [1, 0])
    spacing_mm = (_FOLD_SPACING_MM * rng.uniform(0.8, 1.25) * rng.uniform(0.85, 1.2, 5))[section]
    marked = (rng.uniform(0.6, 1.25) * rng.uniform(0.7, 1.2, 5))[section] * np.exp(0.15 * wander(rng, count, 40))
    thickness_mm = rng.uniform(1.6, 3.2) + 1.5 * slack + 1.5 * (section == 0)
    if thick_sigmoid:
        spacing_mm[section == 1] *= 0.75
        thickness_mm[section == 1] += 1.2
    relief = Relief(
        fold_spacing_mm=spacing_mm,
        fold_height=_FOLD_HEIGHT[section] * marked * (1 + 0.4 * slack),
        fold_thickness_mm=thickness_mm,
        pouching=_POUCHING[section] * marked * (1 + slack),
        flattening=0.1 * wander(rng, count, 40),
    )
    return sweep(rng, grid, course.points_mm[:count], radius_mm, relief, septum_mm=rng.uniform(1.2, 3.2))


def find_valve(rng: np.random.Generator, course: Course, lumen: Lumen) -> Opening:
    """On the inner side of the ascending colon, some 4 to 7 cm from the cecal pole."""
    station = course.borders[-1] - int(min(rng.uniform(40, 75), 0.5 * (course.borders[-1] - course.borders[-2])))
    return _opening(course, lumen, station, np.array([1, 0.3, 0]) + rng.normal(0, 0.3, 3))


def with_valve_lips(rng: np.random.Generator, grid: Grid, lumen: Lumen, valve: Opening) -> Lumen:
    """The valve bulges into the lumen."""
    near = np.flatnonzero(abs(lumen.station - valve.station) < 25)
    outside_mm = np.linalg.norm(lumen.points_mm[near] - valve.point_mm, axis=1) - rng.uniform(7, 13)
    share = lumen.share.copy()
    share[near] *= covered(outside_mm, voxel_width_mm(grid))
    return replace(lumen, share=share)


def paint_appendix(rng: np.random.Generator, canvas: Canvas, course: Course, lumen: Lumen, tagging_hu: float) -> None:
    """Empty, or holding gas or tagged fluid. The references label its lumen as small bowel."""
    base = _opening(course, lumen, int(lumen.station.max()), rng.normal((1, 0.5, -1), 0.5))
    steps_mm = (base.outward + rng.normal((0.4, 0, 0), 0.6, (4, 3))) * rng.uniform(6, 16)
    line_mm = spline(np.r_[base.beyond(-2, 6), base.beyond(6) + steps_mm.cumsum(axis=0)], 6)
    content_hu = rng.choice([SOFT_HU, AIR_HU, AIR_HU, max(tagging_hu, SOFT_HU)])
    _paint_pouches(canvas, *chain(canvas.grid, line_mm, rng.uniform(1.2, 3), 3), content_hu, Label.SMALL_BOWEL)


def paint_diverticula(rng: np.random.Generator, canvas: Canvas, course: Course, lumen: Lumen, count: int) -> None:
    """Pouches of gas on the sigmoid and descending colon. Those whose necks are shut are other gas."""
    stations = rng.triangular(course.borders[1], course.borders[2], course.borders[3], 6 * count).astype(int)
    wall = np.flatnonzero((abs(lumen.depth_mm - 0.5) < 0.5) & (lumen.share > 0.6))
    wall = rng.permutation(wall[np.isin(lumen.station[wall], stations)])[:count]
    outward = (lumen.points_mm[wall] - course.points_mm[lumen.station[wall]]) / lumen.off_axis_mm[wall, None]
    radius_mm, is_open = rng.uniform(1.8, 4.5, len(wall)), rng.random(len(wall)) < 0.6
    necks = np.c_[lumen.points_mm[wall], np.full(len(wall), 1.6)]
    sacs = np.c_[necks[:, :3] + outward * (radius_mm + np.where(is_open, 1.5, 3.5))[:, None], radius_mm]
    necks[~is_open] = sacs[~is_open]
    labels = np.where(is_open, course.sections[lumen.station[wall]], Label.OTHER_GAS)
    for label in np.unique(labels):
        voxels, depth_mm = capsules(canvas.grid, necks[labels == label], sacs[labels == label])
        _paint_pouches(canvas, voxels, depth_mm, AIR_HU, label)


def _paint_pouches(canvas: Canvas, voxels: np.ndarray, depth_mm: np.ndarray, content_hu: float, label: int) -> None:
    """Only through flesh: never into another organ's lumen, nor over what the colon holds."""
    width_mm = voxel_width_mm(canvas.grid)
    labels, hu = canvas.labels.take(voxels), canvas.hu.take(voxels)
    outside = canvas.clearance_mm(voxels) > -0.5
    canvas.blend(voxels, covered(depth_mm + 1.2, width_mm) * (labels == 0), SOFT_HU)
    canvas.blend(voxels, covered(depth_mm, width_mm) * outside * (labels <= Label.CECUM) * (hu < 150), content_hu)
    canvas.labels.put(voxels[(depth_mm > 0) & (labels == 0)], label)


def _opening(course: Course, lumen: Lumen, station: int, towards: np.ndarray) -> Opening:
    wall = np.flatnonzero((abs(lumen.station - station) < 4) & (abs(lumen.depth_mm) < 1.5))
    # Where the scan misses this stretch, the course stands in for the wall.
    spokes_mm = lumen.points_mm[wall] - course.points_mm[station]
    if not len(wall):
        spokes_mm = towards[None] * course.radius_mm[station] / np.linalg.norm(towards)
    directions = spokes_mm / np.linalg.norm(spokes_mm, axis=1, keepdims=True)
    best = (directions @ towards).argmax()
    return Opening(station, course.points_mm[station] + spokes_mm[best], directions[best])
