"""Slicer's end of the worker: the child process, its pipes and its private folder."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

import colonkit
from colonkit.worker.protocol import Message, unpack

_PARTING_MS = 300  # a worker that is slower to leave does so by itself, once its input has closed


def python_command(module: str) -> list[str]:
    """Run a module in Slicer's interpreter. `-P` keeps files in the working folder from shadowing packages."""
    return [shutil.which("PythonSlicer") or "PythonSlicer", "-P", "-m", module]


def python_path() -> str:
    """The child's PYTHONPATH. Slicer puts an extension's folder on `sys.path` only."""
    return os.pathsep.join(filter(None, [str(Path(colonkit.__file__).parents[1]), os.environ.get("PYTHONPATH")]))


class WorkerProcess:
    """Calls `on_messages` with each batch of answers, and `on_death` with the cause if it ends unasked."""

    def __init__(self, on_messages: Callable[[list[Message]], None], on_death: Callable[[str], None]) -> None:
        self.needed: tuple[str, ...] = ()
        """The modules that it imports as soon as it starts."""
        self.folder: Path | None = None
        """Exists exactly as long as the worker runs."""
        self._on_messages, self._on_death = on_messages, on_death
        self._partial_line = b""
        self._process = qt.QProcess()
        self._process.readyReadStandardOutput.connect(self._read)
        self._process.finished.connect(self._finished)
        self._process.errorOccurred.connect(self._failed)

    def start(self) -> Path:
        """Make sure that the worker runs, and return its folder."""
        if self.folder:
            return self.folder
        self.folder = folder = Path(tempfile.mkdtemp(prefix="colonkit-"))
        self._partial_line = b""
        environment = qt.QProcessEnvironment.systemEnvironment()
        environment.insert("PYTHONPATH", python_path())
        environment.insert("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and would slow the drawing
        self._process.setProcessEnvironment(environment)
        program, *arguments = python_command("colonkit.worker")
        self._process.start(program, [*arguments, str(folder), *self.needed])
        return folder

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        """A folder for a job's files. It lies in the worker's, so that a crash leaves none behind either."""
        return tempfile.TemporaryDirectory(dir=self.start(), ignore_cleanup_errors=True)

    def send(self, line: bytes) -> None:
        self._process.write(line)

    def wait(self, longest_s: float = 0.1) -> None:
        """Block until an answer has been handled."""
        self._process.waitForReadyRead(int(1000 * longest_s))

    def stop(self) -> None:
        folder, self.folder = self.folder, None
        if not folder:
            return
        self._process.closeWriteChannel()
        if self._process.state() != qt.QProcess.NotRunning and not self._process.waitForFinished(_PARTING_MS):
            self._process.kill()
            self._process.waitForFinished(_PARTING_MS)
        shutil.rmtree(folder, ignore_errors=True)

    def _read(self) -> None:
        *lines, self._partial_line = (self._partial_line + self._process.readAllStandardOutput().data()).split(b"\n")
        if self.folder:
            # Slicer's launcher and site scripts can print before the worker has taken over its output.
            self._on_messages([unpack(line, self.folder) for line in lines if line.startswith(b'{"id"')])

    def _finished(self, *_status: object) -> None:
        if not self.folder:
            return
        log = self._process.readAllStandardError().data().decode(errors="replace").strip()
        logging.error("The ColonKit worker ended with status %s.\n%s", self._process.exitCode(), log)
        cause = log.rpartition("\n")[2] or _("The computer may have run out of memory.")
        self._die(_("The background process stopped unexpectedly. {cause}").format(cause=cause))

    def _failed(self, error: object) -> None:
        if self.folder and error == qt.QProcess.FailedToStart:
            self._die(_("PythonSlicer could not be started: {cause}").format(cause=self._process.errorString()))

    def _die(self, cause: str) -> None:
        self.stop()
        self._on_death(cause)
