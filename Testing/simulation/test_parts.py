"""The simulator's building blocks, against known answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

from colonkit.curves import resample
from colonkit.scan.grid import Grid
from colonkit.simulation.canvas import chain, covered
from colonkit.simulation.collapses import place_collapses
from colonkit.simulation.course import draw_anatomy
from colonkit.simulation.fluid import Pools
from colonkit.simulation.physics import acquire
from colonkit.simulation.randomness import Warp, wander
from colonkit.simulation.real import find_real_shapes
from colonkit.simulation.shape_statistics import measure_statistics, shipped_statistics
from colonkit.simulation.tubes import Relief, sweep

SEEDS = st.integers(0, 10**6)
GRID = Grid.upright((60, 100, 160), (2, 1.5, 1.5), (-120, -75, -60))
SMOOTH = Relief(fold_spacing_mm=20, fold_height=0, fold_thickness_mm=0, pouching=0, flattening=0)
STRAIGHT_MM = np.linspace((-80, 0, 0), (80, 0, 0), 161)


def tube(line_mm, radius_mm=15.0, relief=SMOOTH):
    return sweep(np.random.default_rng(0), GRID, line_mm, np.full(len(line_mm), radius_mm), relief, septum_mm=3)


def capsule_ml(length_mm, radius_mm):
    return np.pi * radius_mm**2 * (length_mm + 4 / 3 * radius_mm) / 1000


def test_a_capsule_and_a_smooth_tube_have_their_geometric_volume():
    _, depth_mm = chain(GRID, STRAIGHT_MM[::160], 15)
    assert covered(depth_mm, 1.5).sum() * GRID.voxel_ml == pytest.approx(capsule_ml(160, 15), rel=0.01)
    assert tube(STRAIGHT_MM).share.sum() * GRID.voxel_ml == pytest.approx(capsule_ml(160, 15), rel=0.01)


def test_folds_take_from_the_rim_and_leave_the_middle_open():
    plain, folded = tube(STRAIGHT_MM), tube(STRAIGHT_MM, relief=Relief(15, 0.5, 3, 0, 0))
    assert 0.8 < folded.share.sum() / plain.share.sum() < 0.95
    assert folded.share[folded.off_axis_mm < 3].min() == 1


def test_loops_that_overlap_keep_a_wall_between_them():
    lumen = tube(resample(np.array([(-80, -11, 0), (70, -11, 0), (70, 11, 0), (-80, 11, 0)], float), 1))
    gas = np.zeros(GRID.shape, bool)
    gas.put(lumen.voxels, lumen.share > 0.7)
    assert ndimage.label(gas)[1] == 1
    assert ndimage.label(gas[..., :100])[1] == 2


def test_each_dip_holds_its_own_level_and_together_they_hold_what_was_poured():
    x_mm = np.linspace(-100, 100, 400)
    line_mm = resample(np.c_[x_mm, 30 * np.cos(x_mm / 16 + np.pi) + x_mm / 5, 0 * x_mm], 1)
    lumen = tube(line_mm, 9.0)
    pools = Pools(lumen, np.array([0, 1, 0]), len(line_mm))
    pools.scatter(np.random.default_rng(1), 0.25, 12)
    levels_mm = pools.level_mm[lumen.station]
    wet = (pools.height_mm < levels_mm) & (lumen.share > 0.5)
    assert lumen.share[wet].sum() / lumen.share.sum() == pytest.approx(0.25, abs=0.08)
    left, right = (np.median(levels_mm[wet & (abs(lumen.points_mm[:, 0] - x) < 10)]) for x in (-50, 50))
    assert abs(left - right) > 5


@pytest.mark.parametrize("blur_mm", [0.6, 3])
def test_blur_keeps_the_mean_and_spreads_a_point_by_its_sigma(blur_mm):
    hu = np.zeros((21, 31, 31), np.float32)
    hu[10, 15, 15] = 3000 if blur_mm < 1 else 3e5
    grid = Grid.upright(hu.shape, (2, 1.5, 1.5))
    scan = acquire(np.random.default_rng(0), hu, grid, blur_mm=blur_mm, noise_hu=0)
    assert scan.sum() == pytest.approx(hu.sum(), rel=0.01)
    offsets_mm = (np.indices(hu.shape).reshape(3, -1).T - (10, 15, 15)) * grid.spacing_kji_mm
    assert np.sqrt(np.average(offsets_mm**2, 0, scan.ravel())) == pytest.approx([blur_mm] * 3, rel=0.04)


def test_a_wander_has_unit_variance():
    assert wander(np.random.default_rng(0), 100_000, 10).std() == pytest.approx(1, abs=0.05)


@given(SEEDS, st.floats(0, 100))
def test_a_warp_of_any_strength_can_be_undone(seed, amplitude_mm):
    rng = np.random.default_rng(seed)
    warp, points_mm = Warp(rng, amplitude_mm), rng.uniform(-300, 300, (50, 3))
    assert warp.source_of(warp.move(points_mm)) == pytest.approx(points_mm, abs=0.05)


@given(SEEDS, st.lists(st.integers(10, 150), max_size=4))
def test_collapses_never_meet_nor_reach_the_colons_ends(seed, lengths_mm):
    spans = place_collapses(np.random.default_rng(seed), lengths_mm, np.repeat([1, 2, 3, 4, 5], 350))
    assert sorted(stop - start for start, stop in spans) == sorted(lengths_mm)
    assert (np.diff(np.r_[0, np.ravel(spans), 1750])[::2] >= 40).all()


@settings(max_examples=20)
@given(SEEDS)
def test_a_drawn_colon_is_of_human_size_inside_its_body_and_never_crosses_itself(seed):
    course, body = draw_anatomy(np.random.default_rng(seed), distension=1.2)
    points_mm, radius_mm = course.points_mm[::5], course.radius_mm[::5]
    assert 1100 < len(course.points_mm) < 2900
    assert body.cavity.reach(points_mm[10:]).max() < 1
    other_loop = abs(np.subtract.outer(*[np.arange(len(points_mm))] * 2)) > 25
    assert (cdist(points_mm, points_mm) / np.add.outer(radius_mm, radius_mm))[other_loop].min() > 0.5


def test_the_shipped_statistics_are_the_real_shapes_and_hold_none_of_them(real_data):
    shapes = find_real_shapes(real_data)
    measured, shipped = measure_statistics(shapes), shipped_statistics()
    assert list(shipped.sources) == list(measured.sources)
    for name in ("mean_mm", "modes_mm", "log_length_mm", "log_radius_mm"):
        assert getattr(shipped, name) == pytest.approx(getattr(measured, name), abs=0.11 if name[0] == "m" else 0.002)
    assert len(shipped.modes_mm) < len({shape.patient for shape in shapes}) - 1
