"""Ileum and jejunum: metres of coils, in runs that are empty, wet or full of gas."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from colonkit.curves import resample, smooth
from colonkit.simulation.body import Body
from colonkit.simulation.canvas import Canvas, voxel_width_mm
from colonkit.simulation.cases import Label
from colonkit.simulation.fluid import Contents, Pools
from colonkit.simulation.large_bowel import Opening
from colonkit.simulation.packing import coil
from colonkit.simulation.randomness import log_uniform, texture, wander
from colonkit.simulation.tubes import Relief, sweep

_EMPTY, _WET, _GAS = range(3)
_STEP_MM = 8
# From the valve: ileum in the pelvis and on the right, then jejunum on the upper left. In the standard trunk.
_ROUTE_MM = np.array(
    [(-35, -65, 115), (10, -75, 95), (-50, -100, 165), (25, -115, 160), (75, -85, 190), (55, -80, 265)]
)


def add_small_bowel(
    rng: np.random.Generator,
    canvas: Canvas,
    contents: Contents,
    body: Body,
    start: Opening,
    obstacles: np.ndarray,
    down: np.ndarray,
    *,
    gas_ml: float,
    tagging_hu: float,
    tagged_share: float,
    refluxed: bool,
    length_mm: float,
) -> None:
    """`refluxed` gas has come through the valve, and so lies mostly in one run from `start` upwards.

    The bowel is longer than `length_mm` if its gas needs the room.
    """
    gas_radius_mm = float(np.clip(rng.uniform(5.5, 9) + gas_ml / 110 * rng.uniform(0.6, 1.3), 5, 15))
    gas_mm = int(gas_ml * 1000 / (0.68 * np.pi * gas_radius_mm**2))
    count = max(int(length_mm), gas_mm + 150)
    runs = _draw_runs(rng, count, gas_mm, refluxed, wet_odds=rng.uniform(0.55, 1))
    bore_mm, wet_radius_mm = np.empty(count), rng.uniform(5, 9)
    for kind, first, last in runs:
        bore_mm[first:last] = (-2, wet_radius_mm * rng.uniform(0.7, 1.3), gas_radius_mm * rng.uniform(0.85, 1.1))[kind]
        if first and rng.random() < 0.4:
            bore_mm[first : first + 12] = -2  # a contraction
    bore_mm = gaussian_filter1d(bore_mm, 4) * np.exp(0.13 * wander(rng, count, 10))
    bore_mm[:15] = np.minimum(bore_mm[:15], np.linspace(4, 12, 15))
    radius_mm = bore_mm.clip(4.5, 16)

    along = np.arange(0, count + 4 * _STEP_MM, _STEP_MM)
    route_mm = body.place(_ROUTE_MM + rng.normal(0, 18, _ROUTE_MM.shape))
    stages = np.linspace(0, max(count, 2400), len(route_mm))
    goals_mm = np.stack([np.interp(along, stages, axis) for axis in route_mm.T], axis=1)
    room_mm = np.interp(along, np.arange(count), radius_mm) + 1
    line_mm = coil(rng, start.beyond(8)[0], start.outward, room_mm, goals_mm, _STEP_MM, body, obstacles)
    line_mm = resample(smooth(resample(np.r_[start.beyond(0), line_mm], 1), 3), 1)[:count]
    count = len(line_mm)
    bore_mm, radius_mm = bore_mm[:count], radius_mm[:count]

    jejunal = np.interp(np.arange(count) / max(count, 2400), [0.25, 0.7], [0, 1])
    relief = Relief(
        fold_spacing_mm=rng.uniform(9, 16) * (1 - 0.55 * jejunal),
        fold_height=rng.uniform(0.03, 0.25) + 0.25 * jejunal,
        fold_thickness_mm=rng.uniform(1, 1.8),
        pouching=rng.uniform(0.02, 0.1),
        flattening=0.16 * wander(rng, count, 20).clip(-2, 2),
    )
    lumen = sweep(rng, canvas.grid, line_mm, radius_mm, relief, septum_mm=rng.uniform(1.5, 3))
    # Narrow loops are crumpled, and all give way to the colon.
    grain = texture(rng, lumen.points_mm, 2.5)
    crumple_mm = (np.interp(bore_mm, [4, 10], [1.3, 0.2]) * (0.6 + jejunal)).astype(np.float32)[lumen.station] * grain
    limit_mm = np.minimum(bore_mm.astype(np.float32)[lumen.station] * 1.2 - lumen.off_axis_mm, lumen.depth_mm + 0.5)
    septum_mm = (rng.uniform(1.2, 3) + 0.4 * grain).clip(0.4)
    clearance_mm = canvas.clearance_mm(lumen.voxels)
    limit_mm = np.minimum(limit_mm + crumple_mm, clearance_mm - septum_mm)
    # A loop that found no way round the colon is squeezed shut, rather than left as slivers on its wall.
    squeezed = np.zeros(count, bool)
    squeezed[lumen.station[(lumen.off_axis_mm < 3) & (clearance_mm < 0)]] = True
    limit_mm[squeezed[lumen.station]] = -3
    lumen = lumen.within(limit_mm, voxel_width_mm(canvas.grid))

    pools = Pools(lumen, down, count)
    pools.scatter(rng, rng.uniform(0.02, 0.2) * gas_mm / count, 2 + gas_mm // 120)
    for kind, first, last in runs:
        if kind != _GAS:
            bubble = gas_ml > 0 and rng.random() < 0.25
            pools.fill(first, last, rng.uniform(0.8, 0.97) if bubble else 1)
    # Contrast thins out upstream.
    strength = np.interp(np.arange(count) / count, [tagged_share * 0.8 - 1e-6, tagged_share * 1.4], [1, 0])
    fluid_hu = tagging_hu * rng.uniform(0.6, 1.1) * strength * np.exp(0.1 * wander(rng, count, 60))
    labels = np.full(count, Label.SMALL_BOWEL, np.uint8)
    contents.add(lumen, pools, fluid_hu.astype(np.float32)[lumen.station], labels, wall_mm=1.8)


def _draw_runs(
    rng: np.random.Generator, count: int, gas_mm: int, refluxed: bool, wet_odds: float
) -> list[tuple[int, int, int]]:
    """The kind, first station and end of each run."""
    first_mm = int(gas_mm * rng.uniform(0.5, 1)) if refluxed else 0
    pieces = []
    for is_gas, left_mm in ((True, gas_mm - first_mm), (False, count - gas_mm)):
        while left_mm > 0:
            length_mm = min(left_mm, int(log_uniform(rng, 20, 60 + gas_mm / 2 if is_gas else 220)))
            pieces.append((_GAS if is_gas else _WET if rng.random() < wet_odds else _EMPTY, length_mm))
            left_mm -= length_mm
    pieces = [(_GAS, first_mm)] * (first_mm > 0) + [pieces[n] for n in rng.permutation(len(pieces))]
    ends = np.cumsum([length_mm for _, length_mm in pieces]).tolist()
    return [(kind, end - length_mm, end) for (kind, length_mm), end in zip(pieces, ends, strict=True)]
