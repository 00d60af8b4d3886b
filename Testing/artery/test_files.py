import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK
from PIL import Image
from scipy.spatial import KDTree
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from colonkit import RefusedInputError
from colonkit.artery.cues import CUES
from colonkit.artery.model import ArteryModel
from colonkit.artery.outputs import write_artery
from colonkit.cli.main import main
from colonkit.evaluation.artery import score_artery
from colonkit.learning.model_file import DEFAULT_MODELS, load_model, save_model
from colonkit.learning.trees import Trees
from colonkit.simulation.angiography.cases import write_case


def read_curves(folder):
    markups = json.loads((folder / "artery.mrk.json").read_text())["markups"]
    return [np.array([point["position"] for point in markup["controlPoints"]]) for markup in markups]


def read_tree(folder):
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(folder / "artery.vtp"))
    reader.Update()
    return reader.GetOutput()


def test_the_command_writes_five_files_that_other_programs_read(tmp_path, patient, model):
    write_case(tmp_path, "case", patient)
    scan, folder = tmp_path / "case.nii.gz", tmp_path / "out"
    assert main(["track", str(scan), "--seeds", str(tmp_path / "case.seeds.mrk.json"), "-o", str(folder)]) == 0

    [curve] = read_curves(folder)
    assert score_artery([curve], patient.marginal_lps_mm, patient.uncertain_lps_mm).f1 > 0.95
    assert np.linalg.norm(np.diff(curve, axis=0), axis=1).max() <= 2

    record = json.loads((folder / "artery.json").read_text())
    assert record["settings"]["model_sha256"] == model.sha256
    assert record["warnings"] == record["gaps_mm"] == []
    assert record["measurements"]["length_mm"] == pytest.approx(record["profile"]["arc_mm"][-1], abs=2)
    assert str(tmp_path) not in json.dumps(record)

    mask = SimpleITK.ReadImage(folder / "artery.seg.nrrd")
    assert mask.GetOrigin() == pytest.approx(SimpleITK.ReadImage(scan).GetOrigin(), abs=1e-3)
    voxels_mm = patient.scan.grid.to_lps(np.argwhere(SimpleITK.GetArrayViewFromImage(mask)))
    assert KDTree(curve).query(voxels_mm)[0].max() < 3
    assert KDTree(voxels_mm).query(curve)[0].max() < 1

    tree = read_tree(folder)
    points_mm, confidence = vtk_to_numpy(tree.GetPoints().GetData()), vtk_to_numpy(tree.GetPointData().GetScalars())
    assert tree.GetFieldData().GetAbstractArray("SPACE").GetValue(0) == "LPS"
    assert tree.GetNumberOfLines() > 10
    assert KDTree(curve).query(points_mm[confidence >= 0.5])[0].max() < 1
    assert vtk_to_numpy(tree.GetPointData().GetArray("radius_mm")).min() > 0

    with Image.open(folder / "artery.png") as picture:
        assert np.all(np.asarray(picture) == (255, 70, 70), axis=2).sum() > 3000


def test_a_result_with_nothing_seen_is_written_whole(tmp_path, patient, result):
    arcade = replace(result.arcade, is_gap=np.ones_like(result.arcade.is_gap))
    write_artery(replace(result, arcade=arcade, beyond={}, branches=()), patient.scan, tmp_path)
    assert read_curves(tmp_path) == []
    assert read_tree(tmp_path).GetNumberOfPoints() == 0
    measured = json.loads((tmp_path / "artery.json").read_text())["measurements"]
    assert (measured["length_mm"], measured["radius_mm"]) == (0, None)
    assert measured["not_seen_mm"] == pytest.approx(result.length_mm, abs=0.1)


def test_the_command_refuses_a_threshold_out_of_range(tmp_path, capsys):
    assert main(["track", "scan.nii.gz", "--seeds", "seeds.fcsv", "-o", str(tmp_path), "--threshold", "50"]) == 2
    assert "--threshold" in capsys.readouterr().err


def test_the_shipped_model_is_small_and_is_the_one_on_its_card(model):
    assert (DEFAULT_MODELS / "artery.npz").stat().st_size < 5e6
    assert model.sha256 in (DEFAULT_MODELS / "artery.md").read_text()


@pytest.mark.parametrize(
    ("features", "arrays", "cause"),
    [({"likelihood": ["other"]}, {}, "other features"), ({}, {"colon.mean_mm": np.zeros((3, 3))}, "damaged")],
)
def test_a_model_that_does_not_fit_is_refused(tmp_path, features, arrays, cause):
    file = load_model(None, "artery")
    kept = {name: array for name, array in file.arrays.items() if name != "description"}
    description = {"features": file.description["features"] | features, "origin": {}}
    save_model(tmp_path / "model.npz", "artery", description, kept | arrays)
    with pytest.raises(RefusedInputError, match=cause):
        ArteryModel.load(tmp_path / "model.npz")


def test_a_model_that_knows_fewer_cues_finds_its_own_by_name(tmp_path):
    file = load_model(None, "artery")
    kept = {name: array for name, array in file.arrays.items() if name != "description"}
    stump = Trees(*map(np.array, ([0], [0], [1, 0, 0], [50, np.inf, np.inf], [1, 1, 2], [0, 0.25, 0.75], [0.0])))
    features = file.description["features"] | {"likelihood": ["intensity", "centre_hu"]}
    save_model(
        tmp_path / "old.npz", "artery", {"features": features, "origin": {}}, kept | stump.to_arrays("likelihood")
    )
    cues = 100.0 * np.array([np.not_equal(CUES, "centre_hu"), np.equal(CUES, "centre_hu")])
    assert ArteryModel.load(tmp_path / "old.npz").likelihood.predict(cues)[:, 0].tolist() == [0.25, 0.75]


@pytest.mark.parametrize("words", [["segment"], ["track", "--seeds", "seeds.fcsv"]])
def test_a_bad_model_is_refused_before_the_scan_is_read(tmp_path, capsys, words):
    assert main([*words, "absent.nii.gz", "--model", str(tmp_path / "absent.npz"), "-o", str(tmp_path / "out")]) == 2
    assert "absent.npz" in capsys.readouterr().err
