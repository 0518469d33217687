"""Starts the commands that the package carries."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def _start(name: str) -> NoReturn:
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def tune_warm() -> NoReturn:
    _start("tune-warm")


def tune_cache() -> NoReturn:
    _start("tune-cache")


def tune_bench() -> NoReturn:
    _start("tune-bench")
