import json

import numpy as np
from scipy.spatial import KDTree

from colonkit import curves, load_colon
from colonkit.cli.main import main
from colonkit.simulation.angiography.cases import write_case
from colonkit.simulation.enhanced import simulate_enhanced_colonography


def test_each_tool_takes_the_others_result(tmp_path):
    case = simulate_enhanced_colonography(2006)
    write_case(tmp_path, "a", case.artery)
    scan, seeds, first, second = (str(tmp_path / name) for name in ("a.nii.gz", "a.seeds.mrk.json", "first", "second"))
    assert main(["segment", scan, "-o", first]) == 0
    assert main(["track", scan, "--seeds", seeds, "--colon", first, "-o", first]) == 0
    assert main(["segment", scan, "--artery", first, "-o", second]) == 0
    assert json.loads((tmp_path / "first" / "artery.json").read_text())["settings"]["colon"] == "segmentation"
    assert json.loads((tmp_path / "second" / "colon.json").read_text())["settings"]["guided_by"] == "marginal artery"

    collapsed = curves.points_at(case.colon.centerline_lps_mm, np.arange(*case.colon.collapsed_mm[0]))
    alone_mm, guided_mm = (KDTree(load_colon(f).centerline.points_lps_mm).query(collapsed)[0] for f in (first, second))
    assert not np.array_equal(guided_mm, alone_mm)
    assert guided_mm.mean() < 6
