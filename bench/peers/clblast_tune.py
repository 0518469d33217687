"""Runs CLBlast's own tuner for a limited time, and keeps its best parameters for compare.py.

The tuner writes its files only at the end of a phase, so this reads the table that it prints.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
NAMES_PREFIX = "* Parameters explored:"


def trials(output: str) -> Iterator[tuple[float, str]]:
    """The GFLOP/s and the parameters of each configuration whose result was right."""
    names: list[str] = []
    for line in COLOUR.sub("", output).splitlines():
        if line.startswith(NAMES_PREFIX):
            names = line.removeprefix(NAMES_PREFIX).split()
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) > 4 and cells[-2] == "results match":
            pairs = zip(names, cells[3].split(), strict=True)
            yield float(cells[-3]), " ".join(f"{name}={value}" for name, value in pairs)


def run_tuner(flags: list[str], seconds: float) -> str:
    command = ["stdbuf", "-oL", "clblast_tuner_xgemm", *flags]
    with tempfile.TemporaryDirectory() as folder:
        try:
            output = subprocess.run(
                command, cwd=folder, stdout=subprocess.PIPE, timeout=seconds
            ).stdout
        except subprocess.TimeoutExpired as expired:
            output = expired.stdout or b""
    return output.decode(errors="replace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="for compare.py --clblast-parameters")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("flags", nargs="*", help="after --, for the tuner: -platform 0 -m 2048 ...")
    options = parser.parse_intermixed_args()

    start = time.monotonic()
    found = list(trials(run_tuner(options.flags, options.seconds)))
    if not found:
        sys.exit("clblast_tuner_xgemm, from the package clblast-utils, gave no result in time")
    rate, parameters = max(found)
    summary = {"best_parameters": parameters, "gflop_per_s": rate, "tried": len(found)}
    options.output.write_text(json.dumps(summary | {"seconds": time.monotonic() - start}) + "\n")
    print(f"{rate} GFLOP/s, the best of {len(found)}: {parameters}")


if __name__ == "__main__":
    main()
