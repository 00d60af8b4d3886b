"""Whole simulated cases, at a coarse spacing to keep them quick."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from colonkit.curves import points_at
from colonkit.simulation.cases import LANDMARKS, Label, is_colon, landmark_indices
from colonkit.simulation.colonography import simulate_colonography
from colonkit.simulation.edits.voxels import measure_noise_hu
from colonkit.simulation.real import find_real_shapes
from colonkit.simulation.settings import ATTACHABLE, DOWN_LPS

PLAIN = {
    "spacing_mm": (2.0, 2.5),
    "position": "supine",
    "collapses_mm": (),
    "attachments": (),
    "tagging_hu": 700,
    "fluid_share": 0.15,
    "distension": 1.2,
    "diverticula": 0,
    "above_colon_mm": 30,
    "noise_hu": 15,
    "streaks": 0,
}


@cache
def simulated(seed=0, **overrides):
    return simulate_colonography(seed, **(PLAIN | overrides))


def labels_at(case, points_mm):
    return case.labels[tuple(np.rint(case.scan.grid.to_kji(points_mm)).astype(int).T)]


def volume_ml(case, mask):
    return np.count_nonzero(mask) * case.scan.grid.voxel_ml


def test_a_seed_always_gives_the_same_case_and_another_seed_does_not():
    again = simulate_colonography(0, **PLAIN)
    assert np.array_equal(again.scan.hu, simulated().scan.hu)
    assert np.array_equal(again.labels, simulated().labels)
    assert again.length_mm != simulated(1).length_mm


@pytest.mark.parametrize("seed", range(4))
def test_an_open_tagged_colon_is_one_piece_with_its_sections_in_order_along_the_centerline(seed):
    case = simulated(seed)
    pieces, _ = ndimage.label(is_colon(case.labels))
    sizes = np.bincount(pieces[pieces > 0])
    assert sizes.max() > 0.99 * sizes.sum()
    met = labels_at(case, case.centerline_lps_mm)
    assert is_colon(met).mean() > 0.95
    assert (np.diff(met[is_colon(met)].astype(int)) >= 0).all()
    assert set(met[is_colon(met)]) == {1, 2, 3, 4, 5, 6}
    assert (np.diff(landmark_indices(case.centerline_lps_mm, case.landmarks_lps_mm)) > 0).all()
    assert np.array_equal(case.centerline_lps_mm[[0, -1]], [case.landmarks_lps_mm[LANDMARKS[n]] for n in (0, -1)])


def test_noise_makes_no_holes_in_the_labels_of_a_weakly_tagged_pool():
    quiet, noisy = (simulated(tagging_hu=200, noise_hu=noise_hu) for noise_hu in (0, 45))
    pools = ndimage.binary_erosion(is_colon(quiet.labels) & (quiet.scan.hu > 160))
    assert volume_ml(quiet, pools) > 30
    assert is_colon(noisy.labels[pools]).mean() > 0.99


def test_untagged_fluid_is_there_but_not_labelled():
    tagged, untagged = simulated(), simulated(tagging_hu=0)
    assert untagged.scan.hu[is_colon(untagged.labels)].max() < -700
    pools = is_colon(tagged.labels) & (tagged.scan.hu > 500)
    assert volume_ml(tagged, pools) > 100
    assert abs(np.median(untagged.scan.hu[pools]) - 10) < 15


@pytest.mark.parametrize("position", DOWN_LPS)
def test_fluid_lies_under_gas_and_the_anatomy_stays_where_the_header_says(position):
    case = simulated(position=position)
    colon, hu = is_colon(case.labels), case.scan.hu
    step = tuple(-2 * np.array(DOWN_LPS[position][::-1]))
    fluid, gas = colon & (hu > 300), colon & (hu < -700)
    under, over = ((np.roll(fluid, np.multiply(sign, step), (0, 1, 2)) & gas).sum() for sign in (1, -1))
    assert under > 5 * over
    assert case.landmarks_lps_mm["splenic_flexure"][0] > case.landmarks_lps_mm["hepatic_flexure"][0]


def test_collapses_are_as_long_as_asked_and_part_the_colon():
    case = simulated(collapses_mm=(20, 90))
    assert sorted(stop - start for start, stop in case.collapsed_mm) == [20, 90]
    for start, stop in case.collapsed_mm:
        assert not is_colon(labels_at(case, points_at(case.centerline_lps_mm, np.array([start + 5, stop - 5])))).any()
    assert volume_ml(case, is_colon(case.labels)) < volume_ml(simulated(), is_colon(simulated().labels)) - 20


@pytest.mark.parametrize("organ", ATTACHABLE)
@pytest.mark.parametrize("seed", [0, 1])
def test_an_attached_organ_shares_its_gas_with_the_colon(organ, seed):
    case = simulated(seed, attachments=(organ,), tagging_hu=0, open_valve=False)
    pieces, _ = ndimage.label((case.scan.hu < -700) & (case.labels > 0))
    joined = np.isin(pieces, np.unique(pieces[is_colon(case.labels)]))
    assert case.attached == (organ,)
    assert volume_ml(case, joined & (case.labels == Label[organ.upper()])) > 0.5


def test_spacing_and_noise_are_as_asked():
    case = simulated(noise_hu=50)
    assert case.scan.grid.spacing_kji_mm == pytest.approx((2.5, 2, 2))
    assert np.std((case.scan.hu - simulated().scan.hu)[abs(simulated().scan.hu) < 150]) == pytest.approx(35, rel=0.05)
    assert measure_noise_hu(case) == pytest.approx(50, rel=0.15)


def test_the_small_bowel_holds_about_the_gas_asked_for():
    few, much = (simulated(small_bowel_gas_ml=ml) for ml in (0, 500))
    assert volume_ml(few, (few.labels == Label.SMALL_BOWEL) & (few.scan.hu < -700)) < 40
    assert 250 < volume_ml(much, (much.labels == Label.SMALL_BOWEL) & (much.scan.hu < -700)) < 750


def test_lung_is_denser_than_the_colons_gas():
    case = simulated(above_colon_mm=90)
    assert -930 < np.median(case.scan.hu[case.labels == Label.LUNG]) < -760
    assert np.median(case.scan.hu[is_colon(case.labels)]) < -970


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"position": "standing"}, "position must be"),
        ({"attachments": ("liver",)}, "not liver"),
        ({"spacing_mm": (0, 1)}, "two positive numbers"),
        ({"stomach_ml": -5}, "stomach_ml must be 0 or more"),
        ({"collapses_mm": (5000,)}, "no room"),
    ],
)
def test_impossible_settings_are_named(override, message):
    with pytest.raises(ValueError, match=message):
        simulated(**override)


def test_a_real_shape_keeps_its_volume_and_length_until_it_is_deformed(real_data):
    shape = find_real_shapes(real_data)[1]
    labels, grid = shape.read_labels()
    case = simulated(shape=shape)
    assert case.patient == "acrin-0175"
    assert volume_ml(case, is_colon(case.labels)) == pytest.approx(is_colon(labels).sum() * grid.voxel_ml, rel=0.08)
    assert case.length_mm == pytest.approx(2 * (len(shape.centerline_lps_mm) - 1), rel=0.01)
    bent = simulated(shape=shape, deformation_mm=15)
    assert abs(bent.landmarks_lps_mm["cecum"] - case.landmarks_lps_mm["cecum"]).max() > 5
    assert is_colon(labels_at(bent, bent.centerline_lps_mm)).mean() > 0.95
