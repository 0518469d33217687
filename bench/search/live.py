"""Hone beside Kernel Tuner, live, on one kernel and one space: whose winner is faster?

Each search is a process of its own, with the drivers' caches off, and both check their candidates.
All the winners are then checked against NumPy, and timed in turns. It needs the packages
hone-opencl and kernel_tuner. PYOPENCL_CTX chooses the device, and strategies.py the strategy.
"""

import argparse
import multiprocessing
import os
import random
import statistics
import time
from pathlib import Path

import hone
import kernel_tuner
import numpy as np
import pyopencl as cl
import pyopencl.array

TAPS, ROUNDS = 15, 21
KNOBS = {
    "GROUP_X": list(range(16, 257, 16)),
    "GROUP_Y": [4, 1, 2, 8, 16],
    "EACH_X": [1, 2, 3, 4],
    "EACH_Y": [1, 2, 3, 4, 6, 8],
    "STAGED": [0, 1],
    "PAD": [0, 1, 2],
}
# In the syntax that the two tuners share.
RULES = [
    "GROUP_X * GROUP_Y <= 1024",
    "PAD <= 2 * STAGED",
    f"STAGED * (GROUP_X * EACH_X + {TAPS + 1}) * (GROUP_Y * EACH_Y + {TAPS - 1}) <= 12288",
]
Knobs = dict[str, int]


class Problem:
    def __init__(self, size: int) -> None:
        self.size = size
        kernel = Path(__file__).with_name("convolution.cl").read_text()
        self.source = f"#define SIZE {size}\n#define TAPS {TAPS}\n{kernel}"
        draw = np.random.default_rng(0).random
        x, weights = draw((size + TAPS - 1,) * 2, np.float32), draw((TAPS, TAPS), np.float32)
        self.arrays = {"x": x, "weights": weights, "y": np.zeros((size, size), np.float32)}
        self.answer = np.zeros((size, size), np.float32)
        for i, j in np.ndindex(TAPS, TAPS):
            self.answer += weights[i, j] * x[i : i + size, j : j + size]
        context = cl.create_some_context(interactive=False)
        self.queue = cl.CommandQueue(
            context, properties=cl.command_queue_properties.PROFILING_ENABLE
        )

    def on_device(self) -> dict[str, cl.array.Array]:
        return {name: cl.array.to_device(self.queue, host) for name, host in self.arrays.items()}


def with_hone(problem: Problem, seed: int, options: argparse.Namespace) -> tuple[Knobs, int]:
    tuned = hone.Runtime(problem.queue, cache=":memory:", seed=seed).tune_kernel(
        problem.source,
        "convolve",
        KNOBS,
        args=problem.on_device(),
        outputs=["y"],
        global_size=[f"ceil_div({problem.size}, GROUP_{a} * EACH_{a}) * GROUP_{a}" for a in "XY"],
        local_size=["GROUP_X", "GROUP_Y"],
        require=RULES,
        effort="normal",
        budget=options.hone_seconds,
        progress=False,
    )
    return tuned.best.knobs, len(tuned.trials)


def with_peer(problem: Problem, seed: int, options: argparse.Namespace) -> tuple[Knobs, int]:
    random.seed(seed)
    np.random.seed(seed)
    device = problem.queue.device
    results, found = kernel_tuner.tune_kernel(
        "convolve",
        problem.source,
        (problem.size, problem.size),
        list(problem.arrays.values()),
        KNOBS,
        grid_div_x=["GROUP_X", "EACH_X"],
        grid_div_y=["GROUP_Y", "EACH_Y"],
        block_size_names=["GROUP_X", "GROUP_Y"],
        restrictions=RULES,
        answer=[None, None, problem.answer],
        atol=1e-3,
        lang="OpenCL",
        platform=cl.get_platforms().index(device.platform),
        device=device.platform.get_devices().index(device),
        strategy=options.strategy,
        strategy_options={"time_limit": options.peer_seconds, "max_fevals": 10**6},
        quiet=True,
    )
    tried = {tuple(result[knob] for knob in KNOBS) for result in results if result}
    return {knob: int(found["best_config"][knob]) for knob in KNOBS}, len(tried)


TUNERS = {"Hone": with_hone, "Kernel Tuner": with_peer}


def search(tuner: str, seed: int, options: argparse.Namespace) -> Knobs:
    problem = Problem(options.size)
    start = time.monotonic()
    knobs, trials = TUNERS[tuner](problem, seed, options)
    seconds = time.monotonic() - start
    print(f"{tuner}, seed {seed}: {trials} trials in {seconds:.1f} s gave {knobs}", flush=True)
    return knobs


def time_in_turns(problem: Problem, settings: list[Knobs]) -> list[float]:
    arrays = problem.on_device()

    def run(kernel: cl.Kernel, knobs: Knobs) -> float:
        group = [knobs[f"GROUP_{a}"] for a in "XY"]
        tiles = [-(-problem.size // (knobs[f"GROUP_{a}"] * knobs[f"EACH_{a}"])) for a in "XY"]
        event = kernel(
            problem.queue, tiles, group, *(a.data for a in arrays.values()), g_times_l=True
        )
        event.wait()
        return (event.profile.end - event.profile.start) / 1e3

    built = []
    for knobs in settings:
        defines = [f"-D{name}={value}" for name, value in knobs.items()]
        built.append(
            (cl.Program(problem.queue.context, problem.source).build(defines).convolve, knobs)
        )
        arrays["y"].set(problem.arrays["y"])
        run(*built[-1])
        np.testing.assert_allclose(arrays["y"].get(), problem.answer, rtol=1e-4)
    rounds = [[run(*one) for one in built] for _ in range(ROUNDS)]
    return list(np.median(rounds, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategy", required=True, help="Kernel Tuner's")
    parser.add_argument("--size", type=int, default=4096, help="the image's width and height")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--hone-seconds", type=float, default=15)
    parser.add_argument("--peer-seconds", type=float, default=60)
    parser.add_argument("--jobs", type=int, default=1, help="a tuner's searches at once")
    options = parser.parse_args()
    os.environ.update(CUDA_CACHE_DISABLE="1", POCL_KERNEL_CACHE="0", PYOPENCL_NO_CACHE="1")
    os.environ.pop("HONE_READ_ONLY_CACHES", None)

    settings = [{knob: values[0] for knob, values in KNOBS.items()}]
    for tuner in TUNERS:
        with multiprocessing.get_context("spawn").Pool(options.jobs, maxtasksperchild=1) as pool:
            searches = [(tuner, seed, options) for seed in range(options.seeds)]
            settings += pool.starmap(search, searches, chunksize=1)

    problem = Problem(options.size)
    default, *times = time_in_turns(problem, settings)
    print(f"\n{problem.queue.device.name}: the default takes {default:.1f} us")
    ours, theirs = times[: options.seeds], times[options.seeds :]
    for tuner, winners in zip(TUNERS, (ours, theirs)):
        print(f"{tuner:13}", *(f"{one:9.1f}" for one in winners), "us")
    speed = statistics.geometric_mean(theirs) / statistics.geometric_mean(ours)
    print(f"Hone's winners over Kernel Tuner's, in speed, as a geometric mean: {speed:.3f}")


if __name__ == "__main__":
    main()
