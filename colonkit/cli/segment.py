"""`colonkit segment`."""

import argparse
import time
from pathlib import Path
from typing import Any

import colonkit
from colonkit.cli.correcting import add_correction_arguments, check_output, corrections_of
from colonkit.cli.progress import ProgressBar, print_doubts
from colonkit.colon.result import Colon
from colonkit.errors import RefusedInputError
from colonkit.scan.reading import read_scan
from colonkit.scan.scan import Scan
from colonkit.startup import importing_meanwhile
from colonkit.tools import load_tool_model

_NEEDED = ("colonkit.colon.pipeline", "scipy.ndimage", "scipy.sparse.csgraph", "networkx", "colonkit.colon.outputs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", type=Path, metavar="SCAN", help="a NIfTI, NRRD or MHA file, or a DICOM folder")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--model", type=Path, metavar="FILE", help="a model from `colonkit train colon`")
    parser.add_argument("--series", metavar="ID", help="which DICOM series, if the folder holds several")
    parser.add_argument(
        "--artery", type=Path, metavar="DIR", help="this scan's result from `colonkit track`, to guide across collapses"
    )
    add_correction_arguments(parser, "colon")


def run(arguments: argparse.Namespace) -> int:
    check_output(arguments, "colon")
    model = arguments.model and load_tool_model("colon", arguments.model)  # to refuse it before the scan is read
    with importing_meanwhile(*_NEEDED), ProgressBar() as bar:
        started = time.perf_counter()
        scan = read_scan(arguments.scan, series=arguments.series, observer=bar)
        read = time.perf_counter()
        result = _segment(scan, arguments, {"model": model, "observer": bar})
        seconds = {"read": read - started, "segment": time.perf_counter() - read}
        colonkit.write_colon(result, scan, arguments.output, seconds)
    print(f"Colon: {result.volume_ml:.0f} mL, {result.centerline.length_mm:.0f} mm long. Results in {arguments.output}")
    print_doubts(result.doubts)
    return 0


def _segment(scan: Scan, arguments: argparse.Namespace, options: dict[str, Any]) -> Colon:
    """The editors and the guide load on first use, so a plain run does not wait for them."""
    corrections = corrections_of(arguments, "colon", scan)
    if arguments.start_from:
        if arguments.artery:
            raise RefusedInputError("--artery guides segmentation, which --start-from leaves out. Give only one.")
        return colonkit.open_colon(scan, arguments.start_from, corrections, **options).result
    if folder := arguments.artery:
        from colonkit.review.opening import artery_in

        options["guidance"] = colonkit.guided_by_artery(artery_in(folder, scan))
    if corrections:
        return colonkit.ColonEditor(scan, corrections, **options).result
    return colonkit.segment_colon(scan, **options)
