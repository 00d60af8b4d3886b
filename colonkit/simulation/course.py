"""The colon's course and calibre: drawn from the statistics of real ones, then given loops that they never had."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from colonkit.curves import arc_lengths_mm, resample, smooth, spline
from colonkit.simulation.body import Body, fit_body
from colonkit.simulation.cases import LANDMARKS
from colonkit.simulation.packing import settle
from colonkit.simulation.randomness import Warp, wander
from colonkit.simulation.shape_statistics import KNOTS, ShapeStatistics, shipped_statistics

_BEAD_MM = 10.0
_SIGMOID, _TRANSVERSE, _ASCENDING = 1, 3, 4


@dataclass(frozen=True, eq=False)
class Course:
    """A centerline in stations 1 mm apart, from the lowest point of the rectal lumen (the origin) to the cecum."""

    points_mm: np.ndarray
    radius_mm: np.ndarray
    borders: np.ndarray
    """The station of each of `LANDMARKS`."""

    @property
    def landmarks_mm(self) -> dict[str, np.ndarray]:
        return dict(zip(LANDMARKS, self.points_mm[self.borders], strict=True))

    @property
    def sections(self) -> np.ndarray:
        """At each station, from 1 for the rectum to 5 for the ascending colon with the cecum."""
        return np.searchsorted(self.borders[1:-1], np.arange(len(self.points_mm)), "right") + 1

    @property
    def top_mm(self) -> float:
        return float((self.points_mm[:, 2] + self.radius_mm).max())

    def balls(self) -> np.ndarray:
        """Rows of x, y, z and radius that cover the colon."""
        return np.c_[self.points_mm, self.radius_mm][::-10]


def draw_anatomy(
    rng: np.random.Generator,
    *,
    distension: float = 1.0,
    narrow_sigmoid: bool = False,
    fat_mm: float = 20.0,
    statistics: ShapeStatistics | None = None,
) -> tuple[Course, Body]:
    """A colon, and the trunk that holds it."""
    statistics = statistics or shipped_statistics()
    sections_mm = _draw_sections(rng, statistics)
    beads_mm = np.concatenate([sections_mm[0][:1], *(section[1:] for section in sections_mm)])
    borders = np.cumsum([0, *(len(section) - 1 for section in sections_mm)])
    # Half of the real spread is common to all sections, and `distension` stands for that.
    radii_mm = distension * np.exp(statistics.log_radius_mm[0] + 0.6 * statistics.log_radius_mm[1] * rng.normal(size=5))
    radii_mm[_SIGMOID] *= rng.uniform(0.65, 0.95) if narrow_sigmoid else rng.uniform(1, 1.25)
    radius_mm = _calibre(rng, radii_mm.clip((11, 6.5, 8, 11, 15), (27, 22, 25, 29, 33)), borders)

    body = fit_body(rng, beads_mm, radius_mm, fat_mm)
    hold = np.zeros(len(beads_mm))
    hold[borders], hold[: borders[1]], hold[:2] = 0.08, 0.15, 1
    floor_mm = np.interp(np.arange(len(beads_mm)), borders[:2], [0, 50])
    beads_mm = settle(beads_mm, radius_mm, hold, body, body.spine_balls(), floor_mm)

    points_mm = resample(smooth(resample(beads_mm, 1), 4), 1)
    along_mm = arc_lengths_mm(beads_mm)
    stations = along_mm / along_mm[-1] * (len(points_mm) - 1)
    radius_mm = gaussian_filter1d(np.interp(np.arange(len(points_mm)), stations, radius_mm), 3, mode="nearest")
    course = Course(points_mm, radius_mm, np.rint(stations[borders]).astype(int))
    return course, body.holding(points_mm, radius_mm)


def nearest_stations(points_mm: np.ndarray, labels: np.ndarray, line_mm: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """For labelled points of a colon, the nearest station in or just beyond their own section."""
    stations, sections = np.zeros(len(points_mm), np.intp), labels.clip(max=5)
    for section in np.unique(sections).tolist():
        start, stop = max(borders[section - 1] - 20, 0), borders[section] + 20
        own = sections == section
        stations[own] = start + 2 * KDTree(line_mm[start:stop:2]).query(points_mm[own])[1]
    return stations


def calibre_mm(stations: np.ndarray, count: int, voxel_mm3: float) -> np.ndarray:
    """The radius at each of `count` stations, from the station of each voxel of lumen."""
    area_mm2 = np.bincount(stations, minlength=count) * voxel_mm3
    return np.sqrt(gaussian_filter1d(area_mm2, 8) / np.pi).clip(4)


def _draw_sections(rng: np.random.Generator, statistics: ShapeStatistics) -> list[np.ndarray]:
    weights = rng.normal(size=len(statistics.modes_mm)).clip(-2, 2)
    line_mm = Warp(rng, 10).move(statistics.mean_mm + np.tensordot(weights, statistics.modes_mm, 1))
    line_mm = _to_human_size(rng, line_mm - line_mm[0])
    for section, shift_mm in _redundancies(rng):
        start, stop = KNOTS[section : section + 2]
        share = np.linspace(0, 1, stop - start + 1)
        weight = share**2 if section == _ASCENDING else np.sin(np.pi * share ** rng.uniform(0.7, 1.4)) ** 2
        # A sideways swing rounds the loop's apex, and may cross its limbs.
        swing = np.gradient(weight)[:, None] * len(weight) * (section != _ASCENDING)
        line_mm[start : stop + 1] += weight[:, None] * shift_mm + swing * rng.normal(0, (8, 5, 0))
    # No loop hangs below the pelvic floor.
    line_mm[KNOTS[1] :, 2] = 45 + np.logaddexp(0, (line_mm[KNOTS[1] :, 2] - 45) / 12) * 12
    lengths_mm = np.exp(statistics.log_length_mm[0] + statistics.log_length_mm[1] * rng.normal(0.35, 1, 5))
    return [
        _meander(rng, spline(line_mm[start : stop + 1], 4), length_mm)
        for start, stop, length_mm in zip(KNOTS, KNOTS[1:], lengths_mm, strict=False)
    ]


def _to_human_size(rng: np.random.Generator, line_mm: np.ndarray) -> np.ndarray:
    """Modes and warps add up to giants and to colons beside their own pelvis. Real ones are 31 to 41 cm tall."""
    size_mm = np.clip(rng.normal((228, 155, 368), (18, 20, 38)), (175, 110, 285), (265, 200, 450))
    line_mm = line_mm * size_mm / np.ptp(line_mm, axis=0)
    above_mm = line_mm[KNOTS[2] :, :2]
    middle_mm = (above_mm.min(axis=0) + above_mm.max(axis=0)) / 2
    lean_mm = middle_mm.clip((-12, -105), (18, -45)) - middle_mm
    line_mm[:, :2] += lean_mm * (line_mm[:, 2:] / 200).clip(0, 1)
    return line_mm


def _redundancies(rng: np.random.Generator) -> list[tuple[int, np.ndarray]]:
    """A sigmoid that rises out of the pelvis, a transverse colon that hangs into it, and a cecum that wanders."""
    variants = [
        (0.4, _SIGMOID, rng.uniform((-70, -60, 40), (30, -10, 190))),
        (0.25, _TRANSVERSE, rng.uniform((-30, -30, -140), (30, 0, -30))),
        (0.2, _TRANSVERSE, rng.uniform((-30, -20, 20), (30, 10, 70))),
        (0.12, _ASCENDING, rng.uniform((20, -60, -50), (120, 0, 90))),
        (0.12, _ASCENDING, rng.uniform((0, -10, -70), (50, 30, -30))),
        (0.4, _ASCENDING, rng.uniform((-35, -10, -20), (-10, 20, 20))),
    ]
    return [(section, shift_mm) for chance, section, shift_mm in variants if rng.random() < chance]


def _meander(rng: np.random.Generator, line_mm: np.ndarray, length_mm: float) -> np.ndarray:
    """Beads on a line that winds round the given one until it is long enough. Averaging had straightened it."""
    count = len(line_mm)
    sigma = np.clip(count / 16, 3, 7) * rng.uniform(0.65, 1.2)
    waves = np.stack([wander(rng, count, sigma) for _ in range(3)], axis=1)
    tangents = np.gradient(line_mm, axis=0) / 4
    waves -= waves.mean(axis=0)
    waves -= 0.8 * tangents * (waves * tangents).sum(axis=1, keepdims=True)
    waves *= np.minimum(2 * np.sin(np.linspace(0, np.pi, count)), 1)[:, None]
    for amplitude_mm in range(4, 40, 2):
        winding_mm = line_mm + amplitude_mm * waves
        if arc_lengths_mm(winding_mm)[-1] >= length_mm:
            break
    return resample(winding_mm, _BEAD_MM)


def _calibre(rng: np.random.Generator, radii_mm: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """The radius at each bead: the rectum is a pear on its tip, and the cecum the widest part."""
    rectum, sigmoid, descending, transverse, ascending = radii_mm
    places = [0, 0.12, 0.35, 0.65, 1.1, 1.85, 2.3, 2.9, 3.2, 3.85, 4.3, 4.8, 5]
    values = [
        5,
        0.9 * rectum,
        1.45 * rectum,
        1.15 * rectum,
        1.1 * sigmoid,
        0.95 * sigmoid,
        descending,
        1.1 * descending,
    ]
    values += [0.95 * transverse, 1.08 * transverse, ascending, 1.15 * ascending, ascending]
    place = np.interp(np.arange(borders[-1] + 1), borders, np.arange(6))
    return np.interp(place, places, values) * np.exp(rng.uniform(0.05, 0.16) * wander(rng, len(place), 2.5))
