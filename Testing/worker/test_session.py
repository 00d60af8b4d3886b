import numpy as np
import pytest

from colonkit import RefusedInputError
from colonkit.correction import actions
from colonkit.correction.files import to_json
from colonkit.observer import SILENT
from colonkit.scan.seeds import SEED_NAMES
from colonkit.worker.session import Session
from Testing.artery.phantoms import phantom, tube

SEEDS_MM = [(10, 45, 60), (70, 45, 80), (70, 45, 10)]


def test_a_saved_scene_keeps_its_curve_when_its_corrections_no_longer_fit_the_automatic_result():
    scan, session = phantom(tube(*SEEDS_MM)), Session()
    session.load(SILENT, scan.hu, scan.grid.ijk_to_lps, None)
    points = list(zip(SEED_NAMES, SEEDS_MM, strict=True))
    inputs = {"model": None, "points_lps_mm": points, "colon_lps_mm": None, "pruning": {"threshold": 0.5}}
    state, stale = {"tool": "artery", "inputs": inputs}, to_json(actions.DropBranch((20, 20, 20)))
    with pytest.raises(RefusedInputError, match="No vessel is kept"):
        session.correct(SILENT, None, steps=[stale], **state)

    saved_mm = np.linspace((10, 45, 60), (70, 45, 10), 60)
    answer = session.correct(SILENT, {"curves_lps_mm": [saved_mm]}, steps=[stale], **state)
    [shown_mm] = answer["found"]["curves_lps_mm"]
    assert shown_mm[:, 2].max() == pytest.approx(60, abs=0.1)
    [tracked_mm] = session.correct(SILENT, None, steps=[], **state)["found"]["curves_lps_mm"]
    assert tracked_mm[:, 2].max() == pytest.approx(80, abs=3)
    [again_mm] = session.correct(SILENT, None, steps=[stale, answer["edit"]], **state)["found"]["curves_lps_mm"]
    assert np.array_equal(again_mm, shown_mm)
