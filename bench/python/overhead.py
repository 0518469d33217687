"""The host time that Python adds to a call: the same cache hits from C and from Python, in turns.

PYTHONPATH=build/python python3 bench/python/overhead.py build
"""

import argparse
import ctypes
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import hone
import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.tools

SIZE, CALLS, ROUNDS = 32, 100, 201


def microseconds(queue: cl.CommandQueue, calls: Callable[[], object]) -> float:
    """The queue is held meanwhile, so that a CPU device does not compete with the host."""
    gate = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, wait_for=[gate])
    start = time.thread_time()
    calls()
    seconds = time.thread_time() - start
    gate.set_status(cl.command_execution_status.COMPLETE)
    queue.finish()
    return seconds / CALLS * 1e6


def measure(library: ctypes.CDLL, cache: Path) -> None:
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    inputs = np.random.default_rng(0).random((2, SIZE, SIZE), np.float32)
    a, b = (cl.array.to_device(queue, matrix, allocator=pool) for matrix in inputs)
    runtime = hone.Runtime(queue, cache=cache, mode="tune", budget=1)
    y = runtime.matmul(a, b)

    def pointers(*objects: cl.Buffer) -> list[ctypes.c_void_p]:
        return [ctypes.c_void_p(one.int_ptr) for one in objects]

    library.open_runtime.restype = ctypes.c_void_p
    handle = ctypes.c_void_p(
        library.open_runtime(*pointers(queue.context, queue.device), bytes(cache))
    )

    def from_c() -> None:
        if library.multiply(handle, *pointers(queue, a.data, b.data, y.data), SIZE, CALLS):
            raise SystemExit("the C side failed")

    def given_out() -> None:
        for _ in range(CALLS):
            runtime.matmul(a, b, out=y)

    def allocating() -> None:
        for _ in range(CALLS):
            runtime.matmul(a, b)

    def only_allocating() -> None:
        for _ in range(CALLS):
            cl.array.empty_like(y)

    for side in (from_c, given_out):
        y.set(np.zeros_like(inputs[0]))
        side()
        np.testing.assert_allclose(y.get(), inputs[0] @ inputs[1], rtol=1e-5)

    sides = {"C": from_c, "Python, with out=": given_out, "Python, allocating": allocating}
    rounds = [[microseconds(queue, side) for side in sides.values()] for _ in range(ROUNDS)]
    print(f"{queue.device.name}, pyopencl {cl.VERSION_TEXT}; medians of {ROUNDS} rounds")
    for at, name in enumerate(sides):
        whole = statistics.median(times[at] for times in rounds)
        added = statistics.median(times[at] - times[0] for times in rounds)
        print(f"{name:20} {whole:5.2f} us a call, {added:5.2f} more than C")
    allocation = statistics.median(microseconds(queue, only_allocating) for _ in range(ROUNDS))
    print(f"C allocates nothing; pyopencl alone takes {allocation:.2f} us to make an array")
    library.hone_destroy(handle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    library = ctypes.CDLL(str(parser.parse_args().build.resolve() / "bench/python/libfrom-c.so"))
    with tempfile.TemporaryDirectory() as folder:
        measure(library, Path(folder) / "cache.db")


if __name__ == "__main__":
    main()
