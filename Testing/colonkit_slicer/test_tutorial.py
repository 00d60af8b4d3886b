"""The scripting tutorial, which goes from the command line through the API to Slicer without a window."""

import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import SimpleITK

from colonkit.learning.model_file import load_model
from Testing.docs.following import follow, record
from Testing.docs.pages import DOCS, blocks, code_in, prose


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return keys_in(value[0]) if isinstance(value, list) and value else set()


def check_the_formats_page():
    documented = {word for code in code_in(prose(DOCS / "formats.md")) for word in (code, *code.split("."))}
    colon, artery = record("demo/colon/colon.json"), record("demo/artery/artery.json")
    stored = {*colon, *artery, *record(next(Path("results").glob("*/case.json"))), *artery["profile"]}
    stored |= keys_in([colon["measurements"]]) | keys_in(artery["measurements"]) | keys_in(colon["warnings"])
    stored |= {
        part for tool in ("colon", "artery") for name in load_model(None, tool).arrays for part in name.split(".")
    }
    assert stored <= documented


def test_the_scripting_tutorial_runs_from_top_to_bottom(tmp_path):
    with chdir(tmp_path):
        names = follow(blocks(DOCS / "scripting.md"))
        check_the_formats_page()
        colon, artery = record("demo/colon/colon.json"), record("demo/artery/artery.json")
        assert record("from-python/colon.json")["measurements"] == colon["measurements"]
        assert np.array_equal(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage("colon.nii.gz")), names["in_file_order"])
    assert 1200 < colon["measurements"]["length_mm"] < 2400
    assert "collapse" in [warning["code"] for warning in colon["warnings"]]
    assert 250 < artery["measurements"]["length_mm"] < 900
    assert names["artery"].length_mm == pytest.approx(artery["measurements"]["length_mm"], abs=0.1)
    assert names["with_branches"].length_mm > names["artery"].length_mm
    assert [row["status"] for row in names["rows"]] == ["done"] * 2
    [in_slicer_mm] = re.findall(r"Centerline: (\d+) mm", names["slicer_output"])
    assert int(in_slicer_mm) == pytest.approx(colon["measurements"]["length_mm"], rel=0.02)
