import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from colonkit import ArteryEditor, RefusedInputError, curves, open_artery, read_scan
from colonkit.artery.outputs import write_artery
from colonkit.artery.track import track_tree
from colonkit.cli.main import main
from colonkit.correction import actions
from colonkit.correction.curve_differences import compare_arteries
from colonkit.correction.files import to_document, write_corrections
from colonkit.evaluation.artery import score_artery
from colonkit.evaluation.scripted_user import correct_artery
from colonkit.simulation.angiography.cases import write_case
from colonkit.simulation.angiography.patient import simulate_angiography
from Testing.artery.conftest import ORDINARY


@pytest.fixture(scope="module")
def patient():
    return simulate_angiography(5001, **ORDINARY)


@pytest.fixture(scope="module")
def tracking(patient):
    return track_tree(patient.scan, patient.seeds_lps_mm)


@pytest.fixture(scope="module")
def true(patient):
    return patient.marginal_lps_mm[0]


@pytest.fixture(scope="module")
def on_line(tracking, true):
    """Where a person clicks: on the line that is shown, which may be the companion vein's."""
    points = tracking.result.arcade.points_lps_mm
    return points[KDTree(points).query(true[-100])[1]]


@pytest.fixture(scope="module")
def shortcut(true):
    """Someone drew 80 mm of the arcade 20 mm to one side."""
    line = true.copy()
    line[-140:-60, 0] -= 20 * np.sin(np.linspace(0, np.pi, 80)) ** 0.5
    return line


def f1(result, patient):
    return score_artery(result.curves_lps_mm, patient.marginal_lps_mm, patient.uncertain_lps_mm).f1


def apart_mm(points, lines):
    return KDTree(np.concatenate([curves.resample(line, 0.1) for line in lines])).query(points)[0]


def test_without_corrections_it_is_the_tracked_result(tracking):
    result = ArteryEditor(tracking).result
    assert (result.arcade, result.doubts, result.corrections) == (tracking.result.arcade, tracking.result.doubts, None)


def test_unedited_imported_curves_stay_as_they_are_with_their_gap_and_branch(tracking, true):
    imported = [true[:100:7][::-1], true[130::3], np.linspace(true[160], true[160] + (0, 30, 0), 3)]
    result = ArteryEditor(tracking, imported_lps_mm=imported).result
    assert (len(result.kept), len(result.gaps_mm)) == (3, 1)
    assert KDTree(np.concatenate(result.curves_lps_mm)).query(np.concatenate(imported))[0].max() == 0
    assert result.length_mm == pytest.approx(sum(curves.arc_lengths_mm(line)[-1] for line in imported))


def test_a_point_to_pass_through_mends_its_own_stretch_and_no_other(patient, tracking, true, shortcut):
    editor = ArteryEditor(tracking, imported_lps_mm=[shortcut])
    assert f1(editor.result, patient) < 0.9
    result = editor.apply(actions.PassThrough(true[-100] + 1))
    assert f1(result, patient) > 0.97
    assert KDTree(result.arcade.points_lps_mm).query(np.r_[shortcut[:-160], shortcut[-40:]])[0].max() == 0
    assert np.diff(result.arcade.arc_mm).max() < 1.5
    assert (f1(editor.undo(), patient) < 0.9, editor.redo().arcade) == (True, result.arcade)


def test_the_scripted_user_mends_a_detour_and_a_gap(patient, tracking, shortcut):
    editor = ArteryEditor(tracking, imported_lps_mm=[shortcut[:40], shortcut[100:]])
    scores = correct_artery(editor, patient.marginal_lps_mm, patient.uncertain_lps_mm)
    assert (scores[0] < 0.85, scores[-1] >= 0.95, len(scores) <= 4) == (True, True, True)


def test_a_dropped_stretch_of_arcade_is_avoided_and_can_be_restored(patient, tracking, on_line):
    editor, at = ArteryEditor(tracking), on_line
    assert apart_mm(at, editor.apply(actions.DropBranch(at)).curves_lps_mm) > 5
    result = editor.apply(actions.RestoreBranch(at))
    assert apart_mm(at, result.curves_lps_mm) < 1.5
    assert f1(result, patient) > f1(tracking.result, patient) - 0.02


def test_a_pruned_branch_is_restored_and_dropped_again_at_any_threshold(tracking):
    editor, arcade = ArteryEditor(tracking), tracking.result.arcade
    beside = [
        line
        for line in tracking.result.branches
        if KDTree(line.points_lps_mm).query(arcade.points_lps_mm)[0].min() < 2.5
    ]
    points = max(beside, key=lambda line: apart_mm(line.points_lps_mm, [arcade.points_lps_mm]).max()).points_lps_mm
    at = points[apart_mm(points, [arcade.points_lps_mm]).argmax()]
    result = editor.apply(actions.RestoreBranch(at))
    assert apart_mm(points, result.curves_lps_mm).max() < 0.1
    assert result.arcade is arcade
    result = editor.apply(actions.DropBranch(at))
    assert result.length_mm == pytest.approx(tracking.result.length_mm)
    # A second track may run along the same vessel, so look for this one's own point.
    for shown, is_there in (tracking.result, True), (result, False):
        assert (np.concatenate(shown.with_threshold(0).curves_lps_mm) == at).all(axis=1).any() == is_there


def test_tracking_on_follows_the_vessel_from_an_end_or_to_a_place(tracking, true):
    editor = ArteryEditor(tracking, imported_lps_mm=[true[50:-70]])
    (line,) = editor.apply(actions.TrackOn(true[-71])).curves_lps_mm
    assert apart_mm(true[-70:-20], [line]).max() < 5
    (line,) = editor.apply(actions.TrackOn(true[10])).curves_lps_mm
    assert np.linalg.norm(line[0] - true[10]) < 2
    assert apart_mm(true[10:50], [line]).max() < 5


@pytest.mark.parametrize("is_one_curve", [True, False])
def test_tracking_on_passes_a_kept_line_that_crosses_just_after_the_end(tracking, true, is_one_curve):
    across = curves.untwisted_normals(curves.tangents(true))[-68]
    crossing = true[-68] + np.arange(-15, 16)[:, None] * across
    lines = [crossing, true[50:-70]]
    editor = ArteryEditor(tracking, imported_lps_mm=[np.concatenate(lines)] if is_one_curve else lines)
    assert apart_mm(true[-70:-20], editor.apply(actions.TrackOn(true[-71])).curves_lps_mm).max() < 5


def test_an_edited_curve_is_measured_and_outlasts_later_clicks(tracking, true, shortcut):
    editor = ArteryEditor(tracking, corrections=[actions.EditedCurves([shortcut[::2]])])
    assert editor.result.length_mm == pytest.approx(curves.arc_lengths_mm(shortcut[::2])[-1])
    result = editor.apply(actions.DropBranch(true[40]))
    assert apart_mm(shortcut[::2][-70:-30], result.curves_lps_mm).max() < 0.1


def test_two_ways_between_the_same_forks_are_one_difference(true, shortcut):
    assert compare_arteries([true + 1], [true]).differences == ()
    comparison = compare_arteries([shortcut[40:]], [true])
    detour, missing = comparison.differences
    assert (detour.is_imported, detour.is_automatic, missing.is_imported) == (True, True, False)
    assert missing.size == pytest.approx(37, abs=1)
    assert compare_arteries([true], []).disagreement == 1


def test_each_difference_can_be_taken_from_either_side(tracking, shortcut):
    editor, at = ArteryEditor(tracking, imported_lps_mm=[shortcut]), shortcut[-100]
    difference = editor.comparison.at(actions.TakeSide(at, "automatic"))
    lines = editor.apply(actions.TakeSide(at, "automatic")).curves_lps_mm
    assert apart_mm(np.concatenate(difference.automatic_lps_mm), lines).max() < 0.1
    assert apart_mm(at, lines) > 5
    lines = editor.apply(actions.TakeSide(at, "imported")).curves_lps_mm
    assert max(apart_mm(np.concatenate(lines), [shortcut]).max(), apart_mm(shortcut, lines).max()) < 0.1


def test_a_click_on_nothing_is_refused(tracking, true):
    editor, corner = ArteryEditor(tracking), tracking.analysis.scan.grid.to_lps((1, 1, 1))
    for click, cause in {
        actions.PassThrough((900, 0, 0)): "outside the scan",
        actions.PassThrough(corner): "Move the seeds",
        actions.DropBranch(corner): "No vessel is kept",
        actions.RestoreBranch(corner): "No pruned branch",
        actions.TrackOn(corner): "No kept vessel ends",
        actions.TakeSide(true[0], "imported"): "no imported annotation",
    }.items():
        with pytest.raises(RefusedInputError, match=cause):
            editor.apply(click)
    assert not editor.can_undo


def test_the_command_replays_and_records_and_the_folder_reopens(tmp_path, patient, tracking, on_line, capsys):
    write_case(tmp_path, "a", patient)
    clicks, out = (actions.DropBranch(on_line),), tmp_path / "out"
    write_corrections(tmp_path / "c.json", to_document(clicks, "artery"))
    command = ["track", str(tmp_path / "a.nii.gz"), "--seeds", str(tmp_path / "a.seeds.mrk.json"), "-o", str(out)]
    assert main([*command, "--corrections", str(tmp_path / "c.json")]) == 0
    assert json.loads((out / "artery.json").read_text())["corrections"]["steps"][0]["action"] == "drop_branch"
    assert main(command) == 2
    assert "holds a corrected result" in capsys.readouterr().err
    with pytest.raises(RefusedInputError, match="holds a corrected result"):
        write_artery(tracking.result, patient.scan, out)
    editor = open_artery(read_scan(tmp_path / "a.nii.gz"), out)
    assert editor.corrections == clicks
    assert apart_mm(on_line, editor.result.curves_lps_mm) > 5
