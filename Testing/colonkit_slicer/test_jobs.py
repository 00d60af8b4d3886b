"""However a job ends, the user is told, and no process and no copy of the scan stays behind."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import slicer

from colonkit.errors import RefusedInputError
from Testing.host import scenery, user


@pytest.fixture
def panel(scene, colonography):
    panel = user.open_module("ColonSegmentation")
    scenery.add_scan(colonography)
    return panel


def processes_of(folder):
    """The ids of the launcher and of the worker that were given this folder, in that order."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if bytes(folder) in (words := (entry / "cmdline").read_bytes().split(b"\0")):
                found[words[0] != b"/bin/sh"] = int(entry.name)
    return [found[key] for key in sorted(found)]


def start(panel):
    user.press(panel.ui.applyButton)
    user.wait_until(lambda: panel.ui.progressBar.value > 0)
    folder = panel.logic.jobs.worker.folder
    assert panel.logic.jobs.is_busy
    assert len(processes_of(folder)) == 2
    assert folder.stat().st_mode & 0o077 == 0
    return folder


def test_the_worker_starts_when_the_module_opens_on_a_volume_and_ends_with_the_scene(panel):
    assert panel.logic.jobs.worker.folder is None
    user.open_module("MarginalArteryTracker")
    user.open_module("ColonSegmentation")
    folder = panel.logic.jobs.worker.folder
    user.wait_until(lambda: len(processes_of(folder)) == 2)
    assert not panel.logic.jobs.is_busy
    slicer.mrmlScene.Clear(0)
    user.wait_until(lambda: not processes_of(folder))
    assert not folder.exists()


ENDINGS = {
    "the scene was closed": lambda panel, folder: slicer.mrmlScene.Clear(0),
    "the volume was deleted": lambda panel, folder: slicer.mrmlScene.RemoveNode(panel.logic.volume),
    "Cancelled": lambda panel, folder: slicer.app.aboutToQuit.emit(),
    "stopped unexpectedly": lambda panel, folder: os.kill(processes_of(folder)[1], signal.SIGKILL),
    "background process": lambda panel, folder: os.kill(processes_of(folder)[0], signal.SIGKILL),
}


@pytest.mark.parametrize("message", ENDINGS)
def test_an_interrupted_job_leaves_nothing_behind(panel, message, monkeypatch):
    monkeypatch.setattr(slicer.app, "_modules", {})  # so that quitting leaves the panels for the next test
    folder = start(panel)
    ENDINGS[message](panel, folder)
    user.wait_for(panel)
    user.wait_until(lambda: not processes_of(folder))
    assert not folder.exists()
    assert message in panel.ui.statusLabel.text
    assert not panel.ui.progressRow.visible
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def test_cancel_keeps_the_worker_and_a_dead_worker_is_replaced(panel):
    folder = start(panel)
    user.press(panel.ui.cancelButton)
    assert not panel.logic.jobs.is_busy
    assert "Cancelled" in panel.ui.statusLabel.text
    assert panel.logic.jobs.worker.folder == folder

    os.kill(processes_of(folder)[1], signal.SIGKILL)
    user.wait_until(lambda: "stopped unexpectedly" in panel.ui.statusLabel.text)
    user.press(panel.ui.applyButton)
    user.wait_for(panel)
    assert panel.ui.resultBox.visible
    assert not panel.ui.statusLabel.visible
    assert not any(panel.logic.jobs.worker.folder.iterdir())


def test_cancelling_while_the_nodes_are_made_leaves_the_scene_as_it_was(panel, scene):
    count = scene.GetNumberOfNodes()
    steps = panel.logic.segmenting(panel.logic.volume)

    def until_the_first_pause():
        request = next(steps)
        while request is not None:
            request = steps.send((yield request))

    panel.logic.run(until_the_first_pause())
    assert scene.GetNumberOfNodes() > count
    steps.close()
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    assert scene.GetNumberOfNodes() == count


def test_changed_voxels_are_sent_again_and_a_refusal_names_its_cause(panel):
    user.press(panel.ui.applyButton)
    user.wait_for(panel)
    earlier, volume = panel.results.get("Sections"), panel.logic.volume
    voxels = slicer.util.arrayFromVolume(volume)
    np.clip(voxels, 0, 255, out=voxels)
    slicer.util.arrayFromVolumeModified(volume)
    user.press(panel.ui.applyButton)
    user.wait_for(panel)
    assert "Hounsfield" in panel.ui.statusLabel.text
    assert panel.results.get("Sections") == earlier


def test_a_blocking_call_raises_the_refusal_and_ends_its_worker(panel, scene):
    with pytest.raises(RefusedInputError, match="empty"):
        panel.logic.segment(scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))
    with pytest.raises(RefusedInputError, match="at least 10"):
        panel.logic.segment(scenery.add_scan({"hu": np.zeros((1, 64, 64), np.int16), "ijk_to_lps": np.eye(4)}))
    assert panel.logic.jobs.worker.folder is None


def test_a_missing_interpreter_is_named(panel, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    user.press(panel.ui.applyButton)
    user.wait_for(panel)
    assert "PythonSlicer could not be started" in panel.ui.statusLabel.text
    assert panel.logic.jobs.worker.folder is None
    assert panel.ui.applyButton.enabled
