"""Annotations through the command line: imported, ranked, corrected, kept through another batch, and exported."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk  # noqa: N813

from colonkit.annotations.markups import read_curves
from colonkit.annotations.swc import Swc
from colonkit.annotations.tracings import length_apart_mm
from colonkit.artery.model import ArteryModel
from colonkit.cli.main import main
from colonkit.colon.model import ColonModel
from colonkit.evaluation import artery_baselines
from colonkit.evaluation.papers import PUBLISHED
from colonkit.review.store import Review
from colonkit.scan.label_maps import read_segmentation
from colonkit.scan.writing import write_curves, write_segmentation
from colonkit.simulation.angiography.patient import simulate_angiography
from colonkit.simulation.cases import is_colon
from colonkit.simulation.colonography import simulate_colonography
from colonkit.simulation.files import write_scan
from Testing.annotations.test_masks import dicom_seg
from Testing.scan.samples import MARKS, PATIENT_ID, dicom_slices, save_dicom, save_with_itk

EASY = {"collapses_mm": (), "attachments": (), "tagging_hu": 700, "fluid_share": 0.1, "stomach_ml": 400}


def colonkit(*words):
    return main([str(word) for word in words])


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def changes(folder):
    with (folder / "changes.csv").open(encoding="utf-8-sig") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


def edited(revision, folder, is_removed):
    shutil.copytree(revision.folder, folder, copy_function=shutil.copyfile)
    label_map = read_segmentation(folder / "colon.seg.nrrd")
    write_segmentation(folder / "colon.seg.nrrd", label_map.labels * ~is_removed, label_map.grid, label_map.segments)
    return folder


@pytest.fixture(scope="module")
def case():
    return simulate_colonography(2, spacing_mm=(3, 3), position="prone", above_colon_mm=30, distension=1.2, **EASY)


@pytest.fixture(scope="module")
def imported(case, tmp_path_factory):
    """One annotation that is right, one that includes the stomach, and one whose voxels were flipped."""
    root, colon = tmp_path_factory.mktemp("import"), is_colon(case.labels)
    (root / "set" / "images").mkdir(parents=True)
    for name, mask in {"p1.mha": colon, "p2.nii.gz": colon | (case.labels == 12), "p3.nrrd": colon[::-1]}.items():
        write_scan(root / "set" / "images" / f"{name[:2]}.nii.gz", case.scan)
        values = (20 * mask + 3 * (case.labels == 13) * ~mask).astype("i2")
        save_with_itk(root / "set" / "labels" / name, values, case.scan.grid.ijk_to_lps)
    originals = contents(root / "set")
    assert (
        colonkit("review", "import", "colon", root / "set", "-o", root / "out", "--labels", "20=colon", "--jobs", 1)
        == 1
    )
    yield root
    assert contents(root / "set") == originals


@pytest.fixture
def cohort(imported, tmp_path):
    return shutil.copytree(imported / "out", tmp_path / "out")


def test_imports_are_revision_0_and_are_ranked_by_disagreement(case, cohort, capsys):
    wrong, right, flipped = Review(cohort).cases()
    assert [one.key for one in (wrong, right, flipped)] == ["p2", "p1", "p3"]
    assert wrong.disagreement > right.disagreement + 0.03
    assert (right.imported.number, flipped.status) == (0, "no result")
    labels = read_segmentation(Review(cohort).open("p1").start.folder / "colon.seg.nrrd").labels
    np.testing.assert_array_equal(labels > 0, is_colon(case.labels))
    assert np.mean(labels[labels > 0] == case.labels[labels > 0]) > 0.7  # derived, since the source is binary
    assert colonkit("review", "list", "colon", cohort, "p3") == 0
    assert "p3.nrrd: " in (said := capsys.readouterr().out)
    assert "soft tissue" in said


def test_export_gives_back_the_sources_files_with_only_the_correction_changed(case, imported, cohort, tmp_path):
    is_stomach = case.labels == 12
    fixed = edited(Review(cohort).open("p2").start, tmp_path / "fixed", is_stomach)
    assert colonkit("review", "save", "colon", cohort, "p2", fixed, "--annotator", "=A1", "--comment", "stomach") == 0
    assert colonkit("review", "accept", "colon", cohort, "p1") == 0
    out = tmp_path / "export"
    assert colonkit("review", "export", "colon", cohort, "-o", out) == 0

    assert (out / "p1.mha").read_bytes() == (imported / "set" / "labels" / "p1.mha").read_bytes()
    image = sitk.ReadImage(out / "p2.nii.gz")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), 20 * is_colon(case.labels) + 3 * (case.labels == 13))
    rows = changes(out)
    assert float(rows["p2"]["removed_ml"]) == pytest.approx(is_stomach.sum() * case.scan.grid.voxel_ml, abs=0.01)
    assert (rows["p2"]["annotator"], rows["p2"]["added_ml"], rows["p1"]["jaccard"]) == ("'=A1", "0.0", "1.0")
    assert (rows["p3"]["status"], rows["p3"]["file"]) == ("no result", "")

    assert colonkit("review", "reject", "colon", cohort, "p1", "--comment", "motion") == 0
    assert colonkit("review", "export", "colon", cohort, "-o", out) == 2
    assert colonkit("review", "export", "colon", cohort, "-o", out, "--overwrite") == 0
    assert sorted(path.name for path in out.iterdir()) == ["changes.csv", "p2.nii.gz"]
    assert colonkit("review", "export", "colon", cohort, "-o", imported / "set" / "labels", "--overwrite") == 2


def test_running_the_batch_or_the_import_again_loses_nothing(case, imported, cohort, tmp_path):
    opened = Review(cohort).open("p2", "automatic")
    saved = opened.save(edited(opened.start, tmp_path / "fixed", case.labels == 1))
    before = contents(cohort / "p2" / "review" / "colon")
    replace(ColonModel.load(), origin={"other": 1}).save(model := tmp_path / "model.npz")
    (tmp_path / "list.csv").write_text(f"case,scan\np2,{imported / 'set' / 'images' / 'p2.nii.gz'}\n")
    assert colonkit("batch", tmp_path / "list.csv", "-o", cohort, "--colon-model", model, "--jobs", 1) == 0
    after = Review(cohort).case("p2")
    assert after.model_sha256 == ColonModel.load(model).sha256 != saved.model_sha256

    colonkit("review", "import", "colon", imported / "set", "-o", cohort, "--labels", "20=colon", "--jobs", 1)
    assert after.truth == saved == Review(cohort).case("p2").truth
    assert contents(cohort / "p2" / "review" / "colon") == before


@pytest.mark.filterwarnings("ignore")
def test_a_dicom_seg_finds_its_series_and_no_record_names_the_patient(case, tmp_path, capsys):
    slices, colon = dicom_slices(case.scan.hu, case.scan.grid.ijk_to_lps), is_colon(case.labels)
    save_dicom(tmp_path / "pacs" / PATIENT_ID / "2", slices)
    save_dicom(tmp_path / "pacs" / "other" / "2", dicom_slices(case.scan.hu[:3], case.scan.grid.ijk_to_lps, series=7))
    dicom_seg(tmp_path / "pacs" / PATIENT_ID / "Zzyzx.dcm", slices, [case.labels == 13, colon])
    out = tmp_path / "out"
    assert colonkit("review", "import", "colon", tmp_path / "pacs", "-o", out, "--jobs", 1) == 0
    (one,) = Review(out).cases()
    opened = Review(out).open(one.key)
    opened.save(edited(opened.start, tmp_path / "fixed", case.labels == 1))
    assert colonkit("review", "export", "colon", out, "-o", tmp_path / "export") == 0

    pixels = pydicom.dcmread(tmp_path / "export" / f"{one.key}.dcm").pixel_array
    assert pixels.sum() == (colon & (case.labels != 1)).sum() + (case.labels == 13).sum()
    written = [*contents(out).items(), ("", (tmp_path / "export" / "changes.csv").read_bytes())]
    everything = (str(written) + "".join(capsys.readouterr())).lower()
    assert [mark for mark in MARKS if mark in everything] == []


def test_an_swc_without_seeds_is_tracked_compared_written_back_and_trained_on(tmp_path, monkeypatch):
    case = simulate_angiography(101, gap_mm=0)
    (tmp_path / "set").mkdir()
    write_scan(tmp_path / "set" / "a1.nii.gz", case.scan)
    (line_mm,) = case.marginal_lps_mm
    in_imagej = line_mm - case.scan.grid.to_lps((0, 0, 0))
    nodes = [f"{n} 0 {x} {y} {z} 1 {n - 1 or -1}" for n, (x, y, z) in enumerate(in_imagej, 1)]
    (tmp_path / "set" / "a1.swc").write_text("\n".join(nodes))
    out = tmp_path / "out"
    assert colonkit("review", "import", "artery", tmp_path / "set", "-o", out, "--jobs", 1) == 0

    opened = Review(out, "artery").open("a1")
    assert opened.case.disagreement < 0.5
    assert length_apart_mm([line_mm], [read_curves(opened.start.folder / "artery.mrk.json")[0][1]]) == 0
    placed = json.loads((out / "a1" / "artery.json").read_text())["placed_lps_mm"]
    assert all(np.linalg.norm(placed[name] - point) < 40 for name, point in case.seeds_lps_mm.items())

    (tmp_path / "fixed").mkdir()
    write_curves(tmp_path / "fixed" / "artery.mrk.json", [line_mm[:-50]], "Marginal artery")
    opened.save(tmp_path / "fixed")
    assert colonkit("review", "export", "artery", out, "-o", tmp_path / "export") == 0
    np.testing.assert_allclose(Swc.read(tmp_path / "export" / "a1.swc").points, in_imagej[:-50], atol=0.01)
    assert float(changes(tmp_path / "export")["a1"]["removed_mm"]) == pytest.approx(49, abs=2)

    assert colonkit("train", "artery", out, "-o", tmp_path / "a.npz", "--count", 0, "--jobs", 1) == 0
    new, default = ArteryModel.load(tmp_path / "a.npz"), ArteryModel.load()
    for name in ("likelihood", "termination", "guide", "pruning"):
        assert len(getattr(new, name).roots) > len(getattr(default, name).roots)

    monkeypatch.setattr(artery_baselines, "hessian_baseline", lambda scan: np.zeros((1, 3)))  # it takes a minute
    scores = tmp_path / "scores"
    assert colonkit("evaluate", "artery", out, "-o", scores, "--model", tmp_path / "a.npz", "--jobs", 1) == 0
    *_, ours = rows = list(csv.DictReader((scores / "scans.csv").read_text("utf-8-sig").splitlines()))
    assert (len(rows), ours["method"], ours["group"]) == (5, "ColonKit", "real, trained on")
    assert float(ours["f1"]) > 0.7
    assert {row.method for row in PUBLISHED["artery"]} < {row["method"] for row in rows}


def test_a_mask_without_its_descending_colon_gets_the_scans_own_sections(case, tmp_path):
    truth = case.labels * is_colon(case.labels) * (case.labels != 3)
    write_scan(tmp_path / "p1.nii.gz", case.scan)
    save_with_itk(tmp_path / "p1_seg.mha", (truth > 0).astype("u1"), case.scan.grid.ijk_to_lps)
    assert colonkit("review", "import", "colon", tmp_path, "-o", tmp_path / "out", "--jobs", 1) == 0
    labels = read_segmentation(Review(tmp_path / "out").case("p1").imported.folder / "colon.seg.nrrd").labels
    assert (labels.clip(max=5) == truth.clip(max=5))[truth > 0].mean() > 0.97  # the valve is lost in 3 mm voxels
    assert (labels == 3)[truth > 0].mean() < 0.02
