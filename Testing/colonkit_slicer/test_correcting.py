"""Correcting in both modules, with the mouse and the keys."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from colonkit.colon.model import ColonModel
from colonkit.curves import arc_lengths_mm
from colonkit.learning.model_file import DEFAULT_MODELS
from colonkit.scan.grid import Grid
from colonkit_slicer import nodes, placing, rich_text, space
from colonkit_slicer.correcting.toolbox import KEEP_COLOR, REMOVE_COLOR
from colonkit_slicer.results import notes_of
from Testing.host import scenery, user


def actions_of(panel):
    return [step["action"] for step in panel.logic.corrections.history(panel.logic.volume).steps]


def labels_of(panel):
    return scenery.labels_of(panel.results.get("Sections"), panel.logic.volume)


def line_of(panel, role="Centerline"):
    return scenery.world_points(*panel.results.all(role))


def press_key(panel, keys):
    user.type_key(keys)
    user.wait_for(panel)


def click(panel, point_ras):
    user.click(user.zoom_on(point_ras), point_ras)
    user.wait_for(panel)


def count_of(kind):
    return len(slicer.util.getNodesByClass(kind))


def hints_after(panel, act):
    """The points of each outline, by its colour, as the views would first draw them. None may outlast the job."""
    hints, draw, before = {}, panel.frame, slicer.util.getNodesByClass("vtkMRMLModelNode")

    def outlines():
        models = slicer.util.getNodesByClass("vtkMRMLModelNode")
        return [model for model in models if model not in before and not model.GetSaveWithScene()]

    def note(frame):
        draw(frame)
        for model in outlines():
            color = tuple(round(255 * part) for part in model.GetDisplayNode().GetColor())
            hints[color] = slicer.util.arrayFromModelPoints(model).copy()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(panel, "frame", note)
        act()
    assert not outlines()
    return hints


@pytest.fixture
def colon(scene, colonography):
    panel = user.open_module("ColonSegmentation")
    scenery.add_scan(colonography)
    assert not panel.toolbox.ui.correctBox.visible
    user.press(panel.ui.applyButton)
    user.wait_for(panel)
    return panel


@pytest.fixture
def index_of(colonography):
    grid = Grid(colonography["hu"].shape, colonography["ijk_to_lps"])
    return lambda point_ras: tuple(grid.to_kji(space.flipped(point_ras)).round().astype(int))


def test_clicks_correct_the_colon_under_a_transform_and_can_be_undone(colon, index_of):
    first, line = labels_of(colon), line_of(colon)
    gas = line[-60]
    volume, shift = colon.logic.volume, np.array([30.0, -20, 10])
    matrix = np.eye(4)
    matrix[:3, 3] = shift
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    for node in (volume, *map(colon.results.get, ("Sections", "Centerline", "RegionMap"))):
        node.SetAndObserveTransformNodeID(transform.GetID())
    colon.results.get("Sections").GetDisplayNode().SetOpacity2DFill(0.1)

    user.type_key("X")
    assert colon.toolbox.ui.removeButton.checked
    [(color, outline)] = hints_after(colon, lambda: click(colon, gas + shift)).items()
    assert color == REMOVE_COLOR
    assert ((outline.min(axis=0) < gas) & (gas < outline.max(axis=0))).all()
    assert colon.toolbox.ui.removeButton.checked
    assert placing.is_placing(slicer.util.getNode("ColonKit click"))  # and not the new centerline
    removed = labels_of(colon)
    assert first[index_of(gas)]
    assert not removed[index_of(gas)]
    assert colon.results.get("Sections").GetDisplayNode().GetOpacity2DFill() == 0.1
    np.testing.assert_array_equal(hints_after(colon, lambda: press_key(colon, "Ctrl+Z"))[KEEP_COLOR], outline)
    np.testing.assert_array_equal(labels_of(colon), first)
    press_key(colon, "Y")
    np.testing.assert_array_equal(labels_of(colon), removed)

    user.type_key("K")
    click(colon, line[0] + shift + [150, 0, 0])
    assert "no gas or tagged fluid" in colon.ui.statusLabel.text
    view = user.zoom_on(gas + shift)
    user.click(view, gas + shift)
    user.type_key("4")  # while the first is still being solved
    user.click(view, gas + shift)
    user.wait_for(colon)
    assert actions_of(colon) == ["remove", "keep", "give_section"]
    assert labels_of(colon)[index_of(gas)] == 4
    assert count_of("vtkMRMLSegmentationNode") == count_of("vtkMRMLMarkupsCurveNode") == 1

    placing.stop_placing()  # as a right click does
    user.wait_until(lambda: not colon.toolbox.ui.section4Button.checked)
    assert count_of("vtkMRMLMarkupsFiducialNode") == 0


def test_segment_editors_work_survives_clicks_reopening_and_apply(colon, colonography, index_of, tmp_path):
    first, line = labels_of(colon), line_of(colon)
    erased, painted, polyp = (np.zeros(first.shape, bool) for _ in range(3))
    erased[first == 6] = True
    for mask, point in ((painted, line[5] + [60, 0, 0]), (polyp, line[5] - [60, 0, 0])):
        mask[tuple(slice(at - 1, at + 2) for at in index_of(point))] = True
    volume_ml = nodes.columns_of(colon.results.get("Table"))["gas_ml"].copy()

    user.type_key("E")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor._paint("Segment_6", erased, erases=True)
    editor._paint("Segment_1", painted)
    editor._paint(colon.results.get("Sections").GetSegmentation().AddEmptySegment("Polyp"), polyp)
    user.type_key("X")
    assert not colon.toolbox.ui.removeButton.checked  # the keys are Segment Editor's now
    user.open_module("ColonSegmentation")
    user.wait_for(colon)
    expected = np.select([polyp, painted, erased], [7, 1, 0], first)
    np.testing.assert_array_equal(labels_of(colon), expected)
    assert nodes.columns_of(colon.results.get("Table"))["gas_ml"][5] == 0 < volume_ml[5]
    assert np.linalg.norm(line_of(colon)[-1] - line[-1]) > 15
    assert colon.results.get("Sections").GetSegmentation().ContainsRepresentation(nodes.SURFACE)

    user.type_key("5")
    click(colon, line[len(line) // 2])
    clicked = labels_of(colon)
    np.testing.assert_array_equal(clicked[erased | painted | polyp], expected[erased | painted | polyp])
    assert (clicked != expected).any()
    scenery.save_and_reopen(tmp_path)
    assert count_of("vtkMRMLMarkupsFiducialNode") == 0
    assert actions_of(colon) == ["voxel_edit", "give_section"]
    press_key(colon, "Z")
    np.testing.assert_array_equal(labels_of(colon), expected)
    assert count_of("vtkMRMLSegmentationNode") == 1

    corrected = colon.results.get("Sections")
    user.press(colon.ui.applyButton)
    user.wait_for(colon)
    np.testing.assert_array_equal(labels_of(colon), first)
    assert corrected.GetScene()
    assert corrected.GetName() in colon.ui.statusLabel.text

    emptied = colon.results.get("Sections")
    emptied.GetSegmentation().RemoveAllSegments()
    user.open_module("ColonSegmentation")
    user.wait_for(colon)
    assert rich_text.ERROR_COLOR in colon.ui.statusLabel.text
    assert colon.results.get("Sections") == emptied
    press_key(colon, "Z")
    np.testing.assert_array_equal(labels_of(colon), first)
    assert emptied.GetScene()


def test_borders_ends_and_the_model_file_are_set(colon, index_of, tmp_path):
    line = line_of(colon)
    border = space.flipped(notes_of(colon.results.get("Sections"))["borders_lps_mm"][1])
    start = scenery.distances(line, [border]).argmin()
    lengths_mm = nodes.columns_of(colon.results.get("Table"))["length_mm"].copy()
    target = line[start + 20].copy()
    across = abs(target - border).argmin()
    target[across] = border[across]  # a drag stays in its slice
    dragged_mm = arc_lengths_mm(line[start : scenery.distances(line, [target]).argmin() + 1])[-1]
    assert dragged_mm > 18
    user.type_key("D")
    user.drag(user.zoom_on(border, ("Yellow", "Green", "Red")[across]), border, target)
    user.wait_for(colon)
    moved_mm = nodes.columns_of(colon.results.get("Table"))["length_mm"] - lengths_mm
    assert moved_mm[1] == pytest.approx(dragged_mm, abs=5)
    assert moved_mm[2] == pytest.approx(-moved_mm[1], abs=0.5)
    assert labels_of(colon)[index_of(line[start + 8])] == 2
    handle = scenery.world_points(slicer.util.getNode("ColonKit borders"))[1]
    assert scenery.distances([handle], line)[0] < 0.2 < np.linalg.norm(handle - border)

    user.type_key("X")
    user.click(user.view("3D"), line[-60])
    user.wait_for(colon)
    assert actions_of(colon) == ["move_border", "remove"], colon.ui.statusLabel.text
    press_key(colon, "Z")

    for key, end, place in (("A", 0, line[15]), ("C", -1, line[-15])):
        user.type_key(key)
        click(colon, place)
        assert np.linalg.norm(line_of(colon)[end] - place) < 5

    replace(ColonModel.load(), origin={"site": "ours"}).save(ours := tmp_path / "ours.npz")
    for path in (DEFAULT_MODELS / "artery.npz", ours):
        colon.ui.modelPath.currentPath = str(path)
        user.press(colon.ui.applyButton)
        user.wait_for(colon)
        assert ("artery.npz is for the artery" in colon.ui.statusLabel.text) == (path != ours)
    assert notes_of(colon.results.get("Sections"))["method"]["model_sha256"] == ColonModel.load(ours).sha256

    artery = user.open_module("MarginalArteryTracker")
    artery.ui.modelPath.currentPath = str(ours)
    user.press(artery.ui.placeButton)
    user.wait_for(artery)
    assert "ours.npz is for the colon" in artery.ui.statusLabel.text


def test_the_artery_is_corrected_by_clicks_and_by_its_handles(scene, tmp_path):
    panel = user.open_module("MarginalArteryTracker")
    for button in (panel.ui.sampleButton, panel.ui.trackButton):
        user.press(button)
        user.wait_for(panel)
    first = line_of(panel, "Curve")
    place = first[len(first) // 4]

    def apart_mm(point):
        return scenery.distances([point], line_of(panel, "Curve"))[0]

    user.press(panel.ui.vesselViewBox)
    for key, is_kept in (("X", False), ("K", True), ("X", False), ("P", True)):
        user.type_key(key)
        # On a slab, the click finds the vessel's depth.
        hints = hints_after(panel, lambda: click(panel, place + np.array([0, 6, 0])))
        assert scenery.distances([place], hints[KEEP_COLOR if is_kept else REMOVE_COLOR])[0] < 5, key
        assert (apart_mm(place) < 2.5) == is_kept, key
    assert not panel.ui.thresholdSlider.enabled
    user.press(panel.ui.vesselViewBox)
    user.type_key("O")
    click(panel, first[-1])
    assert len(line_of(panel, "Curve")) > len(first) + 5

    before = line_of(panel, "Curve")
    user.type_key("E")
    handles = slicer.util.getNode("ColonKit handles")
    held, spare = scenery.world_points(handles)[[10, 20]]
    user.drag(user.zoom_on(held), held, held + np.array([0, 0, 12]))
    user.wait_for(panel)
    assert apart_mm(held + np.array([0, 0, 12])) < 1
    is_far = np.linalg.norm(before - held, axis=1) > 8
    assert scenery.distances(before[is_far], line_of(panel, "Curve")).max() < 0.01
    count, view = handles.GetNumberOfControlPoints(), user.zoom_on(spare)
    user.point_at(view, spare)
    QTest.keyClick(view, Qt.Key.Key_Delete)
    slicer.app.processEvents()
    user.wait_for(panel)
    assert len(actions_of(panel)) == 7
    assert handles.GetScene()
    assert handles.GetNumberOfControlPoints() == count - 1
    between = scenery.world_points(handles)[19:21].mean(axis=0)
    pixel = user.point_at(view := user.zoom_on(between), between)
    QTest.mouseClick(view, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier, pixel)
    slicer.app.processEvents()
    user.wait_for(panel)
    assert handles.GetNumberOfControlPoints() == count

    scenery.save_and_reopen(tmp_path)
    assert actions_of(panel)[:6] == [
        "drop_branch",
        "restore_branch",
        "drop_branch",
        "pass_through",
        "track_on",
        "edited_curves",
    ]
    for _ in range(3):
        user.type_key("Z")
    user.wait_for(panel)
    np.testing.assert_allclose(line_of(panel, "Curve"), before, atol=0.01)
    assert count_of("vtkMRMLMarkupsCurveNode") == len(panel.results.all("Curve"))
