"""Runs tune-bench, and carries on with the remaining cases if it crashes or hangs."""

import json
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cases import Json

BAD_INPUT = 2

# Where the build folder has each program.
PLACES = {
    "tune-bench": "bench",
    "tune-warm": "tune/warm",
    "first-result": "bench/peers",
    "peer-openblas.so": "bench/peers",
    "peer-clblast.so": "bench/peers",
}


def find_program(build: Path, name: str) -> Path | None:
    for path in (build / PLACES[name] / name, build / name, shutil.which(name)):
        if path and Path(path).is_file():
            return Path(path).resolve()
    return None


class Deadline:
    def __init__(self, seconds: float | None = None) -> None:
        self.end = math.inf if seconds is None else time.monotonic() + seconds

    def has_passed(self) -> bool:
        return time.monotonic() >= self.end

    def end_now(self) -> None:
        self.end = -math.inf

    def wait_for(self, process: subprocess.Popen[bytes]) -> int | None:
        """Its exit status, or None if it had to be ended."""
        while not self.has_passed():
            with suppress(subprocess.TimeoutExpired):
                return process.wait(0.1)
        process.terminate()
        process.wait()
        return None


@dataclass(frozen=True)
class Bench:
    program: Path
    workloads: list[str]
    flags: list[str]  # for every run
    deadline: Deadline = field(default_factory=Deadline)
    environment: dict[str, str] = field(default_factory=dict)

    def run(self, flags: list[str]) -> tuple[Json, int | None, str]:
        """Whatever JSON it wrote, its status as Deadline.wait_for gives it, and its last words."""
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as messages:
            output = Path(folder, "results.json")
            process = subprocess.Popen(
                [self.program, *self.workloads, *self.flags, *flags, f"--output-json={output}"],
                stdout=subprocess.DEVNULL,
                stderr=messages,
                env=os.environ | self.environment,
            )
            status = self.deadline.wait_for(process)
            messages.seek(0)
            words = messages.read().decode(errors="replace").strip()[-600:]
            ending = "out of time" if status is None else f"{words} (exit status {status})"
            return json.loads(output.read_text()) if output.exists() else {}, status, ending

    def measure(self, names: list[str], flags: list[str]) -> Iterator[Json]:
        """Documents that together have a result or a failure for each case."""
        while names:
            document, status, ending = self.run([*flags, *(f"--case={name}" for name in names)])
            failures = document.setdefault("failures", [])
            done = {record["name"] for record in document.setdefault("cases", []) + failures}
            names = [name for name in names if name not in done]
            # Cases run in order, so the first one missing is the one that ended the process.
            hopeless = status in (None, BAD_INPUT)
            lost, names = (names, []) if hopeless else (names[:1], names[1:])
            failures += [{"name": name, "choice": None, "error": ending} for name in lost]
            yield document
