import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import white_tophat

from colonkit.artery import hessian
from colonkit.artery.analysis import ArteryAnalysis
from colonkit.artery.cues import CUES, measure_cues
from colonkit.artery.geometry import best_path, cross_sections, normals, unit
from colonkit.artery.ridges import find_crests
from colonkit.artery.termination import TERMINATION_FEATURES, termination_features
from Testing.artery.phantoms import phantom, tube

vectors = arrays(float, 3, elements=st.floats(-1, 1)).filter(lambda vector: np.linalg.norm(vector) > 0.1).map(unit)
BLOCK_START_MM = np.full(3, 7.2)


def packed(matrix):
    return matrix[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2], None]


@given(arrays(float, (3, 3), elements=st.floats(-100, 100)))
def test_closed_form_eigenvalues_are_lapacks(matrix):
    matrix = matrix + matrix.T
    assert hessian.eigenvalues(packed(matrix))[:, 0] == pytest.approx(np.linalg.eigvalsh(matrix), abs=0.1)


@given(vectors)
def test_the_eigenvector_field_runs_along_a_tube(axis):
    first, second = normals(axis)
    matrix = -50 * np.outer(first, first) - 30 * np.outer(second, second)
    assert abs(hessian.directions(packed(matrix))[0] @ axis) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("values", "expected"),
    [((-40, -40, 0), 40), ((-40, -20, -5), 7.5), ((-40, 0, 0), 0), ((-40, -40, -40), 0), ((0, 40, 40), 0)],
    ids=["line", "flattened line", "sheet", "blob", "dark line"],
)
def test_vesselness_is_lis(values, expected):
    assert hessian.vesselness(np.array(values, float)) == pytest.approx(expected)


@given(vectors, st.sampled_from([0.5, 0.8, 1.25]))
def test_crests_lie_on_the_axis_of_a_tube_in_any_direction(axis, slice_mm):
    scan = phantom(tube(20 - 19 * axis, 20 + 19 * axis), noise_hu=0, spacing_kji_mm=(slice_mm, 0.75, 0.75), side_mm=40)
    crests = find_crests(scan, BLOCK_START_MM)
    along_mm = (crests.points_mm - 20) @ axis
    aside_mm = np.linalg.norm(np.cross(crests.points_mm - 20, axis), axis=1)
    assert aside_mm[abs(along_mm) < 10].max() < 2
    is_middle = (abs(along_mm) < 10) & (aside_mm < 0.6)
    assert abs(crests.tangents[is_middle] @ axis).min() > 0.95
    assert np.diff(np.sort(np.r_[-10, along_mm[is_middle], 10])).max() < 2.5


def cues_at_centre(scan):
    crests = find_crests(scan, BLOCK_START_MM)
    return dict(zip(CUES, measure_cues(crests)[np.linalg.norm(crests.points_mm - 20, axis=1).argmin()], strict=True))


def test_each_of_the_papers_cues_answers_to_what_it_should():
    ends = (20, 20, 1), (20, 20, 39)
    thin, faint, wide = (
        cues_at_centre(phantom(tube(*ends, **kind), noise_hu=0, side_mm=40))
        for kind in ({}, {"hu": 60}, {"radius_mm": 2.4})
    )
    blob = cues_at_centre(phantom(tube((20, 20, 18), (20, 20, 22)), noise_hu=0, side_mm=40))
    for cue in ("intensity", "vesselness", "slab_mip"):
        assert thin[cue] > faint[cue]
    assert wide["ray_length_mm"] > 2 * thin["ray_length_mm"] > 0
    assert thin["spanning_tree"] > 1.5 * blob["spanning_tree"]


def test_a_faint_vessel_beside_an_organ_is_likely_and_its_edge_and_the_noise_are_not(model):
    scan = phantom(tube((38, 38, 5), (38, 38, 85), radius_mm=0.55), organ=lambda x, y, z: np.where(x > 41, 70, np.nan))
    found = ArteryAnalysis(scan, model).candidates((1, 1, 1))
    aside_mm = np.linalg.norm(found.points_mm[:, :2] - 38, axis=1)
    assert np.median(found.likelihood[aside_mm < 1]) > 0.7
    assert np.count_nonzero(found.likelihood[aside_mm > 3] > 0.65) <= 2


@given(arrays(np.float32, (12, 12, 12), elements=st.integers(-200, 500)))
def test_baring_is_a_top_hat_away_from_the_rim(fine):
    assert np.array_equal(hessian.bared(fine)[4:-4, 4:-4, 4:-4], white_tophat(fine, 5)[4:-4, 4:-4, 4:-4])


def test_a_faint_vessel_in_a_narrow_sleeve_of_fat_is_likely_all_along(model):
    def organ(x, y, z):
        return -15 + 90 * np.tanh(1.3 * (np.hypot(x - 38, y - 38) - 2.8)) + 0 * z

    scan = phantom(tube((38, 38, 5), (38, 38, 85), radius_mm=0.5), organ=organ)
    found = ArteryAnalysis(scan, model).candidates((1, 1, 1))
    is_on = (np.linalg.norm(found.points_mm[:, :2] - 38, axis=1) < 1) & (found.likelihood > 0.5)
    assert np.diff(np.sort(np.r_[25.6, found.points_mm[is_on, 2], 51.2])).max() < 3


def test_termination_sees_gas_and_organs(model):
    scan = phantom(
        tube((45, 45, 5), (45, 45, 85)),
        organ=lambda x, y, z: np.select([x < 20, x > 70], [-990, 60], np.nan),
        noise_hu=5,
    )
    points_mm = np.array([(45, 45, 45), (80, 45, 45), (20.5, 45, 45)], float)
    rows = termination_features(scan, points_mm, np.zeros((3, len(CUES))), model.densities)
    vessel, organ, beside_gas = (dict(zip(TERMINATION_FEATURES, row, strict=True)) for row in rows)
    assert vessel["grown_share"] < 0.05
    assert organ["grown_share"] == 1
    assert vessel["gas_from_-1024"] == 0
    assert beside_gas["gas_from_-1024"] == pytest.approx(0.4, abs=0.1)


def test_the_best_path_follows_a_crest_and_keeps_its_pins():
    sections_mm = cross_sections(np.linspace((0, 0, 0), (0, 0, 30), 31), 6, 1.0)
    scores = -np.linalg.norm(sections_mm[..., :2] - (4, 0), axis=-1)
    assert best_path(sections_mm, scores)[:, 0] == pytest.approx(4)
    assert best_path(sections_mm, scores, pinned=True)[[0, 2, 15, 30], 0] == pytest.approx([0, 2, 4, 0], abs=1e-6)
