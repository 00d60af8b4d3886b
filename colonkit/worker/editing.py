"""An editor that follows the corrections in Slicer's scene.

Each request brings all the corrections in force, so a cancelled job or a new worker cannot put the two out of step.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from colonkit.correction.actions import Change, Correction, Side
from colonkit.correction.files import from_json, to_json
from colonkit.errors import RefusedInputError
from colonkit.observer import Observer
from colonkit.scan.scan import Scan
from colonkit.worker.protocol import Message


@dataclass(frozen=True)
class Hint:
    """A frame with the outlines of what is changing, to be shown until the result is there."""

    shapes: dict[Change, Message]

    @property
    def undone(self) -> "Hint":
        opposite = {Change.GAIN: Change.LOSS, Change.LOSS: Change.GAIN}
        return Hint({opposite.get(change, change): shape for change, shape in self.shapes.items()})


class Editing(ABC):
    """`inputs` are what the result was made from, as JSON values. They are noted on its node."""

    tool: ClassVar[str]

    def __init__(self, scan: Scan, inputs: Message, editor: Any) -> None:
        self.scan, self.inputs, self.editor = scan, inputs, editor
        self.steps = [to_json(correction) for correction in editor.corrections]
        self._hints: dict[int, Hint | None] = {}
        self._passed_over: set[int] = set()

    def follow(self, observer: Observer, steps: list[Message], *, is_drawn: bool = False) -> None:
        """Where a step can be foreseen, the observer gets a `Hint` before it is made or undone.

        A saved scene's steps were made on another version's result, and may not fit this one's. They are passed over,
        since what is drawn holds their outcome. Only a new step is refused: the last, when nothing is drawn.
        """
        while self.steps != steps[: len(self.steps)]:
            self._undo(observer)
        for number, step in enumerate(steps[len(self.steps) :], len(self.steps)):
            observer.progress("Correcting", number / len(steps))
            correction = from_json(step, self.tool)
            try:
                if hint := self._hint_of(correction):
                    observer.frame(hint)
                self.editor.apply(correction)
                self._hints[number] = hint
            except RefusedInputError:
                if number == len(steps) - 1 and not is_drawn:
                    raise
                self._passed_over.add(number)
            self.steps.append(step)

    def _undo(self, observer: Observer) -> None:
        number = len(self.steps) - 1
        if hint := self._hints.pop(number, None):
            observer.frame(hint.undone)
        if number not in self._passed_over:
            self.editor.undo()
        self._passed_over.discard(number)
        self.steps.pop()

    def absorb(self, drawn: Message) -> None:
        """Make a correction of whatever the scene's result has that the editor's has not."""
        if correction := self._edit_to(drawn):
            self.editor.apply(correction)
            self.steps.append(to_json(correction))

    def differences(self) -> list[Message]:
        """Where an import and the automatic result differ. Empty for anything else."""
        try:
            found = self.editor.comparison.differences if self.editor.start is Side.IMPORTED else ()
        except RefusedInputError:  # there is no automatic result
            return []
        return [{"at_lps_mm": one.at_lps_mm, "description": one.description, **self._outline(one)} for one in found]

    def _hint_of(self, correction: Correction) -> Hint | None:
        return None

    @abstractmethod
    def describe(self, observer: Observer, *, is_first: bool = False) -> Message:
        """The result in the form that the module shows. What no correction changes comes only the first time."""

    @abstractmethod
    def write(self, folder: Path) -> None: ...

    @abstractmethod
    def _edit_to(self, drawn: Message) -> Correction | None: ...

    @abstractmethod
    def _outline(self, difference: Any) -> Message: ...


def start_editing(
    tool: str, scan: Scan, inputs: Message, observer: Observer, tracking: Callable[[], Any] | None = None
) -> Editing:
    """`tracking` gives the tree of an artery that is no cohort's case."""
    if case := inputs.get("case"):  # a scan that comes back from Slicer has lost what a saved result must say of it
        scan = replace(scan, acquisition=case["acquisition"])
    if tool == "colon":
        from colonkit.worker.colon_editing import ColonEditing

        return ColonEditing(scan, inputs, observer)
    from colonkit.worker.artery_editing import ArteryEditing

    return ArteryEditing(scan, inputs, observer, None if case else tracking)
