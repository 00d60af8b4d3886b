"""What both modules' panels share: the volume, the job's progress and outcome, and the warnings."""

import logging
from subprocess import CalledProcessError
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from colonkit.errors import CancelledError, RefusedInputError
from colonkit_slicer import controls, desktop, packages, rich_text, views
from colonkit_slicer.jobs import JobObserver
from colonkit_slicer.results import Results, notes_of
from colonkit_slicer.space import Node, to_world
from colonkit_slicer.steps import Steps


class Part:
    """A piece of a panel with controls of its own. Once in `Panel.parts`, it is told what the panel is told."""

    def enter(self) -> None: ...

    def exit(self) -> None: ...

    def cleanup(self) -> None: ...

    def display(self, results: Results | None) -> None: ...

    def frame(self, frame: Any) -> None: ...

    def ended(self, error: Exception | None) -> None: ...


class Panel(ScriptedLoadableModuleWidget, JobObserver):
    """The parameter node is the only state: controls write to it, and `display` shows it.

    Slots take `*_signal`, because PythonQt and PySide pass different arguments for overloaded signals.
    """

    logic_class: Any
    noted_role: str
    """The result that carries the warnings."""

    def setup(self) -> None:
        super().setup()
        self.form = form = controls.load_form(self.resourcePath(f"UI/{self.moduleName}.ui"))
        self.layout.addWidget(form)
        self.ui = slicer.util.childWidgetVariables(form)
        self.logic = self.logic_class()
        self.logic.jobs.observer = self
        self.watch = slicer.util.VTKObservationMixin()
        self.is_entered = self.is_refreshing = False
        self.parts: list[Part] = []

        self.ui.volumeSelector.setMRMLScene(slicer.mrmlScene)
        self.ui.volumeSelector.currentNodeIDChanged.connect(self._on_volume_chosen)
        controls.ask_for_file(self.ui.modelPath)
        self.ui.modelPath.currentPathChanged.connect(self._on_model_chosen)
        self.ui.sampleButton.clicked.connect(self.load_sample)
        self.ui.cancelButton.clicked.connect(self.cancel)
        self.ui.warningsLabel.linkActivated.connect(self._on_warning_clicked)
        self.connect_controls()
        scene = slicer.mrmlScene
        for event in (scene.EndCloseEvent, scene.EndBatchProcessEvent):
            self.watch.addObserver(scene, event, self._on_scene_changed)
        self.watch.addObserver(scene, scene.NodeRemovedEvent, self.refresh)
        self.say("")
        self._on_scene_changed()

    def enter(self) -> None:
        self.is_entered = True
        self._on_scene_changed()
        for part in self.parts:
            part.enter()
        if self.logic.volume and not (self.logic.jobs.worker.folder or packages.missing()):
            self.logic.watch(self.logic.volume)
            self.logic.jobs.worker.start()  # it imports its libraries while the user looks at the panel

    def exit(self) -> None:
        self.is_entered = False
        for part in self.parts:
            part.exit()

    def cleanup(self) -> None:
        self.exit()
        for part in self.parts:
            part.cleanup()
        self.watch.removeObservers()
        self.logic.jobs.shut_down()

    def connect_controls(self) -> None:
        raise NotImplementedError

    def display(self, results: Results | None) -> None:
        """Bring the controls up to date."""
        raise NotImplementedError

    def present(self, results: Results) -> None:
        """Show this volume's results in the views, in place of another's."""
        raise NotImplementedError

    @property
    def results(self) -> Results | None:
        return self.logic.results(self.logic.volume) if self.logic.volume else None

    def refresh(self, *_event: object) -> None:
        if self.is_refreshing or slicer.mrmlScene.IsBatchProcessing():
            return
        if self.logic.getParameterNode().GetDisableModifiedEvent():  # results are being replaced; it will say when
            return
        self.is_refreshing = True
        try:
            results, is_busy = self.results, self.logic.jobs.is_busy
            if results:
                self.ui.volumeSelector.setCurrentNode(results.volume)
            self.ui.volumeSelector.enabled = not is_busy
            if self.ui.modelPath.currentPath != (model := self.logic.model or ""):
                self.ui.modelPath.currentPath = model
            self.ui.sampleButton.visible = results is None and not is_busy
            self.ui.progressRow.visible = is_busy
            warnings = notes_of(results and results.get(self.noted_role)).get("warnings", [])
            self.ui.warningsLabel.text = rich_text.warnings(warnings, _("Show"))
            self.ui.warningsLabel.visible = bool(warnings)
            self.display(results)
            for part in self.parts:
                part.display(results)
        finally:
            self.is_refreshing = False

    def has_packages(self) -> bool:
        """Offer to install what is missing, and say whether all is there."""
        if not packages.missing():
            return True
        try:
            packages.install(asks=True)
        except CalledProcessError:
            logging.exception("pip failed.")
            self.say(_("The Python packages could not be installed. Check the network, and see the error log."), True)
            return False
        except RuntimeError:  # declined
            pass
        if absent := packages.missing():
            self.say(_("ColonKit cannot run without: {packages}.").format(packages=", ".join(absent)), True)
        return not absent

    def begin(self, steps: Steps[Any]) -> None:
        if self.logic.jobs.worker.folder or self.has_packages():
            self.say("")
            self.progress(_("Starting"), 0)
            self.logic.watch(self.logic.volume)
            self.logic.jobs.start(steps)
        self.refresh()

    def save_report(self, file_name: str) -> None:
        """`file_name` is suggested in place of the volume's, which may be a patient's."""

        def reporting(volume: Node, path: str) -> Steps[None]:
            yield from self.logic.reporting(volume, path)
            self.say(_("Saved {path}").format(path=path))

        path = desktop.ask_where_to_save(_("Save report"), file_name, _("Web page (*.html)"))
        if path and self.logic.volume:
            self.begin(reporting(self.logic.volume, path))

    def load_sample(self, *_signal: object) -> None:
        self.begin(self.logic.loading_sample())

    def cancel(self, *_signal: object) -> None:
        self.logic.jobs.cancel()

    def progress(self, stage: str, fraction: float) -> None:
        self.ui.progressBar.format = stage
        self.ui.progressBar.value = round(100 * fraction)

    def frame(self, frame: Any) -> None:
        for part in self.parts:
            part.frame(frame)

    def ended(self, error: Exception | None) -> None:
        if isinstance(error, CancelledError | RefusedInputError):
            self.say(str(error), isinstance(error, RefusedInputError))
        elif error:
            self.say(_("ColonKit failed. {cause} The error log has details.").format(cause=error), True)
        elif kept := self.logic.take_kept():
            self.say(_("Kept, hidden, in case it was edited: {names}.").format(names=", ".join(kept)))
        for part in reversed(self.parts):  # the first may start the next job
            part.ended(error)
        self.refresh()

    def say(self, text: str, is_error: bool = False) -> None:
        self.ui.statusLabel.text = rich_text.paragraph(text, rich_text.ERROR_COLOR if is_error else None)
        self.ui.statusLabel.visible = bool(text)

    def jump_to(self, point_lps_mm: Any, node: Node) -> None:
        """Centre the slices on a position that a result's notes give."""
        views.jump_to(to_world(point_lps_mm, node.GetParentTransformNode()))

    def _on_scene_changed(self, *_event: object) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        parameters = self.logic.getParameterNode()
        if not self.watch.hasObserver(parameters, vtk.vtkCommand.ModifiedEvent, self.refresh):
            self.watch.addObserver(parameters, vtk.vtkCommand.ModifiedEvent, self.refresh)
        self.logic.volume = self.logic.volume or views.shown_volume() or self.ui.volumeSelector.currentNode()
        self.refresh()

    def _on_volume_chosen(self, *_signal: object) -> None:
        if not (self.is_refreshing or slicer.mrmlScene.IsBatchProcessing()):
            self.logic.volume = self.ui.volumeSelector.currentNode()
            if self.is_entered and (results := self.results) and results.volume.GetImageData():
                views.show_volume(results.volume)
                self.present(results)
            self.refresh()

    def _on_model_chosen(self, *_signal: object) -> None:
        if not self.is_refreshing:
            self.logic.model = self.ui.modelPath.currentPath

    def _on_warning_clicked(self, index: str) -> None:
        if node := self.results and self.results.get(self.noted_role):
            self.jump_to(notes_of(node)["warnings"][int(index)]["position_lps_mm"], node)
