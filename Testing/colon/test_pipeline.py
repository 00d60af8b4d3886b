"""Whole scans, simulated from seeds that the default model was not trained on."""

import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK
from scipy.spatial import KDTree

import colonkit
from colonkit import curves
from colonkit.cli.main import main
from colonkit.colon.orientation import TURNS, turned
from colonkit.colon.result import Fate
from colonkit.scan.grid import Grid
from colonkit.simulation import edits
from colonkit.simulation.canvas import chain
from colonkit.simulation.cases import Label, is_colon
from colonkit.simulation.colonography import simulate_colonography
from colonkit.simulation.files import write_scan
from colonkit.simulation.real import find_real_scans

USUAL = {
    "position": "supine",
    "spacing_mm": (1.5, 1.5),
    "distension": 1.1,
    "diverticula": 0,
    "tagging_hu": 650,
    "collapses_mm": (),
    "attachments": (),
    "small_bowel_gas_ml": 60,
    "above_colon_mm": 40,
    "rectal_tube": True,
}


def simulate(**changes):
    return simulate_colonography(900_002, **USUAL | changes)


def jaccard(result, case):
    found, true = result.labels > 0, is_colon(case.labels)
    return (found & true).sum() / (found | true).sum()


def codes(result):
    return [doubt.code for doubt in result.doubts]


def assert_matches_the_truth(result, case):
    both = (result.labels > 0) & is_colon(case.labels)
    found, true = result.centerline.points_lps_mm, curves.resample(case.centerline_lps_mm, 1)
    assert jaccard(result, case) > 0.95
    assert np.mean(result.labels[both].clip(max=5) == case.labels[both].clip(max=5)) > 0.88
    assert result.centerline.length_mm == pytest.approx(case.length_mm, rel=0.07)
    assert np.percentile(np.r_[KDTree(true).query(found)[0], KDTree(found).query(true)[0]], 95) < 15
    assert np.linalg.norm(found[0] - true[0]) < 30


@pytest.fixture(scope="module")
def case():
    return simulate()


@pytest.fixture(scope="module")
def result(case):
    return colonkit.segment_colon(case.scan)


def test_a_usual_colon_is_found_without_a_warning(case, result):
    assert_matches_the_truth(result, case)
    assert codes(result) == []
    assert result.volume_ml == pytest.approx(np.count_nonzero(result.labels) * case.scan.grid.voxel_ml)


def test_sections_are_contiguous_and_in_order(result):
    line = result.centerline
    assert line.section[np.diff(line.section, prepend=0) != 0].tolist() == [1, 2, 3, 4, 5, 6]
    assert np.diff(line.along_mm).max() <= 2
    on_line = result.labels[tuple(np.rint(result.grid.to_kji(line.points_lps_mm)).astype(int).T)]
    assert np.mean(on_line == line.section) > 0.97


def test_the_centerline_ends_at_the_cecal_pole_and_not_in_a_long_appendix(case):
    pole_mm, before_mm = curves.points_at(case.centerline_lps_mm, case.length_mm - np.array([0, 30]))
    appendix_mm = pole_mm + np.array([(before_mm - pole_mm) / 3, (pole_mm - before_mm) / 3, (90, 0, -10)])
    hu = case.scan.hu.copy()
    voxels, depth_mm = chain(case.scan.grid, appendix_mm, 2.5)
    hu.put(voxels[depth_mm > 0], -1000)
    end_mm = colonkit.segment_colon(replace(case.scan, hu=hu)).centerline.points_lps_mm[-1]
    assert np.linalg.norm(end_mm - pole_mm) < 20


def test_the_stages_tell_one_story(result):
    stages = result.stages
    assert np.array_equal(stages.region_map >= 0, stages.lumen > 0)
    assert np.allclose(stages.class_probability.sum(axis=1), 1)
    assert stages.class_probability[list(stages.end_regions)].argmax(axis=1).tolist() == [1, 5]
    assert len(stages.links) == len(stages.path) - 1
    assert stages.volume_ml[stages.fate == Fate.KEPT].sum() == pytest.approx(result.volume_ml, rel=0.05)


def test_collapses_are_bridged_and_attached_organs_cut_off():
    case = simulate(position="prone", collapses_mm=(40, 70), attachments=("lung", "stomach", "small_bowel"))
    result = colonkit.segment_colon(case.scan)
    assert jaccard(result, case) > 0.95
    assert np.mean(result.labels[case.labels >= Label.SMALL_BOWEL] > 0) < 0.02
    assert len(result.stages.cuts_lps_mm) >= 3
    warned_at = KDTree([doubt.position_lps_mm for doubt in result.doubts if doubt.code == "collapse"])
    assert warned_at.query(curves.points_at(case.centerline_lps_mm, np.mean(case.collapsed_mm, axis=1)))[0].max() < 30


@pytest.mark.parametrize(("position", "tagging_hu"), [("left", 280), ("right", 0)])
def test_a_patient_may_lie_on_one_side_with_weak_or_no_tagging(position, tagging_hu):
    case = simulate(position=position, tagging_hu=tagging_hu)
    assert jaccard(colonkit.segment_colon(case.scan), case) > 0.94


@pytest.mark.parametrize("turn", [turn for turn in TURNS[1:] if np.linalg.det(turn) > 0][::2], ids=str)
def test_a_wrong_position_in_the_header_changes_nothing_but_is_named(case, result, turn):
    lying = turned(case.scan, turn)
    found = colonkit.segment_colon(colonkit.Scan.orient(lying.hu, Grid.upright(lying.hu.shape, 1.5)))
    assert np.array_equal(lying.grid.view_on(case.scan.grid, found.labels), result.labels)
    assert codes(found) == ["orientation_contradicted"]


def test_a_colon_cut_off_by_the_scan_is_named():
    case = simulate(above_colon_mm=-25)
    result = colonkit.segment_colon(case.scan)
    assert jaccard(result, case) > 0.95
    assert "upper edge" in result.doubts[codes(result).index("cut_off")].message


def test_half_a_colon_has_an_implausible_length(case):
    hu = np.where(is_colon(case.labels) & (case.labels < Label.TRANSVERSE), 30, case.scan.hu).astype(np.int16)
    assert "implausible_length" in codes(colonkit.segment_colon(replace(case.scan, hu=hu)))


def test_lungs_stomach_and_small_bowel_are_not_returned_for_a_missing_colon():
    case = simulate(above_colon_mm=120, stomach_ml=400)
    hu = np.where(is_colon(case.labels), 30, case.scan.hu).astype(np.int16)
    with pytest.raises(colonkit.RefusedInputError, match="No distended colon"):
        colonkit.segment_colon(replace(case.scan, hu=hu))


@pytest.mark.parametrize("hu", [-1000, 0])
@pytest.mark.parametrize("shape", [(30, 30, 30), (2, 2, 2)])
def test_an_empty_scan_is_refused(shape, hu):
    with pytest.raises(colonkit.RefusedInputError, match="No distended colon"):
        colonkit.segment_colon(colonkit.Scan.orient(np.full(shape, hu), Grid.upright(shape, 1.0)))


def test_an_observer_can_cancel(case):
    class Impatient(colonkit.Observer):
        def progress(self, stage, fraction):
            if fraction > 0.2:
                raise colonkit.CancelledError

    with pytest.raises(colonkit.CancelledError):
        colonkit.segment_colon(case.scan, observer=Impatient())


def test_the_command_writes_the_result_on_the_files_own_grid(case, result, tmp_path, capsys):
    write_scan(tmp_path / "upright.nii.gz", case.scan)
    image = SimpleITK.DICOMOrient(SimpleITK.ReadImage(tmp_path / "upright.nii.gz"), "IRA")
    SimpleITK.WriteImage(image, tmp_path / "scan.mha")
    assert main(["segment", str(tmp_path / "scan.mha"), "-o", str(tmp_path / "out")]) == 0

    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"colon.seg.nrrd", "centerline.mrk.json", "colon.json", "colon.png"}
    labels = SimpleITK.ReadImage(tmp_path / "out" / "colon.seg.nrrd")
    assert np.allclose(labels.GetOrigin() + labels.GetDirection(), image.GetOrigin() + image.GetDirection())
    assert np.array_equal(SimpleITK.GetArrayFromImage(SimpleITK.DICOMOrient(labels, "LPS")), result.labels)
    assert labels.GetMetaData("Segment5_Name") == "Cecum"
    record = json.loads((tmp_path / "out" / "colon.json").read_text())
    assert record["measurements"]["length_mm"] == pytest.approx(result.centerline.length_mm, abs=0.2)
    assert "Linking the colon" in capsys.readouterr().err


def test_a_refused_file_gives_one_message_and_no_output(tmp_path, capsys):
    (tmp_path / "scan.nii.gz").write_bytes(b"not a scan")
    assert main(["segment", str(tmp_path / "scan.nii.gz"), "-o", str(tmp_path / "out")]) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith("colonkit: scan.nii.gz")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["gaps-supine", "tagged-prone"])
def test_real_scans_as_they_are_and_made_harder(real_data, name):
    """The default model was trained on these, so this guards against faults and is no measure of accuracy."""
    case = next(scan for scan in find_real_scans(real_data) if scan.name == name).read()
    assert_matches_the_truth(colonkit.segment_colon(case.scan), case)
    hard = edits.attach(edits.collapse(edits.reduce(case), 1, (40, 60)), 1, "stomach")
    assert jaccard(colonkit.segment_colon(hard.scan), hard) > 0.93
