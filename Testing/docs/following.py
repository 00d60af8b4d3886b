"""Run the blocks of a page, as a reader would."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from colonkit.cli.main import main
from Testing.docs.pages import CHECKOUT, commands_in


def run_slicer(words):
    words = [word.replace("COLONKIT", str(CHECKOUT)) for word in words if word != "--no-splash"]
    command, environment = [sys.executable, "-m", "Testing.host", *words], os.environ | {"PYTHONPATH": str(CHECKOUT)}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def follow(examples, **names):
    """Run blocks in the working folder. Returns the names that they define, and what Slicer last printed."""
    for language, block in examples:
        if script := re.match(r"# (\w+\.py)\n", block):
            Path(script[1]).write_text(block, "utf-8")
        elif language == "python":
            exec(block, names)
        elif language == "sh":
            for program, *words in commands_in(block):
                if program == "Slicer":
                    names["slicer_output"] = run_slicer(words)
                else:
                    assert (program, main(words)) == ("colonkit", 0)
    return names


def record(path):
    return json.loads(Path(path).read_bytes())
