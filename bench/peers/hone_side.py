"""Runs tune-bench, and carries on with the remaining cases if it crashes or hangs."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cases import Json

# Where the build folder has each program.
PLACES = {
    "tune-bench": "bench",
    "tune-warm": "tune/warm",
    "first-result": "bench/peers",
    "peer-openblas.so": "bench/peers",
    "peer-clblast-tuned.so": "bench/peers",
}


def find_program(build: Path, name: str) -> Path | None:
    for path in (build / PLACES[name] / name, build / name, shutil.which(name)):
        if path and Path(path).is_file():
            return Path(path).resolve()
    return None


def seconds_left(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0)


@dataclass(frozen=True)
class Bench:
    program: Path
    workloads: list[str]
    flags: list[str]  # for every run
    deadline: float | None
    environment: dict[str, str] = field(default_factory=dict)

    def run(self, flags: list[str]) -> tuple[Json, str]:
        """Whatever JSON it wrote, and how it ended."""
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "results.json")
            command = [str(self.program), *self.workloads, *self.flags, *flags]
            try:
                done = subprocess.run(
                    [*command, f"--output-json={output}"],
                    capture_output=True,
                    errors="replace",
                    timeout=seconds_left(self.deadline),
                    env=os.environ | self.environment,
                )
                ending = f"{done.stderr.strip()[-600:]} (exit status {done.returncode})"
            except subprocess.TimeoutExpired:
                ending = "out of time"
            return json.loads(output.read_text()) if output.exists() else {}, ending

    def measure(self, names: list[str], flags: list[str]) -> Iterator[Json]:
        """Documents that together have a result or a failure for each case."""
        while names:
            document, ending = self.run([*flags, *(f"--case={name}" for name in names)])
            failures = document.setdefault("failures", [])
            done = {record["name"] for record in document.setdefault("cases", []) + failures}
            names = [name for name in names if name not in done]
            # Cases run in order, so the first one missing is the one that ended the process.
            hopeless = ending == "out of time" or ending.endswith("(exit status 2)")
            lost, names = (names, []) if hopeless else (names[:1], names[1:])
            failures += [{"name": name, "choice": None, "error": ending} for name in lost]
            yield document
