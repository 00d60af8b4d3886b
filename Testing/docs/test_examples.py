"""The manual's examples, run as they are written."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import colonkit
from colonkit.simulation.files import write_scan
from colonkit.simulation.pairs import simulate_pair
from Testing.docs.following import follow, record
from Testing.docs.pages import DOCS, blocks


@pytest.fixture(scope="module")
def pair():
    return simulate_pair(2, spacing_mm=(2.5, 2.5), collapses_mm=((), ()), attachments=(), tagging_hu=700)


@pytest.fixture
def folder(pair, tmp_path, monkeypatch):
    """The working folder, with the files that the pages speak of."""
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    for name, case in ("scan", pair.a), ("supine", pair.a), ("prone", pair.b):
        write_scan(Path(f"{name}.nii.gz"), case.scan)
    shutil.copy("scan.nii.gz", "scans")
    polyp = {"label": "Polyp", "position": pair.a_lps_mm[len(pair.a_lps_mm) // 2].tolist()}
    Path("polyps.mrk.json").write_text(json.dumps({"markups": [{"type": "Fiducial", "controlPoints": [polyp]}]}))
    return tmp_path


def test_the_examples_of_segmenting(folder):
    assert len(follow(blocks(DOCS / "colon.md"), colonkit=colonkit)["colon"].sections) == 6


def test_the_examples_of_reading(folder, pair):
    follow(blocks(DOCS / "reading.md"), point_lps_mm=pair.a_lps_mm[100])
    [polyp] = record("both/match.json")["points"]
    assert np.linalg.norm(polyp["b"]["centre_lps_mm"] - pair.b_lps_mm[len(pair.b_lps_mm) // 2]) < 40
    assert (folder / "report.html").is_file()


def test_the_first_examples_of_batches(folder):
    follow(blocks(DOCS / "batch.md")[:1])
    with (folder / "results/summary.csv").open(encoding="utf-8-sig") as file:
        assert [row["status"] for row in csv.DictReader(file)] == ["done"]


def test_the_example_of_simulating():
    case = follow(block for block in blocks(DOCS / "simulation.md") if block[0] == "python")["case"]
    assert (case.position, len(case.collapsed_mm)) == ("prone", 2)
