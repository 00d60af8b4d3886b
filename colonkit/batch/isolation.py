"""Calling a function in a child process that can be killed, and that is kept for the next call.

`multiprocessing` would not do: a Dask worker may not start one of its processes, and its pools break as a whole when
one member is killed. Requests and answers are pickled, over the child's own pipes.
"""

import contextlib
import os
import pickle
import pkgutil
import queue
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

import colonkit
from colonkit.startup import postpone_numpy_tools, reuse_freed_memory

_THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "VTK_SMP_MAX_THREADS"),
)
_START = f"import sys; sys.path.insert(0, sys.argv[1]); from {__name__} import serve; serve()"
_ENDED = object()


class ChildLostError(Exception):
    """The child died, or was killed for taking too long."""


class _Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(Path(colonkit.__file__).parents[1])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREAD_LIMITS, "1"),
        )
        self.answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=_forward, args=(self.process.stdout, self.answers), daemon=True).start()

    def call(self, function: str, argument: object, timeout_s: float) -> Any:
        with contextlib.suppress(OSError, ValueError):  # it has died, which its answer will show
            _send(self.process.stdin, (function, argument))
        try:
            answer = self.answers.get(timeout=min(timeout_s, threading.TIMEOUT_MAX))
        except queue.Empty:
            raise ChildLostError(f"It was stopped after {timeout_s:g} seconds; --timeout allows more.") from None
        if answer is _ENDED:
            status = self.process.wait()
            cause = "was killed, most likely for memory; try fewer --jobs" if status == -9 else f"crashed ({status})"
            raise ChildLostError(f"Its process {cause}.")
        return answer

    def stop(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):  # one stuck on a dead mount cannot be waited for
            self.process.wait(timeout=5)
            if self.process.stdin:
                self.process.stdin.close()


_idle: list[_Child] = []
_busy: set[_Child] = set()
_lock = threading.Lock()


def call_in_child(function: str, argument: object, timeout_s: float) -> Any:
    """Call `module:name` with one argument, on one thread. Raises `ChildLostError`."""
    with _lock:
        _idle[:] = [child for child in _idle if child.process.poll() is None]
        child = _idle.pop() if _idle else _Child()
        _busy.add(child)
    try:
        answer = child.call(function, argument, timeout_s)
    except BaseException:
        child.stop()
        raise
    finally:
        with _lock:
            _busy.discard(child)
    with _lock:
        _idle.append(child)
    return answer


def stop_children(*, busy_too: bool = False) -> None:
    with _lock:
        children = [*_idle, *(_busy if busy_too else ())]
        _idle.clear()
    for child in children:
        child.stop()


def serve() -> None:
    """The child's side. It ends at once when its parent does, however that went."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    reuse_freed_memory()
    postpone_numpy_tools()
    pipe, answers, requests = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[Any]()
    with Path(os.devnull).open("r+b") as nowhere:  # libraries print, and may quote a header or a path
        for descriptor in (0, 1, 2):
            os.dup2(nowhere.fileno(), descriptor)

    def listen() -> None:
        _forward(pipe, requests)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while (request := requests.get()) is not _ENDED:
        function, argument = request
        _send(answers, pkgutil.resolve_name(function)(argument))


def _send(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe is not None
    pickle.dump(message, pipe)
    pipe.flush()


def _forward(pipe: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    with contextlib.suppress(Exception), pipe:  # a message cut short raises all sorts
        while True:
            messages.put(pickle.load(pipe))
    messages.put(_ENDED)
