"""`colonkit track`."""

import argparse
import time
from pathlib import Path
from typing import Any

import colonkit
from colonkit.artery.result import DEFAULT_THRESHOLD, ArteryResult
from colonkit.cli.correcting import add_correction_arguments, check_output, corrections_of
from colonkit.cli.progress import ProgressBar, print_doubts
from colonkit.errors import RefusedInputError
from colonkit.scan.reading import read_scan
from colonkit.scan.scan import Scan
from colonkit.scan.seeds import read_seeds
from colonkit.startup import importing_meanwhile
from colonkit.tools import load_tool_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", type=Path, metavar="SCAN", help="a NIfTI, NRRD or MHA file, or a DICOM folder")
    parser.add_argument("--seeds", type=Path, required=True, metavar="FILE", help="a Slicer point list, or a CSV file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--model", type=Path, metavar="FILE", help="a model from `colonkit train artery`")
    parser.add_argument("--series", metavar="ID", help="which DICOM series, if the folder holds several")
    parser.add_argument(
        "--threshold",
        type=float,
        default=DEFAULT_THRESHOLD,
        metavar="T",
        help="the least confidence to keep; lower adds side branches (default: %(default)s)",
    )
    parser.add_argument("--beyond", action="store_true", help="also keep the arcade past the two end seeds")
    parser.add_argument(
        "--colon", type=Path, metavar="DIR", help="this scan's result from `colonkit segment`, to prune by"
    )
    add_correction_arguments(parser, "artery")


def run(arguments: argparse.Namespace) -> int:
    if not 0 <= arguments.threshold <= 1:
        raise RefusedInputError(f"--threshold must be from 0 to 1, not {arguments.threshold}.")
    check_output(arguments, "artery")
    model = arguments.model and load_tool_model("artery", arguments.model)  # to refuse it before the scan is read
    with ProgressBar() as bar:
        with importing_meanwhile("colonkit.artery.track", "colonkit.artery.outputs"):
            started = time.perf_counter()
            scan = read_scan(arguments.scan, series=arguments.series, observer=bar)
            seconds = {"read": time.perf_counter() - started}
        result = _track(scan, arguments, {"model": model, "observer": bar})
        colonkit.write_artery(result, scan, arguments.output, seconds)
    print(f"Marginal artery: {result.length_mm:.0f} mm. Results in {arguments.output}")
    print_doubts(result.doubts)
    return 0


def _track(scan: Scan, arguments: argparse.Namespace, options: dict[str, Any]) -> ArteryResult:
    seeds, corrections = read_seeds(arguments.seeds, scan.grid), corrections_of(arguments, "artery", scan)
    if arguments.colon:
        from colonkit.review.opening import centerline_in

        options["colon_lps_mm"] = centerline_in(arguments.colon, scan)
    if arguments.start_from:
        return colonkit.open_artery(
            scan, arguments.start_from, corrections, seeds_lps_mm=seeds.named_lps_mm, **options
        ).result
    options |= {"through_lps_mm": seeds.through_lps_mm, "avoid_lps_mm": seeds.avoid_lps_mm}
    pruning = {"threshold": arguments.threshold, "keeps_beyond": arguments.beyond}
    if corrections:
        return colonkit.ArteryEditor(scan, seeds.named_lps_mm, corrections, **pruning, **options).result
    return colonkit.track_artery(scan, seeds.named_lps_mm, **options).with_threshold(**pruning)
