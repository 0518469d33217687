"""Takes turns on the device with every process that names the same $HONE_TIMING_LOCK."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def device_turn() -> Iterator[None]:
    path = os.environ.get("HONE_TIMING_LOCK") or os.devnull
    with open(path, "a") as lock:
        if path != os.devnull:
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
