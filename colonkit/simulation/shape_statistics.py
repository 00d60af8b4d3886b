"""What the simulator keeps of real colons: a mean course, its main modes, and each section's length and calibre.

`python -m colonkit.simulation.shape_statistics DIR` rebuilds the shipped file from real shapes.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from colonkit.curves import arc_lengths_mm, points_at
from colonkit.simulation.cases import landmark_indices
from colonkit.simulation.real import RealShape, find_real_shapes

SHIPPED = Path(__file__).with_name("shape_statistics.json")
KNOTS = np.array([0, 8, 28, 44, 68, 80])
"""Which of a course's points are its landmarks. Points are evenly spaced between them."""
_MODES = 5  # fewer than the patients less one, so that no real course can be recovered
_FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class ShapeStatistics:
    mean_mm: np.ndarray
    """(81, 3): the course in LPS, from the anus at the origin."""
    modes_mm: np.ndarray
    """(modes, 81, 3): principal components, each one standard deviation long."""
    log_length_mm: np.ndarray
    """(2, 5): mean and standard deviation of the logarithm of each section's length."""
    log_radius_mm: np.ndarray
    """The same for the radius of a cylinder with the section's length and volume."""
    sources: np.ndarray
    """The names of the shapes."""


def measure_statistics(shapes: Sequence[RealShape]) -> ShapeStatistics:
    if len(shapes) < 2:
        raise ValueError("statistics need at least two shapes")
    courses_mm, lengths_mm, radii_mm = [], [], []
    for shape in shapes:
        line_mm = shape.centerline_lps_mm
        borders_mm = arc_lengths_mm(line_mm)[landmark_indices(line_mm, shape.landmarks_lps_mm)]
        courses_mm.append(points_at(line_mm, np.interp(np.arange(KNOTS[-1] + 1), KNOTS, borders_mm)) - line_mm[0])
        lengths_mm.append(np.diff(borders_mm))
        labels, grid = shape.read_labels()
        volumes_mm3 = np.bincount(labels[labels > 0], minlength=6)[1:6] * grid.voxel_ml * 1000
        radii_mm.append(np.sqrt(volumes_mm3 / lengths_mm[-1] / np.pi))
    mean_mm = np.mean(courses_mm, axis=0)
    _, sizes, modes = np.linalg.svd((courses_mm - mean_mm).reshape(len(shapes), -1), full_matrices=False)
    modes *= np.sign(modes.sum(axis=1, keepdims=True))  # the sign is otherwise up to the library
    modes_mm = (modes * sizes[:, None] / np.sqrt(len(shapes) - 1))[:_MODES].reshape(-1, *mean_mm.shape)
    spreads = [np.array([logs.mean(axis=0), logs.std(axis=0, ddof=1)]) for logs in np.log([lengths_mm, radii_mm])]
    names = np.array([shape.name for shape in shapes])
    return ShapeStatistics(mean_mm.round(1), modes_mm.round(1), spreads[0].round(3), spreads[1].round(3), names)


def rebuild_statistics(real: Path, path: Path = SHIPPED) -> None:
    """Measure the shapes under `real/shapes`, and write the statistics."""
    statistics = measure_statistics(find_real_shapes(real))
    record = {field.name: getattr(statistics, field.name).tolist() for field in fields(statistics)}
    path.write_text(json.dumps({"format_version": _FORMAT_VERSION, **record}) + "\n", encoding="utf-8")


@cache
def shipped_statistics() -> ShapeStatistics:
    record = json.loads(SHIPPED.read_bytes())
    return ShapeStatistics(**{field.name: np.array(record[field.name]) for field in fields(ShapeStatistics)})


if __name__ == "__main__":
    rebuild_statistics(Path(sys.argv[1]))
