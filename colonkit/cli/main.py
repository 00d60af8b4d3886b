"""Parse the command line, run one subcommand, and turn its outcome into an exit status."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import colonkit
from colonkit.errors import RefusedInputError
from colonkit.startup import reuse_freed_memory

# Each is a module of this package with `add_arguments(parser)` and `run(arguments) -> int`.
# Only the one that is asked for is imported, since imports are a good share of a run.
COMMANDS = {
    "demo": "run both tools on simulated scans",
    "segment": "segment the colon in CT colonography",
    "track": "track the marginal artery in CT angiography, from three seeds",
    "train": "learn a model",
    "evaluate": "score a model on labelled scans, beside the papers' baselines",
    "review": "import annotations, list and decide a cohort's cases, and export them",
    "simulate": "write simulated scans with their truth",
    "batch": "run a folder tree or a case list, here or on a cluster",
    "export": "write a result as DICOM SEG, NIfTI or STL",
    "match": "match two positions of one patient along the colon",
    "report": "write a printable page for a scan, or for two positions",
}
REFUSED, INTERRUPTED = 2, 130


def parser_for(asked: str | None) -> argparse.ArgumentParser:
    """It lists every command, and knows the arguments of the one that is asked for."""
    parser = argparse.ArgumentParser(prog="colonkit", description="The colon and its marginal artery in CT.")
    parser.add_argument("--version", action="version", version=f"colonkit {colonkit.__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == asked:
            command = import_module(f"colonkit.cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = parser_for(words[0] if words else None).parse_args(words)
    try:
        return int(arguments.run(arguments))
    except RefusedInputError as refusal:
        print(f"colonkit: {refusal}", file=sys.stderr)
        return REFUSED
    except OSError as error:  # without its path, which may name a patient
        print(f"colonkit: A file could not be read or written: {error.strerror or error}.", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return INTERRUPTED


def program() -> int:
    """`main`, for a process that ends with it."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and its idle threads spin
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log on Windows has a code page, which a path may not fit
        sys.stdout.reconfigure(errors="backslashreplace")
    reuse_freed_memory()
    status = main()
    gc.freeze()  # spares a last search of every object
    return status
