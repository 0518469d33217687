"""Times PyTorch in processes of its own, several at once where each case takes seconds to compile.

PyTorch is optional and slow to import, so only those processes import it.
"""

import os
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context

from cases import Case, Json


@dataclass(frozen=True)
class Setting:
    on_gpu: bool
    cache_bytes: int
    compiled: bool
    sustained: bool


def describe(setting: Setting) -> Json:
    import torch_timing

    stopwatch = torch_timing.shared_stopwatch(setting.on_gpu, setting.cache_bytes)
    return {"torch": stopwatch.name(), "torch_copy_gb_per_s": stopwatch.copy_gb_per_s()}


def time_case(setting: Setting, case: Case) -> dict[str, Json]:
    import torch_timing

    stopwatch = torch_timing.shared_stopwatch(setting.on_gpu, setting.cache_bytes)
    return torch_timing.time_case(stopwatch, case, setting.compiled, setting.sustained)


@contextmanager
def started(
    setting: Setting, cases: list[Case], jobs: int
) -> Iterator[tuple[Future[Json], list[Future[dict[str, Json]]]]]:
    """What `describe` gives, and each case's timings. Leaving drops the cases not yet begun."""
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # or each starts a pool of its own
    pool = ProcessPoolExecutor(
        jobs if setting.compiled else 1,
        mp_context=get_context("spawn"),
        initializer=warnings.simplefilter,  # back ends explain each refusal at length
        initargs=("ignore",),
    )
    try:
        yield pool.submit(describe, setting), [pool.submit(time_case, setting, c) for c in cases]
    finally:
        pool.shutdown(cancel_futures=True)
