"""What is to be done for one case, and doing it out of harm's way. This is what an executor runs."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import colonkit
from colonkit.batch.case import Case, Outcome, Status, short_hash
from colonkit.batch.isolation import ChildLostError, call_in_child
from colonkit.batch.state import input_files, matching_record, outcome_of, stamp_of
from colonkit.errors import RefusedInputError


@dataclass(frozen=True)
class Model:
    path: Path | None
    sha256: str


@dataclass(frozen=True)
class Job:
    case: Case
    output: Path
    models: Mapping[str, Model]
    """By tool: "colon", and "artery" if the case has seeds."""
    timeout_s: float

    @property
    def folder(self) -> Path:
        return self.output / self.case.key

    @property
    def recipe(self) -> dict[str, Any]:
        """All that a result depends on, but for the content of the input files."""
        series = None if self.case.files or not self.case.series else short_hash(self.case.series)
        models = {tool: model.sha256 for tool, model in self.models.items()}
        return {"colonkit": colonkit.__version__, "models": models, "series": series}

    def earlier_outcome(self) -> Outcome | None:
        """The result of an earlier run, if nothing has been touched since."""
        with contextlib.suppress(OSError, RefusedInputError):
            record = matching_record(self.folder, self.recipe)
            if record and record["stamp"] == stamp_of(input_files(self.case, self.output)):
                return outcome_of(self.case, record, is_reused=True)
        return None


def attempt(job: Job) -> Outcome:
    """Whatever happens to the process that does the job, this returns."""
    try:
        return call_in_child("colonkit.batch.work:work", job, job.timeout_s)
    except ChildLostError as error:
        return Outcome(job.case, Status.FAILED, str(error))
