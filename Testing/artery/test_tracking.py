import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

import colonkit
from colonkit.artery.frames import ConfidenceFrame, GrowthFrame
from colonkit.artery.review import FINDINGS, arcade_doubts
from colonkit.artery.track import track_artery
from colonkit.evaluation.artery import every_millimetre, score_artery
from colonkit.scan.grid import Grid
from colonkit.scan.scan import Scan
from colonkit.scan.seeds import SEED_NAMES
from colonkit.simulation.angiography.cases import read_case, real_scans
from Testing.artery.phantoms import phantom, tube

SMA, FLEXURE, IMA = SEED_NAMES


def f1(result, case):
    return score_artery(result.curves_lps_mm, case.marginal_lps_mm, case.uncertain_lps_mm).f1


def messages(result, code):
    return " ".join(doubt.message for doubt in result.doubts if doubt.code == code)


def vessel(case, name):
    return next(line for key, line in case.other_vessels_lps_mm.items() if key.rpartition(" ")[0] == name)


class Recorder(colonkit.Observer):
    def __init__(self):
        self.frames, self.fractions = [], []

    def progress(self, stage, fraction):
        self.fractions.append(fraction)

    def frame(self, frame):
        self.frames.append(frame)


def test_an_unseen_patients_arcade_is_found_whole_with_no_false_gap(patient, result):
    assert f1(result, patient) > 0.95
    assert len(result.kept) == 1
    assert result.doubts == ()
    assert result.length_mm == pytest.approx(len(patient.marginal_lps_mm[0]), rel=0.1)
    assert np.linalg.norm(result.curves_lps_mm[0][0] - patient.seeds_lps_mm[SMA]) < 3


def test_the_real_scan_is_tracked_and_measured(real_data, model):
    case = read_case(real_scans(real_data)[0])
    result = track_artery(case.scan, case.seeds_lps_mm, model=model)
    assert f1(result, case) > 0.86
    assert 1.6 < 2 * np.median(result.arcade.radius_mm) < 2.6
    assert 23 < np.median(result.arcade.colon_distance_mm) < 40


def test_a_missing_stretch_is_reported_with_its_length_and_not_invented(patient_with_gap, model):
    case = patient_with_gap
    result = track_artery(case.scan, case.seeds_lps_mm, model=model)
    before, after = case.marginal_lps_mm
    [(start_mm, stop_mm)] = result.gaps_mm
    assert stop_mm - start_mm == pytest.approx(np.linalg.norm(before[-1] - after[0]), abs=8)
    assert f"{stop_mm - start_mm:.0f} mm" in messages(result, "gap")
    assert f1(result, case) > 0.93
    assert len(result.kept) == len(result.with_threshold(0).arcade.pieces(~result.arcade.is_gap)) == 2


def test_the_same_input_gives_the_same_result_with_or_without_the_cache_or_an_observer(patient, analysis, result):
    recorder = Recorder()
    for again in (
        colonkit.track_artery(patient.scan, patient.seeds_lps_mm),
        track_artery(analysis, patient.seeds_lps_mm, observer=recorder),
    ):
        assert np.array_equal(again.arcade.points_lps_mm, result.arcade.points_lps_mm)
        assert np.array_equal(again.arcade.confidence, result.arcade.confidence)
    *growing, last = recorder.frames
    assert {type(frame) for frame in growing} == {GrowthFrame}
    assert isinstance(last, ConfidenceFrame)
    first = growing[0]
    assert KDTree(list(patient.seeds_lps_mm.values())).query(first.particles_lps_mm)[0].max() < 7
    assert first.weights.shape == first.particles_lps_mm.shape[:1]
    assert np.array_equal(growing[-1].points_lps_mm[: len(first.parents)], first.points_lps_mm)
    assert recorder.fractions == sorted(recorder.fractions)
    assert recorder.fractions[-1] == 1


def test_cancelling_stops_the_tracker_at_once(patient, analysis):
    class Impatient(Recorder):
        def frame(self, frame):
            super().frame(frame)
            raise colonkit.CancelledError

    observer = Impatient()
    with pytest.raises(colonkit.CancelledError):
        track_artery(analysis, patient.seeds_lps_mm, observer=observer)
    assert len(observer.frames) == 1


def test_a_threshold_prunes_anew_and_the_arcade_beyond_the_seeds_is_offered(patient, result):
    lengths_mm = [pickle.loads(pickle.dumps(result)).with_threshold(value).length_mm for value in (0, 0.2, 0.5, 0.9, 1)]
    assert lengths_mm == sorted(set(lengths_mm), reverse=True)
    assert lengths_mm[2] == pytest.approx(result.arcade.arc_mm[-1])
    longer = result.with_threshold(0.5, keeps_beyond=True)
    assert longer.length_mm > result.length_mm + 40
    assert score_artery(longer.curves_lps_mm[1:], patient.uncertain_lps_mm).precision > 0.7


def test_seeds_3_mm_off_snap_to_the_vessel(patient, analysis):
    shifts_mm = 3 * np.eye(3)[[1, 2, 1]]
    result = track_artery(
        analysis, {name: patient.seeds_lps_mm[name] + shifts_mm[n] for n, name in enumerate(SEED_NAMES)}
    )
    assert f1(result, patient) > 0.95
    assert result.doubts == ()


@pytest.mark.parametrize(("seed", "name", "at"), [(IMA, "first sigmoid", -45), (SMA, "SMA", 50)])
def test_a_seed_on_a_feeder_or_a_trunk_still_gives_the_arcade_and_is_named(patient, analysis, seed, name, at):
    result = track_artery(analysis, patient.seeds_lps_mm | {seed: vessel(patient, name)[at]})
    assert f1(result, patient) > 0.85
    assert seed in messages(result, "seed_off_arcade") + messages(result, "seed_on_trunk")


def test_a_seed_at_the_left_colic_junction_is_offered_the_rest(patient, analysis):
    result = track_artery(analysis, patient.seeds_lps_mm | {IMA: vessel(patient, "left colic")[-1]})
    assert IMA in messages(result, "arcade_continues")
    assert f1(result.with_threshold(0.5, keeps_beyond=True), patient) > 0.9 > f1(result, patient)


def test_points_to_pass_and_to_avoid_are_obeyed(patient, analysis):
    on_feeder, on_arcade = vessel(patient, "left colic")[-30], patient.marginal_lps_mm[0][60]
    result = track_artery(analysis, patient.seeds_lps_mm, through_lps_mm=[on_feeder], avoid_lps_mm=[on_arcade])
    to_feeder_mm, to_arcade_mm = KDTree(every_millimetre(result.curves_lps_mm)).query([on_feeder, on_arcade])[0]
    assert to_feeder_mm < 3
    assert to_arcade_mm > 4.8


@pytest.mark.parametrize("pair", [(SMA, FLEXURE), (FLEXURE, IMA), (SMA, IMA)])
def test_swapped_seeds_are_named(patient, analysis, pair):
    swapped = patient.seeds_lps_mm | {a: patient.seeds_lps_mm[b] for a, b in (pair, pair[::-1])}
    assert "'{}' and '{}' look swapped".format(*pair) in messages(track_artery(analysis, swapped), "seeds_swapped")


def test_a_tilted_and_flipped_scan_gives_the_same_vessel(patient, result, model):
    cos, sin = np.cos(0.2), np.sin(0.2)
    turn = np.array([(1, 0, 0, 30), (0, cos, -sin, -200), (0, sin, cos, 900), (0, 0, 0, 1)])
    grid = Grid(patient.scan.grid.shape, turn @ patient.scan.grid.ijk_to_lps)
    flipped = grid.subgrid(np.subtract(grid.shape, 1), -1, grid.shape)
    seeds = {name: turn[:3] @ (*point, 1) for name, point in patient.seeds_lps_mm.items()}
    turned = track_artery(Scan.orient(patient.scan.hu[::-1, ::-1, ::-1], flipped), seeds, model=model)
    expected_mm = result.arcade.points_lps_mm @ turn[:3, :3].T + turn[:3, 3]
    assert KDTree(expected_mm).query(turned.arcade.points_lps_mm)[0].max() < 3


PHANTOM_SEEDS = dict(zip(SEED_NAMES, [(10, 45, 60), (70, 45, 80), (70, 45, 10)], strict=True))


@pytest.mark.parametrize("noise_hu", [0, 25])
def test_no_vessel_is_invented_in_plain_fat(model, noise_hu):
    result = track_artery(phantom(tube((2, 2, 2), (3, 3, 3)), noise_hu=noise_hu), PHANTOM_SEEDS, model=model)
    assert result.curves_lps_mm == []
    assert all(name in messages(result, "seed_off_vessel") for name in SEED_NAMES)
    assert messages(result, "no_artery")


@pytest.mark.parametrize(
    ("hu", "slice_mm", "codes"), [(350, 1, set()), (45, 1, {"poor_contrast"}), (350, 3, {"thick_slices"})]
)
def test_poor_contrast_and_thick_slices_are_named(model, hu, slice_mm, codes):
    scan = phantom(tube(*PHANTOM_SEEDS.values(), radius_mm=1.5, hu=hu), spacing_kji_mm=(slice_mm, 0.8, 0.8))
    result = track_artery(
        replace(scan, doubts=(colonkit.doubts.Doubt("from_reading", ""),)), PHANTOM_SEEDS, model=model
    )
    assert {doubt.code for doubt in result.doubts} & {"poor_contrast", "thick_slices", "from_reading"} == codes | {
        "from_reading"
    }


@pytest.mark.parametrize(("radius_mm", "is_named"), [(1.5, False), (3.3, True)])
def test_a_seed_on_a_trunk_is_named_but_not_one_on_a_bright_fork(model, radius_mm, is_named):
    feeder = tube((10, 45, 40), (10, 45, 80), radius_mm=radius_mm, hu=480)
    result = track_artery(phantom(tube(*PHANTOM_SEEDS.values(), hu=480), feeder), PHANTOM_SEEDS, model=model)
    assert (SMA in messages(result, "seed_on_trunk")) == is_named


def test_a_long_weak_stretch_is_doubted_where_it_lies_but_one_gap_is_only_a_finding(result):
    def doubts(**changes):
        changed = replace(result, arcade=replace(result.arcade, **changes))
        return list(arcade_doubts(changed, np.zeros((3, 3)), np.empty((0, 3)), np.empty((0, 4))))

    arc_mm = result.arcade.arc_mm
    [doubt] = doubts(confidence=np.where(abs(arc_mm - 100) < 55, 0.51, 0.9))
    assert doubt.code == "low_confidence"
    assert 45 < arc_mm[KDTree(result.arcade.points_lps_mm).query(doubt.position_lps_mm)[1]] < 155
    [finding] = doubts(confidence=np.full(len(arc_mm), 0.9), is_gap=abs(arc_mm - 100) < 20)
    assert finding.code in FINDINGS


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({FLEXURE: None}, "'Splenic flexure' is missing"),
        ({IMA: (70, 45, -3)}, "'IMA junction', at LPS .* is outside the scan"),
        ({SMA: (np.nan, 0, 0)}, "'SMA junction' needs three finite numbers"),
        ({SMA: (1, 2)}, "'SMA junction' needs three finite numbers"),
        ({IMA: (70, 45, 78)}, "'Splenic flexure' and 'IMA junction' are at the same place"),
    ],
)
def test_unusable_seeds_are_refused_by_name(model, change, cause):
    seeds = {name: point for name, point in (PHANTOM_SEEDS | change).items() if point is not None}
    with pytest.raises(colonkit.RefusedInputError, match=cause):
        track_artery(phantom(tube((2, 2, 2), (3, 3, 3))), seeds, model=model)


def test_unusable_extra_points_are_refused(patient, analysis):
    with pytest.raises(colonkit.RefusedInputError, match=r"Point 2 to avoid.*outside"):
        track_artery(analysis, patient.seeds_lps_mm, avoid_lps_mm=[(0, 0, 0), (0, 0, 900)])
    with pytest.raises(colonkit.RefusedInputError, match="the limit is 100"):
        track_artery(analysis, patient.seeds_lps_mm, through_lps_mm=np.zeros((101, 3)))
