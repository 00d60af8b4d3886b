"""The artery's editor in the worker."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import colonkit
from colonkit.artery.outputs import write_artery
from colonkit.artery.track import Tracking
from colonkit.correction.actions import Change, EditedCurves
from colonkit.correction.artery_editor import ArteryEditor
from colonkit.correction.curve_differences import strays_of
from colonkit.observer import Observer
from colonkit.scan.scan import Scan
from colonkit.worker import artery
from colonkit.worker.editing import Editing, Hint
from colonkit.worker.protocol import Message

_SAME_MM = 0.02  # Slicer rounds positions when it saves them


class ArteryEditing(Editing):
    tool = "artery"

    def __init__(
        self, scan: Scan, inputs: Message, observer: Observer, tracking: Callable[[], Tracking] | None
    ) -> None:
        if tracking:
            editor = ArteryEditor(tracking(), **inputs["pruning"])
        else:
            editor = colonkit.open_artery(scan, inputs["case"]["folder"], model=inputs["model"], observer=observer)
        super().__init__(scan, inputs, editor)

    def follow(self, observer: Observer, steps: list[Message], *, is_drawn: bool = False) -> None:
        """A way cannot be foreseen. But once it is found, it is quicker to show than the whole result."""
        before = self.editor.result.curves_lps_mm
        super().follow(observer, steps, is_drawn=is_drawn)
        now = self.editor.result.curves_lps_mm
        changed = {Change.GAIN: strays_of(now, before), Change.LOSS: strays_of(before, now)}
        if shapes := {change: {"lines_lps_mm": lines} for change, lines in changed.items() if lines}:
            observer.frame(Hint(shapes))

    def describe(self, observer: Observer, *, is_first: bool = False) -> Message:
        return artery.describe(self.editor.result, self.scan)

    def write(self, folder: Path) -> None:
        write_artery(self.editor.result, self.scan, folder)

    def _edit_to(self, drawn: Message) -> EditedCurves | None:
        shown, rest = artery.split_curves(self.editor.result)
        curves = drawn["curves_lps_mm"]
        is_same = list(map(len, curves)) == list(map(len, shown)) and all(
            np.allclose(new, old, rtol=0, atol=_SAME_MM) for new, old in zip(curves, shown, strict=True)
        )
        return None if is_same or not curves else EditedCurves([*curves, *rest])

    def _outline(self, difference: Any) -> Message:
        return {"lines_lps_mm": [*difference.imported_lps_mm, *difference.automatic_lps_mm]}
