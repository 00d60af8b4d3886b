"""Take requests on standard input and answer them one at a time, until the input closes."""

import os
import queue
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

from colonkit.errors import CancelledError, RefusedInputError
from colonkit.observer import Observer
from colonkit.startup import import_ahead
from colonkit.worker.protocol import Message, pack, read_request

Perform = Callable[[str, Observer, Message], Any]

_REPORT_INTERVAL_S = 1 / 40  # faster than Slicer can draw


class Server(Observer):
    """The worker's end of the pipes, and the observer of whichever job is running."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._requests: queue.Queue[Message] = queue.Queue()
        self._newest_id = self._running_id = 0
        self._last_report_s: dict[object, float] = {}
        self._folder_lock = threading.RLock()
        # Libraries print, and on Windows some cannot be imported while a thread waits on descriptor 0.
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def serve(self, perform: Perform, needed: Iterable[str] = ()) -> NoReturn:
        """The modules that are `needed` are imported first, while Slicer is still writing the scan."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            import_ahead(*needed)
            while True:
                self._answer(self._requests.get(), perform)
        finally:
            self._leave()

    def progress(self, stage: str, fraction: float) -> None:
        if self._is_due(stage):
            self._send("progress", stage=stage, fraction=fraction)

    def frame(self, frame: object) -> None:
        if self._is_due(type(frame)):
            self._send("frame", frame=vars(frame))

    def _is_due(self, topic: object) -> bool:
        if self._running_id != self._newest_id:
            raise CancelledError
        if time.monotonic() - self._last_report_s.get(topic, 0) < _REPORT_INTERVAL_S:
            return False
        self._last_report_s[topic] = time.monotonic()
        return True

    def _answer(self, request: Message, perform: Perform) -> None:
        self._running_id = request["id"]
        self._last_report_s.clear()
        try:
            if request["job"] == "cancel" or self._running_id != self._newest_id:
                raise CancelledError
            self._send("done", result=perform(request["job"], self, request["arguments"]))
        except CancelledError:
            self._send("cancelled")
        except RefusedInputError as refusal:
            self._send("refused", message=str(refusal))
        except Exception as fault:
            self._send("failed", message=f"{type(fault).__name__}: {fault}", details=traceback.format_exc())

    def _send(self, kind: str, **contents: Any) -> None:
        with self._folder_lock:
            line = pack({"id": self._running_id, "kind": kind, **contents}, self._folder)
        self._output.write(line)
        self._output.flush()

    def _listen(self) -> None:
        try:
            for line in self._input:
                self._take(read_request(line, self._folder))
        except RefusedInputError as refusal:  # it has no id to answer to. Slicer shows our last line
            print(refusal, file=sys.stderr, flush=True)
        except Exception:
            traceback.print_exc()
        self._leave()

    def _take(self, request: Message) -> None:
        self._newest_id = request["id"]
        self._requests.put(request)

    def _leave(self) -> NoReturn:
        """End at once, even in the middle of a job: Slicer has gone, or wants nothing more."""
        with self._folder_lock:
            shutil.rmtree(self._folder, ignore_errors=True)
            os._exit(0)
