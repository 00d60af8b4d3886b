"""Every command, API call, Slicer module and peer, in yardsticks measured on the same scan in the same run.

    python -m benchmarks.speed [--sizes small usual large] [--rows PATTERN ...] [--real DIR] [--runs N]

A pattern is a regular expression, searched for in the names that --list prints. docs/results.md has the method.
It prints Markdown tables, and keeps them up to date in build/benchmark/results.md while it runs.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import colonkit
from benchmarks.measuring import Cost, cost_of_python, yardstick
from benchmarks.speed_inputs import SIZES, Inputs
from benchmarks.speed_rows import MAIN_COMMANDS, ROWS, WITHOUT_INPUT, Row
from benchmarks.speed_table import Figure, markdown
from colonkit.annotations.volumes import read_label_volume
from colonkit.evaluation.artery import every_millimetre, score_points
from colonkit.evaluation.colon import score_colon
from colonkit.scan.volumes.file import open_volume
from colonkit.simulation.angiography.cases import read_labels
from colonkit.simulation.cases import is_colon

ENOUGH_S = 1.5  # a row that takes this long is not repeated, unless it is a main command
ON_THE_LINE_MM = 10
_CALL = """
import colonkit
from benchmarks.measuring import cost_of_calls
{setup}
{name}  # imports it
cost = cost_of_calls(lambda: {call})
print(cost.seconds, cost.cpu_seconds)
"""


def filled(template: str, inputs: Inputs, spell: Callable[[str], str] = str) -> str:
    return re.sub(r"\{([\w.]+)\}", lambda name: spell(str(attrgetter(name[1])(inputs))), template)


def run_once(row: Row, inputs: Inputs, options: argparse.Namespace) -> tuple[Cost, Path | None]:
    """Its cost, and where it wrote."""
    if row.kind == "call":
        setup, _, call = filled(row.words, inputs, repr).rpartition("; ")
        name = re.match(r"\w+\.\w+", call)[0]
        whole = cost_of_python("-c", _CALL.format(setup=setup, name=name, call=call))
        seconds, cpu_seconds = map(float, whole.printed.split()[-2:])
        return replace(whole, seconds=seconds, cpu_seconds=cpu_seconds), None
    words = [filled(word, inputs) for word in row.words.split()]
    if row.kind == "peer":
        return cost_of_python("-P", Path(__file__).with_name("peers.py"), *words, python=options.peers), Path(words[-1])
    if row.kind == "slicer":
        return cost_of_python("-m", "benchmarks.slicer_modules", *words, python=options.slicer), None
    return cost_of_python("-m", "colonkit", *words), Path(words[-1])


def accuracy(row: Row, output: Path | None, inputs: Inputs) -> str:
    """Of the two main commands, and of their peers."""
    if row.kind == "peer":
        points_mm, overlap = np.load(output.with_suffix(".npy")), ""
    elif (row.kind, row.name) == ("command", "track"):
        curves = json.loads((output / "artery.mrk.json").read_bytes())["markups"]
        points_mm = every_millimetre([[point["position"] for point in curve["controlPoints"]] for curve in curves])
    elif (row.kind, row.name) == ("command", "segment"):
        colon, true = colonkit.load_colon(output), read_label_volume(inputs.labels).dense(np.uint8)[..., 0]
        points_mm = colon.centerline.points_lps_mm
        overlap = f"Jaccard {score_colon(colon.labels, true * is_colon(true), 1)['jaccard']:.3f}; "
    else:
        return ""
    if row.tool == "artery":
        score = score_points(points_mm, *read_labels(inputs.cta.with_name("cta.json"))[:2])
        return f"F1 {score.f1:.2f} (recall {score.recall:.2f}, precision {score.precision:.2f})"
    apart_mm = KDTree(points_mm).query(json.loads(inputs.truth.read_bytes())["centerline_lps_mm"])[0]
    return f"{overlap}{np.mean(apart_mm < ON_THE_LINE_MM):.0%} of the centerline"


def measure(row: Row, inputs: Inputs, unit_s: float, options: argparse.Namespace) -> Iterator[Figure]:
    """One figure, or one for each action that a Slicer module's benchmark prints."""
    if row.kind == "slicer":
        cost, _ = run_once(replace(row, words=f"{row.words} --yardstick {unit_s}"), inputs, options)
        for name, seconds in re.findall(r"^ *(.+): ([\d.]+) s, [\d.]+ yardsticks", cost.printed, re.MULTILINE):
            yield Figure(f"{row}: {name}", float(seconds), unit_s)
        for name, rate in re.findall(r"^(.+): ([\d.]+) frames a second", cost.printed, re.MULTILINE):
            yield Figure(f"{row}: {name}, a frame", 1 / float(rate), unit_s)
        yield Figure(f"{row}: the whole session", cost.seconds, unit_s, cost.peak_mb)
        return
    started, (cost, output) = time.perf_counter(), run_once(row, inputs, options)
    if time.perf_counter() - started < ENOUGH_S or row.name in MAIN_COMMANDS.values():
        cost = min([cost, *(run_once(row, inputs, options)[0] for _ in range(options.runs - 1))])
    yield Figure(str(row), cost.seconds, unit_s, cost.peak_mb, accuracy(row, output, inputs))


def measure_size(rows: list[Row], inputs: Inputs, options: argparse.Namespace) -> Iterator[Figure | str]:
    """Each tool's yardstick, then its rows. A row that fails gives its cause."""
    for tool in dict.fromkeys(row.tool for row in rows):
        scan = inputs.supine if tool == "colon" else inputs.cta
        unit = yardstick(scan, 1 if inputs.size == "large" else options.runs)
        with open_volume(scan) as volume:
            voxels = "{2} x {1} x {0} voxels".format(*volume.header.grid.shape)
        yield Figure(f"yardstick {tool}", unit.seconds, unit.seconds, unit.peak_mb, voxels)
        for row in (row for row in rows if row.tool == tool):
            try:
                yield from measure(row, inputs, unit.seconds, options)
            except RuntimeError as error:
                if row.kind == "peer" and "ModuleNotFoundError" in str(error):
                    print(f"{row} is not installed: see `make peers`", file=sys.stderr)
                else:
                    yield f"{row} failed: {str(error).splitlines()[-1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--sizes", nargs="+", choices=SIZES, help="by default all (`real` with --real), and the peers only on `usual`")
    add("--rows", nargs="+", default=[""], metavar="PATTERN")
    add("--list", action="store_true", help="only print the names of the rows")
    add("--runs", type=int, default=2, metavar="N", help="the fastest of so many counts (default: 2)")
    add("--real", type=Path, metavar="DIR", help="real data, as for `colonkit simulate`")
    add("--scans", type=Path, default=Path("build/benchmark"), metavar="DIR", help="where the scans are kept")
    add("--peers", type=Path, metavar="PYTHON", help="an interpreter with the `benchmark` extra")
    add("--slicer", type=Path, metavar="PYTHON", help="an interpreter with the `host` extra")
    options = parser.parse_args()
    options.slicer = options.slicer or shutil.which(".venv-slicer/bin/python") or sys.executable
    options.peers = options.peers or shutil.which("build/peers/bin/python") or sys.executable
    sizes = options.sizes or SIZES[: None if options.real else -1]
    if "real" in sizes and not options.real:
        parser.error("the size `real` needs --real")
    if not (rows := [row for row in ROWS if any(re.search(pattern, str(row)) for pattern in options.rows)]):
        parser.error("no row has such a name")
    if options.list:
        print(*rows, sep="\n")
        return 0
    figures: dict[str, list[Figure]] = {size: [] for size in sizes}
    failures, started = [], time.perf_counter()
    for size in sizes:
        own = [row for row in rows if size == sizes[0] or row.name not in WITHOUT_INPUT]
        own = [row for row in own if row.kind != "peer" or size == "usual" or options.sizes]  # they take minutes
        with tempfile.TemporaryDirectory() as scratch:
            for found in measure_size(own, Inputs(size, options.scans.resolve(), Path(scratch), options.real), options):
                print(f"[{time.perf_counter() - started:4.0f} s] {size}, {found}", file=sys.stderr, flush=True)
                figures[size].append(found) if isinstance(found, Figure) else failures.append(f"{size}, {found}")
                (options.scans / "results.md").write_text(markdown(figures), "utf-8")
    print(markdown(figures), *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
