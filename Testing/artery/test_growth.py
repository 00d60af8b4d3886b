import numpy as np
import pytest
from scipy.spatial import KDTree

from colonkit.artery.analysis import ArteryAnalysis
from colonkit.artery.bridging import Sight, bridge
from colonkit.artery.growth import BRANCHING_LEVELS, Growth
from colonkit.artery.measuring import apparent_radii_mm
from colonkit.artery.picking import pick_on_ray
from colonkit.artery.seeding import snap
from colonkit.artery.straightened import straighten
from colonkit.artery.tree import Tree
from colonkit.artery.vessel_map import VesselMap
from Testing.artery.phantoms import FAT_HU, phantom, tube

TRUNK = (45, 45, 5), (45, 45, 85)


def grow(model, vessels, start_mm, *, level=0, straying=0, leash_mm=10, **scene):
    analysis = ArteryAnalysis(phantom(*vessels, **scene), model)
    found = VesselMap(analysis.candidates, np.empty((0, 3)), 0)
    growth = Growth(
        found, analysis.persistence, lambda points, _: np.full(len(points), straying), np.random.default_rng(0)
    )
    list(growth.grow(snap(found, np.array([start_mm], float)), level, leash_mm))
    return growth


def covered(growth, vessel):
    return np.mean(Tree.of(growth).index.query(vessel.points_mm)[0] < 2)


def test_a_filter_follows_a_helix_both_ways_and_stays_on_it(model):
    turns = np.linspace(0, 6 * np.pi, 200)
    helix = tube(*np.c_[45 + 7 * np.cos(turns), 45 + 7 * np.sin(turns), 10 + 3.7 * turns])
    growth = grow(model, [helix], helix.points_mm[75], level=BRANCHING_LEVELS)
    assert covered(growth, helix) > 0.97
    assert np.percentile(KDTree(helix.points_mm).query(Tree.of(growth).points_mm)[0], 95) < 1


def test_the_shell_finds_a_branch_unless_the_levels_are_used_up(model):
    vessels = tube(*TRUNK), tube((45, 45, 50), (80, 45, 55))
    assert covered(grow(model, vessels, (45, 45, 10)), vessels[1]) > 0.9
    assert covered(grow(model, vessels, (45, 45, 10), level=BRANCHING_LEVELS), vessels[1]) < 0.2


def test_a_ring_is_tracked_once(model):
    turns = np.linspace(0, 2 * np.pi, 100)
    ring = tube(*np.c_[45 + 25 * np.cos(turns), 45 + 25 * np.sin(turns), np.full(100, 45)])
    growth = grow(model, [ring], ring.points_mm[0])
    assert covered(growth, ring) == 1
    assert len(Tree.of(growth)) < 1.25 * 2 * np.pi * 25 / 1.4


def test_a_track_looks_ahead_across_a_break_and_ends_at_an_organ(model):
    vessels = tube((45, 45, 5), (45, 45, 25)), tube((45, 45, 40), (45, 45, 65))
    growth = grow(model, vessels, (45, 45, 10), organ=lambda x, y, z: np.where(z > 65, 90, np.nan))
    assert covered(growth, vessels[1]) > 0.85
    assert Tree.of(growth).points_mm[:, 2].max() < 69


def test_a_leash_holds_a_straying_track_until_it_is_lengthened(model):
    growth = grow(model, [tube(*TRUNK)], (45, 45, 8), straying=1, leash_mm=20)
    assert 25 < Tree.of(growth).points_mm[:, 2].max() < 42  # a last branch may start on the shell ahead
    list(growth.grow(np.zeros(0, int), 0, 50))
    assert 55 < Tree.of(growth).points_mm[:, 2].max() < 80


def sights_between(scan, first_mm, last_mm, **place):
    line_mm, sight = bridge(scan, np.array([(45, 45, first_mm), (45, 45, last_mm)], float), **place)
    return line_mm, set(sight[1:])


@pytest.mark.parametrize("noise_hu", [10, 20, 30])
@pytest.mark.parametrize("gap_mm", [14, 22, 30])
def test_clear_fat_is_never_bridged(gap_mm, noise_hu):
    scan = phantom(tube(TRUNK[0], (45, 45, 30)), tube((45, 45, 30 + gap_mm), TRUNK[1]), noise_hu=noise_hu)
    assert sights_between(scan, 30, 30 + gap_mm)[1] == {Sight.GAP}


@pytest.mark.parametrize("noise_hu", [10, 20, 30])
def test_a_faint_vessel_is_no_gap_and_its_bend_is_followed(noise_hu):
    faint = tube((45, 45, 30), (49, 45, 45), (45, 45, 60), radius_mm=0.42)
    line_mm, sights = sights_between(phantom(faint, noise_hu=noise_hu), 30, 60)
    assert sights == {Sight.BRIDGED}
    assert KDTree(faint.points_mm).query(line_mm)[0].max() < 1.5


@pytest.mark.parametrize("aside_mm", [0.5, 3, 5.5])
def test_a_bridge_keeps_clear_of_a_point_to_avoid(aside_mm):
    at_mm = np.array([45 + aside_mm, 45, 45])
    scan = phantom(tube((45, 45, 30), at_mm, (45, 45, 60)))
    line_mm, _ = sights_between(scan, 30, 60, avoid_mm=[at_mm])
    assert np.linalg.norm(line_mm - at_mm, axis=1).min() > 4.99


def test_a_little_fat_between_two_organs_is_a_gap_only_at_the_flexure():
    scan = phantom(tube((2, 2, 2), (3, 3, 3)), organ=lambda x, y, z: np.where(abs(z - 45) > 4.2, 70, np.nan))
    assert sights_between(scan, 35, 55)[1] == {Sight.BRIDGED}
    assert sights_between(scan, 35, 55, flexure_mm=np.array([45, 45, 70]))[1] == {Sight.GAP}


def test_a_break_too_short_to_be_an_absence_is_bridged():
    assert sights_between(phantom(tube((2, 2, 2), (3, 3, 3))), 30, 39)[1] == {Sight.BRIDGED}


def test_a_vessel_hidden_by_an_organ_is_bridged_only_so_far():
    scan = phantom(tube(*TRUNK, hu=70), organ=lambda x, y, z: np.where(abs(z - 45) < 35, 70, np.nan))
    assert sights_between(scan, 35, 55)[1] == {Sight.BRIDGED}
    assert sights_between(scan, 10, 80)[1] == {Sight.GAP}


@pytest.mark.parametrize(("true_mm", "apparent_mm"), [(0.5, 0.85), (1.2, 1.2), (2.0, 1.95)])
def test_the_apparent_radius_is_the_true_one_blurred(true_mm, apparent_mm):
    vessel = tube(*TRUNK, radius_mm=true_mm)
    radii_mm = apparent_radii_mm(phantom(vessel, noise_hu=8), vessel.points_mm, np.tile((0.0, 0, 1), (81, 1)))
    assert np.median(radii_mm) == pytest.approx(apparent_mm, abs=0.15)


def test_a_click_takes_its_depth_from_the_vessel_not_from_bone_or_bowel():
    def bone_and_bowel(x, y, z):
        from_bowel_mm = np.hypot(x - 45, y - 37)
        return np.select(
            [np.hypot(y - 45, z - 45) < 2.6, from_bowel_mm < 3, from_bowel_mm < 4.5], [1100, -950, 80], np.nan
        )

    scan = phantom(tube((45, 53, 5), (45, 53, 85), radius_mm=0.7), organ=bone_and_bowel)
    assert pick_on_ray(scan, (45.8, 45, 45), (0, 1, 0), 12) == pytest.approx((45, 53, 45), abs=1.1)


def test_a_click_on_nothing_stays_where_it_is():
    assert pick_on_ray(phantom(tube(*TRUNK), noise_hu=0), (10, 11, 12), (1, 1, 0), 10) == pytest.approx((10, 11, 12))


def test_a_false_shortcut_is_dark_in_the_straightened_view():
    bend = tube((20, 45, 10), (60, 45, 45), (20, 45, 80))
    scan = phantom(bend, noise_hu=0)
    true, shortcut = (straighten(scan, line) for line in (bend.points_mm, bend.points_mm[[0, -1]]))
    axis = len(true.across_mm) // 2
    assert true.hu[axis, 4:-4].min() > 50
    assert shortcut.hu[axis, 20:-20].max() == pytest.approx(FAT_HU, abs=2)
    assert shortcut.arc_mm[-1] == pytest.approx(70, abs=0.5)
