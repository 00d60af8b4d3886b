"""What every editor has: a list of corrections, with undo and redo, and the result that it leads to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from colonkit.correction.actions import ACTIONS, Click, Correction, Side
from colonkit.correction.files import MOST_CORRECTIONS, to_document
from colonkit.errors import RefusedInputError, naming
from colonkit.scan.grid import Grid
from colonkit.scan.scan import Scan


class Editor[State, Result: Any](ABC):
    """The result depends on the corrections in force alone, so replaying them gives it again."""

    tool: ClassVar[str]
    result: Result
    """Frozen. It carries the corrections, and writing it records them."""

    def __init__(self, scan: Scan, first: State, start: Side, corrections: Iterable[Correction]) -> None:
        self._scan, self.start = scan, start
        self._states, self._corrections = [first], list(corrections)
        for number, correction in enumerate(self._corrections, 1):
            with naming(f"Correction {number}"):
                self._states.append(self._checked_step(self._states[-1], correction))
        self._show(self._states[-1], self._corrections)

    @property
    def corrections(self) -> tuple[Correction, ...]:
        """Those in force, in order."""
        return tuple(self._corrections[: self._count])

    @property
    def can_undo(self) -> bool:
        return self._count > 0

    @property
    def can_redo(self) -> bool:
        return self._count < len(self._corrections)

    def apply(self, correction: Correction) -> Result:
        """Make a correction. If it is refused, nothing changes."""
        if self._count >= MOST_CORRECTIONS:
            raise RefusedInputError(f"The limit is {MOST_CORRECTIONS} corrections. Save, and start from the result.")
        states, corrections = self._states[: self._count + 1], [*self.corrections, correction]
        states.append(self._checked_step(states[-1], correction))
        self._show(states[-1], corrections)
        self._states, self._corrections = states, corrections
        return self.result

    def undo(self) -> Result:
        return self._go_to(self._count - 1) if self.can_undo else self.result

    def redo(self) -> Result:
        return self._go_to(self._count + 1) if self.can_redo else self.result

    @property
    def _state(self) -> State:
        return self._states[self._count]

    def _go_to(self, count: int) -> Result:
        self._show(self._states[count], self._corrections[:count])
        return self.result

    def _show(self, state: State, corrections: list[Correction]) -> None:
        is_plain = self.start is Side.AUTOMATIC and not corrections
        document = None if is_plain else to_document(corrections, self.tool, self.start, self._scan)
        self.result, self._count = replace(self._result_of(state), corrections=document), len(corrections)

    def _checked_step(self, state: State, correction: Correction) -> State:
        if type(correction) not in ACTIONS[self.tool].values():
            raise RefusedInputError(f"{type(correction).__name__} is no correction of the {self.tool}.")
        return self._step(state, correction)

    @abstractmethod
    def _step(self, state: State, correction: Any) -> State:
        """States are small, and never change."""

    @abstractmethod
    def _result_of(self, state: State) -> Result: ...


def check_inside(grid: Grid, points_lps_mm: np.ndarray, margin_mm: float = 0) -> None:
    points_lps_mm = np.atleast_2d(points_lps_mm)
    beyond = abs(grid.to_kji(points_lps_mm) + 0.5 - np.divide(grid.shape, 2)) - np.divide(grid.shape, 2)
    if (is_outside := (beyond * grid.spacing_kji_mm > margin_mm).any(axis=1)).any():
        where = Click(points_lps_mm[is_outside.argmax()]).where
        raise RefusedInputError(f"{where} is outside the scan. Is it RAS, or from another scan?")
