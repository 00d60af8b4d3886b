"""The jobs that the worker does, and what it remembers between them. Positions are LPS millimetres.

Each job imports what it needs, so that no tool waits for the other's libraries.
"""

from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from colonkit.errors import RefusedInputError
from colonkit.observer import Observer, Share
from colonkit.worker.protocol import Message

if TYPE_CHECKING:
    from colonkit.scan.scan import Scan
    from colonkit.worker.artery import Tracker
    from colonkit.worker.cases import CaseOpener
    from colonkit.worker.editing import Editing


class Session:
    def __init__(self) -> None:
        self._scan: Scan | None = None
        self._tracker: tuple[object, Tracker] | None = None
        self._editing: Editing | None = None

    def perform(self, job: str, observer: Observer, arguments: Message) -> Any:
        return getattr(self, job)(observer, **arguments)

    @property
    def scan(self) -> "Scan":
        assert self._scan is not None, "No scan was sent."
        return self._scan

    def load(
        self, observer: Observer, values: np.ndarray, ijk_to_lps: np.ndarray, slice_origins_lps_mm: np.ndarray | None
    ) -> None:
        from colonkit.scan.checking import checked_scan

        self._scan = self._tracker = self._editing = None
        self._scan = checked_scan(values, ijk_to_lps, slice_origins_lps_mm)

    def segment(self, observer: Observer, inputs: Message) -> Message:
        self._editing = None  # the model's file may have changed
        return self._edited(observer, "colon", inputs, []).describe(observer, is_first=True)

    def paint(self, observer: Observer, **arguments: np.ndarray) -> Message:
        from colonkit.worker.colon import paint

        return paint(**arguments, observer=observer)

    def prepare_tracking(self, observer: Observer, model: str | None) -> None:
        """Import the tracker and read its model, while the user is still placing seeds."""
        self._tracker_with(model)

    def track(self, observer: Observer, inputs: Message) -> Message:
        self._editing = None
        return self._tracker_with(inputs["model"]).track(observer, inputs)

    def correct(self, observer: Observer, drawn: Message | None, is_strict: bool = True, **state: Any) -> Message:
        """The result after `steps`, and after whatever was `drawn` on it by hand. That makes one more step, `edit`."""
        editing, was_absorbed = self._edited(observer, **state, is_drawn=bool(drawn)), False
        with suppress(*() if is_strict else (RefusedInputError,)):
            if drawn:
                editing.absorb(drawn)
            was_absorbed = True
        edit = next(iter(editing.steps[len(state["steps"]) :]), None)
        return {"found": editing.describe(observer), "edit": edit, "was_absorbed": was_absorbed}

    def write(self, observer: Observer, drawn: Message | None, folder: str, **state: Any) -> None:
        editing = self._edited(Share(observer, 0, 0.5), **state, is_drawn=bool(drawn))  # which passes on no frames
        if drawn:
            editing.absorb(drawn)
        observer.progress("Saving", 0.5)
        editing.write(Path(folder))

    def open_case(self, observer: Observer, order: Message) -> Message:
        """A cohort's case becomes the scan."""
        self._scan = self._tracker = self._editing = None
        self._editing, answer = self._cases.take(observer, order)
        self._scan = self._editing.scan
        return answer

    def load_ahead(self, observer: Observer, order: Message) -> None:
        self._cases.begin(order)

    def import_annotations(self, observer: Observer, **arguments: Any) -> Message:
        from colonkit.review.importing import import_annotations

        return asdict(import_annotations(**arguments, observer=observer))

    def export_reviewed(self, observer: Observer, **arguments: Any) -> Message:
        from colonkit.review.exporting import export_reviewed

        outcome = export_reviewed(**arguments, observer=observer)
        return {"count": len(outcome.written), "refused": outcome.refused}

    def wall(self, observer: Observer, **arguments: np.ndarray) -> Message:
        from colonkit.worker.reading import wall

        return wall(**arguments, observer=observer)

    def write_measured(self, observer: Observer, colon: Message, facts: Message, folder: str) -> None:
        from colonkit.worker.colon_message import from_message
        from colonkit.worker.reading import write_measured

        write_measured(from_message(colon), facts, Path(folder))

    def report(self, observer: Observer, folders: list[str], points: list, output: str) -> None:
        from colonkit.reading.report import write_report

        observer.progress("Writing the report", 0.5)
        write_report(*folders, output=output, points=points)

    def simulate(self, observer: Observer, kind: str) -> Message:
        from colonkit.worker.samples import SAMPLES

        observer.progress("Simulating a patient", 0)
        return SAMPLES[kind]()

    @cached_property
    def _cases(self) -> "CaseOpener":
        from colonkit.worker.cases import CaseOpener

        return CaseOpener()

    def _tracker_with(self, model: str | None) -> "Tracker":
        from colonkit.worker.artery import Tracker

        version = model, model and Path(model).is_file() and Path(model).stat().st_mtime_ns
        if self._tracker is None or self._tracker[0] != version:
            self._tracker = version, Tracker(self.scan, model)
        return self._tracker[1]

    def _edited(
        self, observer: Observer, tool: str, inputs: Message, steps: list[Message], is_drawn: bool = False
    ) -> "Editing":
        from colonkit.worker.editing import start_editing

        if self._editing is None or self._editing.inputs != inputs:
            tracking = lambda: self._tracker_with(inputs["model"]).tracking(observer, inputs)  # noqa: E731
            self._editing = start_editing(tool, self.scan, inputs, observer, tracking)
        self._editing.follow(observer, steps, is_drawn=is_drawn)
        return self._editing
