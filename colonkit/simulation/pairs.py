"""One simulated patient in two positions, with the true correspondence between them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from colonkit import curves
from colonkit.scan.grid import Grid
from colonkit.simulation.body import Body
from colonkit.simulation.canvas import voxel_width_mm
from colonkit.simulation.cases import ColonCase
from colonkit.simulation.collapses import bore_mm, place_collapses
from colonkit.simulation.colonography import simulate_colonography
from colonkit.simulation.course import Course, draw_anatomy
from colonkit.simulation.large_bowel import draw_lumen
from colonkit.simulation.packing import settle
from colonkit.simulation.randomness import Warp, wander
from colonkit.simulation.settings import DOWN_LPS, Settings
from colonkit.simulation.tubes import Lumen

_BEAD = 10  # stations
# At the anus, the four borders and the cecum; and midway between them. The sigmoid and transverse colon hang on a
# mesentery, and the rest is fixed to the back.
_MOBILITY = (0, 0.15, 0.3, 1, 0.45, 0.3, 0.4, 1, 0.4, 0.35, 0.8)
_SWING_MM, _WARP_MM, _SLIDE_MM = 38.0, 28.0, 16.0  # so that landmarks move as far as in real pairs


@dataclass(frozen=True, eq=False)
class DrawnColon:
    """A colon whose folds belong to its stations, so that they go wherever its course is moved."""

    course: Course
    bore_mm: np.ndarray
    wall_seed: int
    has_thick_sigmoid: bool

    def lumen(self, grid: Grid) -> Lumen:
        rng = np.random.default_rng(self.wall_seed)
        lumen = draw_lumen(rng, grid, self.course, self.bore_mm, self.has_thick_sigmoid)
        return lumen.within(self.bore_mm[lumen.station] - lumen.off_axis_mm, voxel_width_mm(grid))


@dataclass(frozen=True, eq=False)
class ColonPair:
    a: ColonCase
    b: ColonCase
    a_lps_mm: np.ndarray
    """Row n of this and of `b_lps_mm` is the middle of one ring of the colon's wall."""
    b_lps_mm: np.ndarray


def simulate_pair(
    seed: int,
    *,
    positions: tuple[str, str] = ("supine", "prone"),
    collapses_mm: tuple[tuple[float, ...], tuple[float, ...]] | None = None,
    **overrides: Any,
) -> ColonPair:
    """Two scans of one colon. Its loops swing, it slides and stretches, and its gas, fluid and collapses differ.

    Args:
        seed: any whole number from 0 up. The same arguments always give the same pair.
        positions: how the patient lies in each scan.
        collapses_mm: the lengths of each scan's closed stretches. By default they are drawn, for each on its own.
        overrides: other fields of `Settings`, for both scans.
    """
    anatomy, turning, *sides = np.random.default_rng([seed, 2]).spawn(4)
    patient = replace(Settings.draw(anatomy), **overrides)
    is_thick = patient.has_thick_sigmoid
    course, body = draw_anatomy(anatomy, distension=patient.distension, narrow_sigmoid=is_thick, fat_mm=patient.fat_mm)
    fall = np.subtract(DOWN_LPS[positions[1]], DOWN_LPS[positions[0]]) / 2
    courses, cases = (course, _turned(turning, course, body, fall)), []
    for side, (rng, position, lying) in enumerate(zip(sides, positions, courses, strict=True)):
        lengths_mm = collapses_mm[side] if collapses_mm else Settings.draw(rng).collapses_mm
        spans = place_collapses(rng, lengths_mm, lying.sections)
        colon = DrawnColon(lying, bore_mm(rng, spans, len(lying.points_mm)), seed, is_thick)
        settings = replace(patient, position=position, collapses_mm=())
        case = simulate_colonography(seed, cast=colon, **vars(settings))
        closed_mm = curves.arc_lengths_mm(lying.points_mm)[np.array(spans, int).reshape(-1, 2)].tolist()
        name = f"pair-{seed:05d}"
        cases.append(
            replace(
                case,
                name=f"{name}-{position}",
                patient=name,
                collapsed_mm=tuple((start_mm, stop_mm) for start_mm, stop_mm in closed_mm),
                settings=replace(settings, collapses_mm=lengths_mm),
            )
        )
    return ColonPair(cases[0], cases[1], courses[0].points_mm, courses[1].points_mm)


def _turned(rng: np.random.Generator, course: Course, body: Body, fall: np.ndarray) -> Course:
    """The same stations, after the patient has turned so that gravity gains the direction `fall`."""
    count = len(course.points_mm)
    stations = np.arange(count)
    beads = np.linspace(0, count - 1, count // _BEAD).astype(int)
    mobility = np.interp(np.interp(beads, course.borders, np.arange(6)), np.linspace(0, 5, 11), _MOBILITY)

    # Gas rises into what is now on top.
    sunk = (course.points_mm - course.points_mm.mean(axis=0)) @ fall / 100
    swelling = np.exp(rng.normal(0, 0.1) + 0.13 * wander(rng, count, 70) - 0.15 * sunk)
    radius_mm = np.minimum(course.radius_mm * swelling, 38)
    # The last radius sets how many stations are swept, and so the draw of the folds: it must stay.
    radius_mm += (course.radius_mm - radius_mm) * np.interp(stations, [count - 60, count - 1], [0, 1])

    swing = np.stack([wander(rng, len(beads), 9) for _ in range(3)], axis=1) + 0.5 * fall
    beads_mm = Warp(rng, _WARP_MM).move(course.points_mm[beads]) + _SWING_MM * mobility[:, None] * swing
    beads_mm -= (beads_mm[0] - course.points_mm[0]) * np.exp(-beads / 300)[:, None]
    hold = np.where(beads < 2 * _BEAD, 1, 0.1 * (1 - mobility))
    floor_mm = np.interp(beads, course.borders[:2], [0, 50])
    beads_mm = settle(beads_mm, radius_mm[beads], hold, body, body.spine_balls(), floor_mm)

    # The wall also slides round its bends, so that the course alone does not give the answer away.
    slid = stations + _SLIDE_MM * wander(rng, count, 90) * np.minimum(np.minimum(stations, stations[::-1]) / 200, 1)
    path_mm = curves.smooth(np.column_stack([np.interp(stations, beads, axis) for axis in beads_mm.T]), 4)
    points_mm = np.column_stack([np.interp(slid, stations, axis) for axis in path_mm.T])
    return Course(points_mm, radius_mm, course.borders)
