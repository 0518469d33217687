"""Takes turns on the device with every process that names the same $HONE_TIMING_LOCK."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

Turn = IO[str] | None


@contextmanager
def device_turn() -> Iterator[Turn]:
    path = os.environ.get("HONE_TIMING_LOCK")
    if not path:
        yield None
        return
    with open(path, "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


def resume(turn: Turn) -> None:
    """Ends a step aside early."""
    if turn:
        fcntl.flock(turn, fcntl.LOCK_EX)


@contextmanager
def stepping_aside(turn: Turn) -> Iterator[None]:
    """Lets others have the device during work on the host."""
    if turn:
        fcntl.flock(turn, fcntl.LOCK_UN)
    try:
        yield
    finally:
        resume(turn)
