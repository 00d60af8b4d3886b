"""Reading one case, running the tools on it and storing the result. Runs in a child process."""

import contextlib
import time
import traceback
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from PIL import Image

from colonkit.atomic import scratch_in
from colonkit.batch import state
from colonkit.batch.case import Outcome, Status
from colonkit.batch.job import Job, Model
from colonkit.errors import RefusedInputError
from colonkit.scan.folders import sha256_of
from colonkit.scan.reading import is_dicom, read_scan
from colonkit.scan.scan import Scan
from colonkit.scan.seeds import read_seeds
from colonkit.tools import load_tool_model

_PREVIEW_PIXELS = (900, 420)


def work(job: Job) -> Outcome:
    run = _Run(job)
    try:
        return run.outcome()
    except RefusedInputError as refusal:  # the input is not there, perhaps only for now, so any result stays
        return Outcome(job.case, Status.REFUSED, str(refusal))
    except OSError as error:
        return Outcome(job.case, Status.FAILED, f"A file could not be read or written: {error.strerror or error}.")
    except MemoryError:
        return Outcome(job.case, Status.FAILED, "There was not enough memory; try fewer --jobs.")
    except Exception as error:
        with contextlib.suppress(OSError):
            job.folder.mkdir(parents=True, exist_ok=True)
            (job.folder / state.ERROR_LOG).write_text(run.concealed(traceback.format_exc()), "utf-8", "replace")
        return Outcome(job.case, Status.FAILED, f"A fault in ColonKit ({type(error).__name__}); see {state.ERROR_LOG}.")


class _Run:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.source = job.case.source
        self.concealed: Callable[[str], str] = str

    def outcome(self) -> Outcome:
        job, started = self.job, time.perf_counter()
        files = state.input_files(job.case, job.output)
        stamp, content = state.stamp_of(files), sha256_of(files)
        if (earlier := state.matching_record(job.folder, job.recipe)) and earlier["content"] == content:
            is_named = bool(job.case.files) or not is_dicom(job.case.scan)  # else only reading tells its source
            earlier |= {"stamp": stamp, "source": self.source if is_named else earlier["source"]}
            state.rewrite_record(job.folder, earlier)
            return state.outcome_of(job.case, earlier, is_reused=True)
        models = {tool: _load(tool, model) for tool, model in job.models.items()}
        with scratch_in(job.folder) as scratch:
            refusals = self._run_tools(models, scratch)
            for picture in scratch.glob("*.png"):
                _write_preview(picture)
            status, message = _verdict(refusals, list(models))
            record = {
                "format_version": state.FORMAT_VERSION,
                "status": status,
                "message": self.concealed(message),
                "source": self.source,
                "seconds": round(time.perf_counter() - started, 2),
                "recipe": job.recipe,
                "stamp": stamp,
                "content": content,
            }
            state.publish(scratch, job.folder, record)
        return state.outcome_of(job.case, record, is_reused=False)

    def _run_tools(self, models: dict[str, Any], scratch: Path) -> dict[str, str]:
        """Write what each tool finds, and return why any did not: under "scan" if none could start."""
        started = time.perf_counter()
        try:
            scan = self._read()
        except RefusedInputError as refusal:
            return {"scan": str(refusal)}
        seconds, refusals = {"read": time.perf_counter() - started}, {}
        for tool, model in models.items():
            try:
                _TOOLS[tool](scan, model, self.job.case.seeds, scratch, seconds)
            except RefusedInputError as refusal:
                refusals[tool] = str(refusal)
        return refusals

    def _read(self) -> Scan:
        case = self.job.case
        if not case.files and not is_dicom(case.scan):
            return read_scan(case.scan, series=case.series)
        from colonkit.scan.dicom.choosing import choose_among, choose_series
        from colonkit.scan.dicom.series import find_series
        from colonkit.scan.dicom.stacking import read_series

        series = (
            choose_among(find_series(case.files), case.series) if case.files else choose_series(case.scan, case.series)
        )
        self.concealed = series.identity.conceal_words
        self.source = str(series.identity.conceal_path(series.folder))
        return read_series(series)


def _segment(scan: Scan, model: Any, _seeds: Path | None, folder: Path, seconds: dict[str, float]) -> None:
    from colonkit.colon.outputs import write_colon
    from colonkit.colon.pipeline import segment_colon

    started = time.perf_counter()
    result = segment_colon(scan, model=model)
    write_colon(result, scan, folder, seconds | {"segment": time.perf_counter() - started})


def _track(scan: Scan, model: Any, seeds_file: Path | None, folder: Path, seconds: dict[str, float]) -> None:
    from colonkit.artery.outputs import write_artery
    from colonkit.artery.track import track_artery

    started, seeds = time.perf_counter(), read_seeds(seeds_file or "", scan.grid)
    result = track_artery(
        scan, seeds.named_lps_mm, through_lps_mm=seeds.through_lps_mm, avoid_lps_mm=seeds.avoid_lps_mm, model=model
    )
    write_artery(result, scan, folder, seconds | {"track": time.perf_counter() - started})


_TOOLS = {"colon": _segment, "artery": _track}


@lru_cache(4)
def _load(tool: str, model: Model) -> Any:
    if (loaded := load_tool_model(tool, model.path)).sha256 != model.sha256:
        raise RefusedInputError(f"The {tool} model is not the one that the batch began with; run the batch again.")
    return loaded


def _verdict(refusals: dict[str, str], tools: list[str]) -> tuple[Status, str]:
    """Angiography has no distended colon, so a case whose artery was tracked is done without one."""
    if len(tools) == 1 or "scan" in refusals:
        return Status.REFUSED if refusals else Status.DONE, "".join(refusals.values())
    message = " ".join(f"{tool.capitalize()}: {cause}" for tool, cause in refusals.items())
    return (
        Status.DONE if "artery" not in refusals else Status.REFUSED if "colon" in refusals else Status.PARTIAL,
        message,
    )


def _write_preview(picture: Path) -> None:
    with Image.open(picture) as image:
        image.thumbnail(_PREVIEW_PIXELS)
        image.convert("RGB").save(picture.with_name(f".{picture.stem}.jpg"), quality=70)
