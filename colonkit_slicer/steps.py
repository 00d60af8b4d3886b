"""A job is a generator. It yields a `Request` to get the worker's result, or nothing to let the window redraw.

So each job is written once, and runs either in the background or as a blocking call.
"""

from collections.abc import Generator
from typing import Any


class Request:
    """A method of `colonkit.worker.session.Session`, with its arguments."""

    def __init__(self, job: str, **arguments: Any) -> None:
        self.job, self.arguments = job, arguments


class HintedRequest(Request):
    """One whose first frame comes at once. The views wait a moment for it, so that they are drawn once, not twice."""


class WorkerError(RuntimeError):
    """The worker failed or died, through no fault of the input."""


type Steps[Result] = Generator[Request | None, Any, Result]
