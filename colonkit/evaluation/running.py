"""An evaluation from end to end."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from colonkit.annotations.pairs import listed
from colonkit.atomic import staged
from colonkit.datasets.finding import find_dataset
from colonkit.errors import RefusedInputError
from colonkit.evaluation.papers import PUBLISHED
from colonkit.evaluation.plot import plot_svg
from colonkit.evaluation.scoring import MEASURES, Scored, grouped, score_cases
from colonkit.evaluation.statistics import PairedTest, Summary, paired_tests, summarise
from colonkit.observer import SILENT, Observer, Share
from colonkit.provenance import versions
from colonkit.scan.tables import write_table
from colonkit.scan.writing import write_record
from colonkit.tools import load_tool_model

FORMAT_VERSION = 1
_RECORD = "evaluation.json"
_TABLES = ("scans.csv", "summary.csv", "tests.csv")
_PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Evaluation:
    groups: Mapping[str, list[Scored]]
    """Real, edited and simulated scans stand apart, and so do patients whom the model was trained on."""
    summaries: list[Summary]
    published: list[Summary]
    """The paper's own figures, from other data."""
    tests: list[PairedTest]
    left_out: list[str]


def evaluate(
    tool: str,
    dataset: _PathLike,
    output: _PathLike,
    *,
    model: _PathLike | None = None,
    labels: str | None = None,
    jobs: int = 1,
    observer: Observer = SILENT,
) -> Evaluation:
    """Score a model and the paper's methods on labelled scans, and write the tables and `plot.svg` in `output`.

    Args:
        tool: "colon" or "artery".
        dataset: A reviewed cohort, a folder of scans and labels, or a CSV of them.
        output: A folder. An earlier evaluation in it is replaced.
        model: In place of the default model.
        labels: The label mapping, such as "1=rectum,2-5=colon".
        jobs: Scans at a time.
        observer: Told of progress. It may cancel.

    Raises:
        RefusedInputError: No case can be read, or the model or the output cannot be used.
    """
    output = Path(output)
    is_taken = any((output / name).exists() for name in (*_TABLES, "plot.svg")) and not (output / _RECORD).exists()
    if is_taken or any(place.is_file() for place in (output, *output.parents)):
        raise RefusedInputError(f"{output} holds files of the same names that are no evaluation; give another folder.")
    found = find_dataset(tool, dataset, labels, Share(observer, 0, 0.02))
    loaded = load_tool_model(tool, Path(model) if model else None)
    scored, unread = score_cases(tool, found.cases, {"ours": loaded}, jobs, Share(observer, 0.02, 1))
    if not scored:
        raise RefusedInputError(f"No case can be used:{listed(unread)}")

    groups = grouped(scored, loaded.origin)
    summaries = [row for group, scans in groups.items() for row in summarise(group, [one.scores for one in scans])]
    tests = [test for group, scans in groups.items() for test in paired_tests(group, _by_patient(scans))]
    evaluation = Evaluation(groups, summaries, PUBLISHED[tool], tests, [*found.left_out, *unread])
    _write(evaluation, tool, loaded.sha256, output)
    return evaluation


def _by_patient(scans: Iterable[Scored]) -> list[list[Any]]:
    patients = defaultdict(list)
    for one in scans:
        patients[one.case.patient].append(one.scores)
    return list(patients.values())


def _write(evaluation: Evaluation, tool: str, model_sha256: str, output: Path) -> None:
    scans = [
        {"case": one.case.name, "group": group, "method": method, **measures}
        for group, members in evaluation.groups.items()
        for one in members
        for method, measures in one.scores.items()
    ]
    tables = (
        (["case", "group", "method", *MEASURES[tool]], scans),
        ([field.name for field in fields(Summary)], map(asdict, [*evaluation.summaries, *evaluation.published])),
        ([field.name for field in fields(PairedTest)], map(asdict, evaluation.tests)),
    )
    groups = {group: [one.scores for one in members] for group, members in evaluation.groups.items()}
    record = {"tool": tool, "model_sha256": model_sha256, "versions": versions(), "left_out": evaluation.left_out}
    with staged(output) as scratch:
        for name, (columns, rows) in zip(_TABLES, tables, strict=True):
            write_table(scratch / name, columns, map(_rounded, rows))
        (scratch / "plot.svg").write_text(plot_svg(groups, evaluation.summaries, evaluation.published), "utf-8")
        write_record(scratch / _RECORD, {"format_version": FORMAT_VERSION, **record})


def _rounded(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: float(f"{value:.5g}") if isinstance(value, float) else value for name, value in row.items()}
