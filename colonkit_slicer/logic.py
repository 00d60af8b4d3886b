"""What both modules' logic shares: the parameter node, the scan in the worker, and the scene's comings and goings."""

import os
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from colonkit.errors import RefusedInputError
from colonkit.worker.protocol import Message
from colonkit_slicer import nodes, packages, space, views
from colonkit_slicer.jobs import Jobs
from colonkit_slicer.results import Ledger, Results
from colonkit_slicer.space import Node
from colonkit_slicer.steps import Request, Steps


class Logic(ScriptedLoadableModuleLogic):
    """Methods that return `Steps` are jobs, for `jobs.start` or `run`."""

    needed_in_worker: tuple[str, ...] = ()

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs(self._forget_scan)
        self.jobs.worker.needed = self.needed_in_worker
        self._ledger = Ledger()
        self._volume: Node | None = None
        self._loaded: Any = None
        self._watch = slicer.util.VTKObservationMixin()
        packages.load_terminology()

    @property
    def volume(self) -> Node | None:
        return self.getParameterNode().GetNodeReference("InputVolume")

    @volume.setter
    def volume(self, volume: Node | None) -> None:
        self.getParameterNode().SetNodeReferenceID("InputVolume", volume.GetID() if volume else None)

    @property
    def model(self) -> str | None:
        """The model file for new runs; None for the default model."""
        return self.getParameterNode().GetParameter("Model") or None

    @model.setter
    def model(self, path: os.PathLike[str] | str | None) -> None:
        self.getParameterNode().SetParameter("Model", os.fspath(path or ""))

    def results(self, volume: Node) -> Results:
        return Results(self.getParameterNode(), volume, self._ledger)

    def take_kept(self) -> list[str]:
        """The names of the earlier results that were kept since the last call, because they may have been edited."""
        kept, self._ledger.kept = self._ledger.kept, []
        return kept

    def run[Result](self, steps: Steps[Result]) -> Result:
        """Do a job as a blocking call. It never prompts."""
        packages.require(_("Call colonkit_slicer.packages.install() first."))
        return self.jobs.run(steps)

    def write_report(self, volume: Node, output: os.PathLike[str] | str) -> None:
        """Write the page that `colonkit report` makes of the volume's result, and wait."""
        self.run(self.reporting(volume, output))

    def reporting(self, volume: Node, output: os.PathLike[str] | str) -> Steps[None]:
        raise NotImplementedError

    def sending(self, volume: Node) -> Steps[None]:
        """Make sure that the worker has the volume as it is now."""
        self.watch(volume)
        image = volume.GetImageData()
        if image is None or not image.GetNumberOfPoints():
            raise RefusedInputError(_("The volume is empty."))
        if image.GetNumberOfScalarComponents() != 1:
            raise RefusedInputError(_("The volume has several channels, so it is no CT."))
        matrix, origins, state = _geometry_of(volume)
        if state != self._loaded:
            self._loaded = None
            values = nodes.voxels_of(volume)
            yield Request("load", values=values, ijk_to_lps=matrix, slice_origins_lps_mm=origins)
            self._loaded = state

    def simulating(self, kind: str, name: str) -> Steps[tuple[Node, Message]]:
        """Add a simulated scan to the scene as the input. Returns it, with its truth."""
        self.watch(self._volume)
        case = yield Request("simulate", kind=kind)
        return self._add_scan(case, name), case

    def receiving(self, request: Request, name: str) -> Steps[tuple[Node, Message]]:
        """The same for a scan that the worker reads and keeps, and so need not be sent."""
        self.watch(None)
        self._loaded = None
        answer = yield request
        volume = self._add_scan(answer, name)
        self.watch(volume)
        *_geometry, self._loaded = _geometry_of(volume)
        return volume, answer

    def watch(self, volume: Node | None) -> None:
        """From now until the worker has gone, end it when the scene closes or the volume is deleted."""
        self._volume, scene = volume, slicer.mrmlScene
        if not self._watch.Observations:
            self._watch.addObserver(scene, scene.StartCloseEvent, self._on_scene_closing)
            self._watch.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._on_node_leaving)

    def _add_scan(self, answer: Message, name: str) -> Node:
        volume = nodes.add_volume("vtkMRMLScalarVolumeNode", answer.pop("hu"), answer["ijk_to_lps"])
        volume.SetName(slicer.mrmlScene.GenerateUniqueName(name) if slicer.mrmlScene.GetFirstNodeByName(name) else name)
        volume.CreateDefaultDisplayNodes()
        views.set_window(volume, *views.SOFT_TISSUE_WINDOW)
        views.show_volume(volume)
        self.volume = volume
        return volume

    def _on_scene_closing(self, *_event: object) -> None:
        self.jobs.shut_down(_("Stopped, because the scene was closed."))

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_leaving(self, _scene: object, _event: str, node: Node) -> None:
        if node == self._volume:
            self.jobs.shut_down(_("Stopped, because the volume was deleted."))

    def _forget_scan(self) -> None:
        self._volume = self._loaded = None
        self._watch.removeObservers()


def _geometry_of(volume: Node) -> tuple[Any, Any, tuple]:
    """The matrix, the slices' origins, and a value that changes with either or with the voxels."""
    matrix, origins = space.ijk_to_lps(volume), space.slice_origins_lps_mm(volume)
    time = volume.GetImageData().GetMTime()
    return matrix, origins, (volume.GetID(), time, matrix.tolist(), origins is not None and origins.tolist())
