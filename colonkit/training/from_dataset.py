"""Training either tool on a user's labelled scans, and scoring the new model beside the default."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from colonkit.annotations.pairs import listed
from colonkit.datasets.finding import LabelledScan, find_dataset
from colonkit.datasets.patients import held_out_patients
from colonkit.errors import RefusedInputError
from colonkit.evaluation.scoring import Scored, grouped, score_cases
from colonkit.evaluation.statistics import Summary, summarise
from colonkit.observer import SILENT, Observer, Share
from colonkit.parallel import in_processes
from colonkit.provenance import versions
from colonkit.tools import load_tool_model
from colonkit.training.cache import FOLDER_NAME, Arrays, Cache, key_of
from colonkit.training.dataset_card import write_card
from colonkit.training.lessons import Lessons

DEFAULT_HOLD_OUT = 0.2
FEWEST_SIMULATED = 10  # for a new model, so that it meets every class
_FIRST_SEED = 1_000_000  # far from the default models' cases, and from those that `simulate` writes by default
_LESSONS = {"colon": "colonkit.training.colon.lessons", "artery": "colonkit.training.artery_lessons"}
_PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Training:
    model: Any
    """As it was written."""
    trained_on: list[LabelledScan]
    held_out: list[Scored]
    """Each with the scores of the methods "default" and "new"."""
    summaries: list[Summary]
    left_out: list[str]


def train_on_dataset(
    tool: str,
    dataset: _PathLike,
    output: _PathLike,
    *,
    labels: str | None = None,
    simulated: int | None = None,
    hold_out: float = DEFAULT_HOLD_OUT,
    from_scratch: bool = False,
    seed: int = 0,
    cache: _PathLike | None = None,
    jobs: int = 1,
    observer: Observer = SILENT,
) -> Training:
    """Write a model, and its card beside it. The same arguments give the same model, whatever `jobs` is.

    Args:
        tool: "colon" or "artery".
        dataset: A reviewed cohort, the output of `simulate`, a folder of scans and labels, or a CSV of them.
        output: The model's file.
        labels: The label mapping, such as "1=rectum,2-5=colon".
        simulated: How many simulated cases to mix in.
        hold_out: The share of the patients that the model never sees, and is scored on.
        from_scratch: Fit a new model, in place of going on from the default one.
        seed: Picks the simulated cases and the held-out patients.
        cache: The folder for measured features. By default, `.colonkit-cache` beside `output`.
        jobs: Cases at a time.
        observer: Told of progress. It may cancel.

    Raises:
        RefusedInputError: No case can be read, or an option cannot be used.
    """
    output, lessons = Path(output), _lessons(tool)
    if simulated is None:
        simulated = lessons.SIMULATED_FROM_SCRATCH if from_scratch else lessons.SIMULATED
    check_options(output, simulated, FEWEST_SIMULATED * from_scratch, seed)
    if not 0 <= hold_out < 1:
        raise RefusedInputError("--hold-out is a share of the patients, from 0 to below 1.")
    found, default = find_dataset(tool, dataset, labels, Share(observer, 0, 0.02)), load_tool_model(tool, None)
    held = held_out_patients([(case.patient, case.name) for case in found.cases], hold_out, seed)
    training, testing = ([case for case in found.cases if (case.patient in held) == side] for side in (False, True))

    kept = Cache(Path(cache or output.parent / FOLDER_NAME), default.sha256)
    measured_at = 0.02 + 0.68 * len(training) / (len(training) + simulated / 2)  # a real scan takes about two's time
    outcomes = _measure(tool, kept, training, jobs, Share(observer, 0.02, measured_at), "Measuring the dataset")
    unread = [outcome for outcome in outcomes if isinstance(outcome, str)]
    own = [(case, arrays) for case, arrays in zip(training, outcomes, strict=True) if not isinstance(arrays, str)]
    if not own:
        raise RefusedInputError(f"No case can be trained on:{listed(unread)}")
    seeds = range(_FIRST_SEED + seed, _FIRST_SEED + seed + simulated)
    drawn = _measure(tool, kept, seeds, jobs, Share(observer, measured_at, 0.7), "Simulating and measuring cases")

    observer.progress("Fitting", 0.7)
    facts = {
        "continues": None if from_scratch else default.sha256,
        "scans_sha256": [str(arrays["scan_sha256"]) for _, arrays in own],
        "simulated_seeds": [seeds.start, seeds.stop],
    }
    origin = {**({} if from_scratch else default.origin), "dataset": facts, "versions": versions()}
    lessons.fit([a for _, a in own], cast("list[Arrays]", drawn), None if from_scratch else default, origin, seed).save(
        output
    )
    model = load_tool_model(tool, output)

    scored, unscored = score_cases(tool, testing, {"default": default, "new": model}, jobs, Share(observer, 0.8, 1))
    groups = grouped(scored, default.origin)
    summaries = [row for group, scans in groups.items() for row in summarise(group, [one.scores for one in scans])]
    write_card(output.with_suffix(".md"), tool, model, [case for case, _ in own], summaries)
    return Training(model, [case for case, _ in own], scored, summaries, [*found.left_out, *unread, *unscored])


def check_options(output: Path, simulated: int, fewest: int, seed: int) -> None:
    """Before the work, not minutes into it."""
    if simulated < fewest or seed < 0:
        raise RefusedInputError(f"--count must be at least {fewest}, and --seed at least 0.")
    if output.suffix.lower() != ".npz" or output.is_dir():
        raise RefusedInputError("The model is one file, whose name ends in .npz.")
    folder = next(place for place in output.absolute().parents if place.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise RefusedInputError(f"The model cannot be written in {folder}.")


def _lessons(tool: str) -> Lessons:
    if tool not in _LESSONS:
        raise RefusedInputError(f"The tool '{tool}' is neither colon nor artery.")
    return cast("Lessons", import_module(_LESSONS[tool]))


def _measure(
    tool: str, cache: Cache, cases: Sequence[LabelledScan | int], jobs: int, observer: Observer, stage: str
) -> list[Arrays | str]:
    outcomes: list[Arrays | str] = []
    observer.progress(stage, 0)
    for outcome in in_processes(partial(_measure_one, tool, cache), cases, jobs):
        outcomes.append(outcome)
        observer.progress(stage, len(outcomes) / len(cases))
    return outcomes


def _measure_one(tool: str, cache: Cache, case: LabelledScan | int) -> Arrays | str:
    """What a case or a seed teaches, or why the case cannot be read."""
    lessons = _lessons(tool)
    if isinstance(case, int):
        return cache.fetch([tool, case], partial(lessons.of_seed, case))
    try:
        return cache.fetch([tool, *key_of(case)], partial(lessons.of_case, case))
    except RefusedInputError as refusal:
        return f"{case.name}: {refusal}"
