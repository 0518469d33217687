"""The time from the start of a process to its first matrix product, cold and warm."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from turns import device_turn


def seconds_to_result(program: Path, library: str, folder: Path, mode: str = "tune") -> float:
    """Hone's cache and the drivers' own are all kept in the folder."""
    folder.mkdir(exist_ok=True)
    environment = os.environ | {
        "HONE_CACHE": str(folder / "cache.db"),
        "HONE_MODE": mode,
        "POCL_CACHE_DIR": str(folder / "pocl"),
        "CUDA_CACHE_PATH": str(folder / "nvidia"),
    }
    environment.pop("HONE_TIMING_LOCK", None)  # this process holds the turn for it
    with device_turn():
        start = time.monotonic()
        with subprocess.Popen([program, library], env=environment, stdout=subprocess.PIPE) as child:
            assert child.stdout
            line = child.stdout.readline()
            seconds = time.monotonic() - start
    if child.returncode != 0 or not line:
        raise RuntimeError(f"{program.name} {library} ended with status {child.returncode}")
    return seconds


def measure(program: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        untuned, tuned, clblast = (Path(name, part) for part in ("untuned", "tuned", "clblast"))
        return {
            "Hone, cold, untuned": seconds_to_result(program, "hone", untuned, "cached"),
            "Hone, cold, tuning": seconds_to_result(program, "hone", tuned),
            "Hone, warm": seconds_to_result(program, "hone", tuned),
            "CLBlast, cold": seconds_to_result(program, "clblast", clblast),
            "CLBlast, warm": seconds_to_result(program, "clblast", clblast),
        }
