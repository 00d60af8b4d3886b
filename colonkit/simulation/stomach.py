"""The stomach, with the duodenum."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from colonkit.curves import arc_lengths_mm, resample, smooth, spline
from colonkit.simulation.body import Body
from colonkit.simulation.canvas import Canvas, voxel_width_mm
from colonkit.simulation.cases import Label
from colonkit.simulation.fluid import Contents, Pools
from colonkit.simulation.packing import settle
from colonkit.simulation.randomness import log_uniform, texture, wander
from colonkit.simulation.tubes import Relief, sweep

# Fundus, body, antrum, pylorus and the duodenum's loop: x and y in the standard trunk, z from the left diaphragm.
_KNOTS_MM = np.array(
    [
        (48, -25, -42),
        (55, -70, -62),
        (42, -108, -105),
        (2, -120, -132),
        (-32, -98, -122),
        (-52, -65, -128),
        (-52, -55, -178),
        (-5, -62, -195),
        (32, -62, -160),
    ],
    float,
)
_PYLORUS = 4


def add_stomach(
    rng: np.random.Generator,
    canvas: Canvas,
    contents: Contents,
    body: Body,
    obstacles: np.ndarray,
    down: np.ndarray,
    *,
    volume_ml: float,
    tagging_hu: float,
    fluid_share: float,
) -> np.ndarray:
    """Returns rows of x, y, z and radius that cover it."""
    knots_mm = _KNOTS_MM + rng.normal(0, 7, _KNOTS_MM.shape)
    knots_mm[2:4, 2] -= rng.uniform(-15, 20 + volume_ml / 12)  # from a steer's horn to a J
    knots_mm[:, 2] += body.dome_mm / body.scale[2]
    knots_mm = body.place(knots_mm)
    beads_mm = spline(knots_mm, 10)
    pylorus = arc_lengths_mm(knots_mm)[_PYLORUS] / arc_lengths_mm(knots_mm)[-1]
    widest_mm = np.sqrt(volume_ml * 1000 / 520) + 2

    def calibre_mm(count: int) -> np.ndarray:
        places = pylorus * np.array([0, 0.3, 0.6, 0.85, 1, 1.1, 1.25])
        return np.interp(np.linspace(0, 1, count), places, [*widest_mm * np.array([1, 1, 0.75, 0.6]), 1, 10, 7])

    hold = np.r_[0.3, np.full(len(beads_mm) - 1, 0.03)]
    beads_mm = settle(beads_mm, 0.8 * calibre_mm(len(beads_mm)) + 3, hold, body, obstacles)
    line_mm = resample(smooth(resample(beads_mm, 1), 6), 1)
    count = len(line_mm)
    duodenum = np.arange(count) > pylorus * count
    bore_mm = gaussian_filter1d(calibre_mm(count), 3) * np.exp(0.1 * wander(rng, count, 15))
    bore_mm[int(1.2 * pylorus * count) :] *= (wander(rng, count, 15) + 0.3).clip(0, 1.3)[int(1.2 * pylorus * count) :]
    relief = Relief(
        np.where(duodenum, 6, 70), 0.3 * duodenum, 1.5 * duodenum, 0.1, 0.2 * wander(rng, count, 60).clip(-1, 1)
    )
    lumen = sweep(rng, canvas.grid, line_mm, bore_mm.clip(5), relief, septum_mm=5)
    # Rugae are deep in an empty stomach, and stretched flat in a full one.
    grain = texture(rng, lumen.points_mm * np.array((1, 0.6, 0.4), np.float32), 2)
    limit_mm = np.minimum(lumen.depth_mm, bore_mm.astype(np.float32)[lumen.station] * 1.2 - lumen.off_axis_mm)
    limit_mm += float(np.interp(widest_mm, [8, 28], [2.5, 0.6])) * (grain - 0.5)
    limit_mm = np.minimum(limit_mm, canvas.clearance_mm(lumen.voxels) - log_uniform(rng, 1.5, 5))
    lumen = lumen.within(limit_mm, voxel_width_mm(canvas.grid))

    pools = Pools(lumen, down, count)
    pools.fill(0, int(pylorus * count), fluid_share)
    pools.fill(int(pylorus * count) + 4, count, rng.choice([0.2, 0.7, 1]))
    fluid_hu = tagging_hu * (1 + rng.uniform(0, 0.15) * grain)
    labels = np.where(duodenum, Label.SMALL_BOWEL, Label.STOMACH).astype(np.uint8)
    contents.add(lumen, pools, fluid_hu, labels, wall_mm=3)
    return np.c_[line_mm, bore_mm.clip(5) + 2][::12]
