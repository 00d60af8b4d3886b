"""A batch from end to end."""

import os
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from colonkit.batch.case import Cohort, Outcome, Status
from colonkit.batch.case_list import write_case_list
from colonkit.batch.cohort import gather_cohort
from colonkit.batch.executors import dask_executor, default_jobs, local_executor
from colonkit.batch.job import Job, Model, attempt
from colonkit.batch.pairs import Pair, attempt_match, find_pairs, not_matched, note_matches
from colonkit.batch.rows import row_of
from colonkit.batch.summary import write_summary
from colonkit.errors import CancelledError, RefusedInputError
from colonkit.observer import SILENT, Observer
from colonkit.tools import load_tool_model

DEFAULT_TIMEOUT_S = 900.0  # some hundred times a usual scan's time, and ten times the largest's
_PathLike = str | os.PathLike[str]
_Sources = _PathLike | Sequence[_PathLike]


@dataclass(frozen=True)
class BatchResult:
    outcomes: tuple[Outcome, ...]
    """Of this run's cases, in their order."""
    passed_over: Counter[str]

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status != Status.DONE]


def run_batch(
    source: _Sources,
    output: _PathLike,
    *,
    jobs: int | None = None,
    shard: tuple[int, int] | None = None,
    scheduler: str | None = None,
    colon_model: _PathLike | None = None,
    artery_model: _PathLike | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
    identifiers: bool = False,
    observer: Observer = SILENT,
) -> BatchResult:
    """Segment each scan of a folder tree or case list, and track its artery if it has seeds. Only what is left is done.

    Args:
        source: A folder, a scan file or a CSV case list; or several.
        output: Gets a folder for each case and each pair, `summary.csv`, `methods.md` and `overview.html`.
        jobs: Scans at a time on this machine. By default, as many as its cores and memory allow.
        shard: (I, N) takes every Nth case, with I from 0 to N - 1 or from 1 to N, and writes no summary.
        scheduler: The address of a Dask scheduler whose workers see the same paths.
        colon_model: In place of the default model.
        artery_model: The same for the artery.
        timeout_s: After so long, a scan is given up.
        identifiers: Adds each DICOM case's patient ID and UIDs to the summary.
        observer: Told of progress, and given each `Outcome` as a frame. It may cancel.

    Raises:
        RefusedInputError: There are no cases, or the list, a model or an option cannot be used.
    """
    output = Path(output).resolve()
    _check_options(jobs, shard, scheduler, timeout_s)
    cohort = _cohort(source, output, observer)
    cases = cohort.cases[(shard[0] - 1) % shard[1] :: shard[1]] if shard else cohort.cases
    models = {"colon": _model("colon", colon_model)}
    if artery_model or any(case.seeds for case in cases):
        models["artery"] = _model("artery", artery_model)
    queue = [Job(case, output, models if case.seeds else {"colon": models["colon"]}, timeout_s) for case in cases]

    output.mkdir(parents=True, exist_ok=True)
    outcomes = _stored_outcomes(queue)
    left = [job for job in queue if outcomes[job.case.key].status == Status.PENDING]
    interruption = None
    try:
        _report(observer, len(queue) - len(left), len(queue))
        with closing(_run(left, jobs, scheduler)) as finishing:
            for done, outcome in enumerate(finishing, len(queue) - len(left) + 1):
                outcomes[outcome.case.key] = outcome
                observer.frame(outcome)
                _report(observer, done, len(queue))
    except (KeyboardInterrupt, CancelledError) as error:
        interruption = error
        # A job may have finished without our having heard of it.
        outcomes |= _stored_outcomes([job for job in left if outcomes[job.case.key].status == Status.PENDING])
    if shard is None:
        rows = [row_of(outcome, output, identifiers) for outcome in outcomes.values()]
        matches = {pair: pair.earlier_record() for pair in find_pairs(rows, output, timeout_s)}
        try:
            if not interruption:
                _match(matches, jobs, scheduler, observer)
        except (KeyboardInterrupt, CancelledError) as error:
            interruption = error
        note_matches(rows, {pair: record for pair, record in matches.items() if record})
        write_summary(rows, cohort.passed_over, output)
    if interruption:
        raise interruption
    return BatchResult(tuple(outcomes.values()), cohort.passed_over)


def plan_batch(source: _Sources, output: _PathLike, *, observer: Observer = SILENT) -> tuple[Cohort, Path]:
    """The cases that `run_batch` would take, and the editable case list of them that was written in `output`."""
    output = Path(output).resolve()
    cohort = _cohort(source, output, observer)
    return cohort, write_case_list(cohort.cases, output)


def _check_options(jobs: int | None, shard: tuple[int, int] | None, scheduler: str | None, timeout_s: float) -> None:
    if (jobs is not None and jobs < 1) or not timeout_s > 0:
        raise RefusedInputError("--jobs and --timeout must be above 0.")
    if jobs and scheduler:
        raise RefusedInputError(
            "With --scheduler, the workers' threads set how many scans run at once; leave out --jobs."
        )
    if shard and not (0 <= shard[0] <= shard[1] and shard[1] > 0):
        raise RefusedInputError("In --shard I/N, I runs from 1 to N, or from 0 to N - 1.")


def _cohort(source: _Sources, output: Path, observer: Observer) -> Cohort:
    sources = [source] if isinstance(source, str | os.PathLike) else source
    return gather_cohort([Path(one) for one in sources], output, observer)


def _model(tool: str, file: _PathLike | None) -> Model:
    path = Path(file).resolve() if file else None
    return Model(path, load_tool_model(tool, path).sha256)


def _stored_outcomes(queue: list[Job]) -> dict[str, Outcome]:
    return {job.case.key: job.earlier_outcome() or Outcome(job.case, Status.PENDING) for job in queue}


def _run(queue: list[Job], jobs: int | None, scheduler: str | None) -> Generator[Outcome, None, None]:
    if not queue:
        return
    with _executor(jobs, scheduler) as executor:
        futures = {executor.submit(attempt, job): job for job in queue}
        for future in as_completed(futures):
            try:
                yield future.result()
            except Exception as error:  # only a cluster raises: `attempt` does not
                yield Outcome(
                    futures[future].case, Status.FAILED, f"The cluster could not run it: {type(error).__name__}."
                )


def _match(
    matches: dict[Pair, dict[str, Any] | None], jobs: int | None, scheduler: str | None, observer: Observer
) -> None:
    """Fill in the records that are missing."""
    if not (left := [pair for pair, record in matches.items() if record is None]):
        return
    with _executor(jobs, scheduler) as executor:
        futures = {executor.submit(attempt_match, pair): pair for pair in left}
        for done, future in enumerate(as_completed(futures), 1):
            is_lost = future.exception() is not None  # only a cluster raises
            matches[futures[future]] = not_matched("The cluster could not run it.") if is_lost else future.result()
            observer.progress(f"{done} of {len(left)} pairs matched", 1.0)


def _executor(jobs: int | None, scheduler: str | None) -> AbstractContextManager[Executor]:
    return dask_executor(scheduler) if scheduler else local_executor(jobs or default_jobs())


def _report(observer: Observer, done: int, total: int) -> None:
    observer.progress(f"{done} of {total} scans", done / max(total, 1))
