"""Running one job at a time on Qt's event loop, with the worker behind it."""

import logging
import time
from collections.abc import Callable, Generator
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from colonkit.errors import CancelledError, RefusedInputError
from colonkit.observer import Observer
from colonkit.worker.protocol import Message, pack, packing
from colonkit_slicer.steps import HintedRequest, Steps, WorkerError
from colonkit_slicer.worker_process import WorkerProcess

_HINT_S = 0.08


class JobObserver(Observer):
    def ended(self, error: Exception | None) -> None:
        """The job is over. A dead worker is reported here too when no job was running."""


class Jobs:
    """A new job supersedes the one that is running."""

    def __init__(self, on_worker_gone: Callable[[], None]) -> None:
        self.observer = JobObserver()
        self.worker = WorkerProcess(self._receive, self._bury)
        self._on_worker_gone = on_worker_gone
        self._steps: Generator[bool | None, Any, Any] | None = None
        self._request_id = 0
        self._is_waiting = False
        self._hint_due_s = 0.0
        self._answer: Any = None
        self._outcome: Any = None
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._advance)
        slicer.app.aboutToQuit.connect(self.shut_down)

    @property
    def is_busy(self) -> bool:
        return self._steps is not None

    def start(self, steps: Steps[Any]) -> None:
        """Begin a job, and return at once."""
        self._abandon()
        self._steps = self._with_worker(steps)
        self._timer.start(0)

    def run[Result](self, steps: Steps[Result]) -> Result:
        """Do a job, and return its result or raise its error. A worker that this call starts ends with it."""
        was_running = self.worker.folder is not None
        self.start(steps)
        try:
            while self.is_busy:
                if self._is_waiting:
                    self.worker.wait()
                self._advance()
            outcome, self._outcome = self._outcome, None
        finally:
            self.cancel()
            if not was_running:
                self.shut_down()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def cancel(self, reason: str | None = None) -> None:
        """Stop the job. The worker keeps the scan."""
        if self.is_busy:
            self._abandon()
            self._end(CancelledError(reason or _("Cancelled.")))

    def shut_down(self, reason: str | None = None) -> None:
        """Stop the job and the worker, and remove the worker's files."""
        self.cancel(reason)
        self.worker.stop()
        self._on_worker_gone()

    def _with_worker(self, steps: Steps[Any]) -> Generator[bool | None, Any, Any]:
        """The job with its requests sent. Yields whether it now waits for the worker."""
        answer = None
        try:
            while True:
                request, answer = steps.send(answer), None
                if request is None:
                    yield False
                    continue
                self._request_id += 1
                message = {"id": self._request_id, "job": request.job, "arguments": request.arguments}
                self.worker.send((yield from packing(message, self.worker.start())))
                self._hint_due_s = time.monotonic() + _HINT_S * isinstance(request, HintedRequest)
                answer = yield True
        except StopIteration as end:
            return end.value
        finally:
            steps.close()

    def _advance(self) -> None:
        steps = self._steps
        if steps is None or self._is_waiting:
            return
        answer, self._answer = self._answer, None
        try:
            is_waiting = steps.send(answer)
        except StopIteration as end:
            self._end(end.value)
        except Exception as error:
            if steps is not self._steps:  # already ended, for a better reason
                return
            if not isinstance(error, RefusedInputError | CancelledError):
                logging.exception("A ColonKit job failed.")
            self._end(error)
        else:
            if steps is not self._steps:  # ended from inside its own step
                steps.close()
            elif is_waiting:
                self._is_waiting = True
                while self._is_waiting and (left_s := self._hint_due_s - time.monotonic()) > 0:
                    self.worker.wait(left_s)
            else:
                self._timer.start(0)

    def _receive(self, messages: list[Message]) -> None:
        newest = {message["kind"]: message for message in messages if message["id"] == self._request_id}
        if not self._is_waiting:
            return
        if "progress" in newest:
            self.observer.progress(newest["progress"]["stage"], newest["progress"]["fraction"])
        if "frame" in newest:
            self._hint_due_s = 0.0
            self.observer.frame(newest["frame"]["frame"])
        if "done" in newest:
            self._is_waiting, self._answer = False, newest["done"]["result"]
            self._timer.start(0)
        elif "refused" in newest:
            self._fail(RefusedInputError(newest["refused"]["message"]))
        elif "failed" in newest:
            logging.error(newest["failed"]["details"])
            self._fail(WorkerError(newest["failed"]["message"]))

    def _bury(self, cause: str) -> None:
        self._on_worker_gone()
        self._fail(WorkerError(cause))

    def _fail(self, error: Exception) -> None:
        self._is_waiting = False
        self._abandon()
        self._end(error)

    def _abandon(self) -> None:
        if self._is_waiting and self.worker.folder:
            self._request_id += 1
            self.worker.send(pack({"id": self._request_id, "job": "cancel", "arguments": {}}, self.worker.folder))
        steps, self._steps, self._is_waiting, self._answer = self._steps, None, False, None
        if steps and not steps.gi_running:  # type: ignore[attr-defined]
            steps.close()

    def _end(self, outcome: Any) -> None:
        self._steps, self._outcome = None, outcome
        self.observer.ended(outcome if isinstance(outcome, Exception) else None)
