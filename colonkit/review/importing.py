"""Bringing annotations made elsewhere under review: each becomes revision 0 of a case in a batch."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from colonkit.annotations.mapping import parse_mapping
from colonkit.annotations.markups import read_curves
from colonkit.annotations.masks import check_on_lumen, read_mask
from colonkit.annotations.pairing import find_pairs
from colonkit.annotations.pairs import Pair
from colonkit.annotations.tracings import read_tracing, seeds_along
from colonkit.batch.running import run_batch
from colonkit.batch.state import unclaimed_key
from colonkit.colon.pipeline import segment_colon
from colonkit.colon.sections import SECTIONS
from colonkit.correction.differences import compare_colons
from colonkit.correction.from_labels import derive_colon
from colonkit.errors import RefusedInputError
from colonkit.observer import SILENT, Observer, Share
from colonkit.parallel import in_processes
from colonkit.review.cases import COMPARISON, ReviewCase, read_case, revisions_folder
from colonkit.review.originals import describe_original
from colonkit.review.revisions import Kind, add_revision, replace_note
from colonkit.review.store import RESULT_FILES, Review, is_cohort
from colonkit.scan.label_maps import read_segmentation
from colonkit.scan.scan import Scan
from colonkit.scan.tables import write_table
from colonkit.scan.writing import write_curves, write_segmentation
from colonkit.tools import load_tool_model

SEEDS = "seeds.csv"
"""In an imported artery's revision: the seeds that its tracing implies."""
_PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class ImportResult:
    imported: list[str]
    """The keys of the cases."""
    refused: dict[str, str]
    """By key, why the annotation or its scan cannot be used."""
    left_out: list[str]
    """One sentence for each file that is in no pair."""


def import_annotations(
    tool: str,
    scans: _PathLike,
    annotations: _PathLike | None = None,
    *,
    output: _PathLike,
    labels: str | None = None,
    model: _PathLike | None = None,
    jobs: int = 1,
    observer: Observer = SILENT,
) -> ImportResult:
    """Store each annotation as a revision, run the tool, and note how far the two disagree. A rerun does what is left.

    Args:
        tool: "colon" or "artery".
        scans: A folder tree of scans, perhaps with their annotations; or a CSV with `scan` and `annotation`.
        annotations: Their folder, if they lie apart.
        output: The cohort's folder, for `Review`. It may be the output of an earlier batch of these scans.
        labels: The label mapping, such as "1=rectum,2-5=colon".
        model: In place of the default model.
        jobs: Cases at a time.
        observer: Told of progress. It may cancel.

    Raises:
        RefusedInputError: There is no pair, or the mapping, the model or the output cannot be used.
    """
    output, model_path = Path(output).resolve(), Path(model) if model else None
    parse_mapping(labels or "", tool)
    model_sha256 = load_tool_model(tool, model_path).sha256
    if output.is_file() or output in (Path(path).resolve() for path in (scans, annotations) if path):
        raise RefusedInputError("The output must be a folder of its own; one inside the scans' folder will do.")
    pairing = find_pairs(tool, scans, annotations, skipping=output, observer=Share(observer, 0, 0.05))
    pairs = _keyed(pairing.require_pairs(labels), tool, output)

    output.mkdir(parents=True, exist_ok=True)
    refused = {}
    results = in_processes(partial(_import, tool, output, model_path, model_sha256), pairs, jobs)
    for done, (pair, refusal) in enumerate(zip(pairs, results, strict=True), 1):
        observer.progress("Reading annotations", 0.05 + 0.35 * done / len(pairs))
        if refusal:
            refused[pair.name] = refusal
            replace_note(revisions_folder(output / pair.name, tool) / COMPARISON, {"refusal": refusal})
    if pairs := [pair for pair in pairs if pair.name not in refused]:
        _run_tool(tool, pairs, output, model_path, jobs, Share(observer, 0.4, 0.9))
    for done, pair in enumerate(pairs):
        observer.progress("Comparing", 0.9 + 0.1 * done / len(pairs))
        disagreement = _disagreement(tool, Review(output, tool).case(pair.name))
        replace_note(revisions_folder(output / pair.name, tool) / COMPARISON, {"disagreement": disagreement})
    return ImportResult([pair.name for pair in pairs], refused, pairing.left_out)


def _keyed(pairs: list[Pair], tool: str, output: Path) -> list[Pair]:
    """A scan that has a case here already keeps it, and no scan takes another's."""
    cases = Review(output, tool).cases() if is_cohort(output) else []
    names = {pair.name for pair in pairs}
    key_of = {case.series or case.scan: case.key for case in cases if case.key not in names}
    return [
        replace(pair, name=key_of.pop(pair.series or pair.scan, "") or unclaimed_key(pair.name, pair.scan, output))
        for pair in pairs
    ]


def _import(tool: str, output: Path, model: Path | None, model_sha256: str, pair: Pair) -> str | None:
    """Store the revision, or return why not."""
    try:
        with pair.naming_annotation():
            source = describe_original(pair)
        case = read_case(output / pair.name, tool)
        source["scan_bytes"] = pair.scan.stat().st_size if pair.scan.is_file() else None
        if case and case.imported and source.items() <= case.imported.source.items():
            return None
        scan = pair.read_scan()
        source |= {"scan": str(pair.conceal(pair.scan)), "acquisition": dict(scan.acquisition)}
        with tempfile.TemporaryDirectory() as scratch:
            with pair.naming_annotation():
                write = partial(_write_colon, model=model) if tool == "colon" else _write_artery
                source |= write(pair, scan, Path(scratch))
            facts = {"annotator": "", "model_sha256": model_sha256, "scan_sha256": scan.acquisition["sha256"]}
            folder = revisions_folder(output / pair.name, tool)
            add_revision(folder, Kind.IMPORTED, Path(scratch).iterdir(), source=source, **facts)
    except RefusedInputError as refusal:
        return str(refusal)
    return None


def _write_colon(pair: Pair, scan: Scan, folder: Path, model: Path | None) -> dict[str, Any]:
    mask = read_mask(pair.annotation, scan.grid, "colon", pair.mapping)
    check_on_lumen(mask.labels, scan)
    automatic = None
    with suppress(RefusedInputError):  # the batch reports it
        automatic = None if mask.has_sections else segment_colon(scan, model=model).labels
    colon = derive_colon(mask.labels, scan.grid, has_sections=mask.has_sections, automatic=automatic, model=model)
    labels, centerline = RESULT_FILES["colon"]
    write_segmentation(folder / labels, scan.to_source(colon.labels), scan.source_grid, SECTIONS)
    write_curves(folder / centerline, [colon.centerline.points_lps_mm], "Colon centerline")
    return {"has_sections": mask.has_sections}


def _write_artery(pair: Pair, scan: Scan, folder: Path) -> dict[str, Any]:
    lines_lps_mm = read_tracing(pair.annotation, scan, pair.mapping).lines_lps_mm
    write_curves(folder / RESULT_FILES["artery"][0], lines_lps_mm, "Marginal artery")
    seeds = seeds_along(lines_lps_mm).items()
    rows = [{"label": name, **dict(zip("lps", point.round(2).tolist(), strict=True))} for name, point in seeds]
    write_table(folder / SEEDS, ["label", *"lps"], rows)
    return {}


def _run_tool(tool: str, pairs: list[Pair], output: Path, model: Path | None, jobs: int, observer: Observer) -> None:
    """The list is not kept, since the paths of DICOM folders name patients."""
    rows = []
    for pair in pairs:
        imported = Review(output, tool).case(pair.name).imported
        seeds = pair.seeds or (imported.folder / SEEDS if imported and tool == "artery" else None)
        rows.append(
            {"case": pair.name, "scan": pair.scan, "series": pair.series, "seeds": seeds, "patient": pair.patient}
        )
    with tempfile.TemporaryDirectory() as scratch:
        write_table(listed := Path(scratch, "cases.csv"), list(rows[0]), rows)
        colon_model, artery_model = (model, None) if tool == "colon" else (None, model)
        run_batch(listed, output, jobs=jobs, colon_model=colon_model, artery_model=artery_model, observer=observer)


def _disagreement(tool: str, case: ReviewCase) -> float:
    """Where the tool found nothing, the two disagree wholly."""
    if not (case.automatic and case.imported):
        return 1.0
    files = [folder / RESULT_FILES[tool][0] for folder in (case.imported.folder, case.automatic)]
    if tool == "artery":
        from colonkit.correction.curve_differences import compare_arteries

        return float(compare_arteries(*([line for _, line in read_curves(file)] for file in files)).disagreement)
    imported = read_segmentation(files[0])
    try:
        automatic = read_mask(files[1], imported.grid, "colon").labels
    except RefusedInputError:  # somebody has replaced the result, or the scan
        return 1.0
    has_sections = case.imported.source["has_sections"]
    return float(compare_colons(imported.labels, automatic, imported.grid, has_sections=has_sections).disagreement)
