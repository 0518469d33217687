"""Times PyTorch as tune-bench times Hone: by the device's clock, after the same flush."""

import ctypes
import time
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module

import numpy as np
import torch
from cases import Case, Json, Operand
from torch_forms import Call
from torch_peers import DTYPES, OPERATORS, overwritten
from turns import Turn, device_turn, resume, stepping_aside

FLUSH_BYTES = 256 << 20
MOST_IDLE_BYTES = 1 << 30
GPU_CYCLES_PER_US = 2000
STREAMS, TRIAL_CALLS, MOST_CALLS, STREAM_US = 7, 4, 1000, 1e4  # as in sustained.c
MOST_SETS = 32

Work = Callable[[], object]
Samples = list[tuple[float, float]]  # microseconds on the device, and on the host


def keep_freed_memory() -> None:
    """Otherwise each large result would pay for fresh pages, where Hone's output is in place."""
    trim_threshold, mmap_max = -1, -4  # glibc's M_TRIM_THRESHOLD and M_MMAP_MAX
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)


def summarise(samples: Samples, peak_bytes: int | None) -> Json:
    device, host = np.array(samples).T
    return {
        "median_us": float(np.median(device)),
        "min_us": float(device.min()),
        "p90_us": float(np.quantile(device, 0.9)),
        "host_us": float(np.median(host)),
        "peak_bytes": peak_bytes,
    }


def repeated(sets: list[Call], calls: int) -> Work:
    """Each set's last result is kept, so that the outputs rotate too."""

    def stream() -> None:
        results = {}
        for call in range(calls):
            results[call % len(sets)] = sets[call % len(sets)]()

    return stream


def captured(stream: Work) -> Work:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        stream()
    return lambda: graph.replay()


class Stopwatch:
    def __init__(self, on_gpu: bool, cache_bytes: int) -> None:
        if on_gpu and not torch.cuda.is_available():
            raise RuntimeError("this build of PyTorch sees no GPU")
        if not on_gpu:
            keep_freed_memory()
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.on_gpu = on_gpu
        self.device = torch.device("cuda" if on_gpu else "cpu")
        flush_bytes = FLUSH_BYTES if on_gpu else min(2 * cache_bytes, FLUSH_BYTES)
        self.flush = torch.empty(flush_bytes // 4, dtype=torch.int32, device=self.device)

    def name(self) -> str:
        where = (
            torch.cuda.get_device_name() if self.on_gpu else f"{torch.get_num_threads()} threads"
        )
        return f"PyTorch {torch.__version__} on {where}"

    def finish(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def release_memory(self) -> None:
        """Other processes share the GPU."""
        if self.on_gpu and torch.cuda.memory_reserved() > MOST_IDLE_BYTES:
            torch.cuda.empty_cache()

    def random(self, operand: Operand) -> torch.Tensor:
        last = sum((n - 1) * step for n, step in zip(operand.shape, operand.strides, strict=True))
        span = operand.offset + max(last, 0) + 1
        memory = torch.empty(span, dtype=DTYPES[operand.dtype], device=self.device)
        memory = memory.uniform_(-1, 1) if memory.is_floating_point() else memory.random_(101)
        return memory.as_strided(operand.shape, operand.strides, operand.offset)

    def timed_call(self, call: Work) -> float:
        start = time.perf_counter()
        call()
        return (time.perf_counter() - start) * 1e6

    def sample_on_cpu(self, call: Call, count: int) -> Samples:
        times = []
        for _ in range(count):
            self.flush.fill_(0)
            times.append(self.timed_call(call))
        return [(elapsed, elapsed) for elapsed in times]

    def sample_on_gpu(self, call: Call, count: int, host_us: float) -> Samples:
        events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
        # A head start, so that the device never waits for the host between two events.
        torch.cuda._sleep(int((200 + count * min(host_us, 1000)) * GPU_CYCLES_PER_US))
        hosts = []
        for start, end in events:
            self.flush.fill_(0)
            start.record()
            hosts.append(self.timed_call(call))
            end.record()
        self.finish()
        devices = [start.elapsed_time(end) * 1e3 for start, end in events]
        return list(zip(devices, hosts, strict=True))

    def sample(self, call: Call, count: int, host_us: float) -> Samples:
        if self.on_gpu:
            return self.sample_on_gpu(call, count, host_us)
        return self.sample_on_cpu(call, count)

    def sample_count(self, microseconds: float) -> int:
        """As sample_count, in fixture.c."""
        budget_us = 3e4 if self.on_gpu else 1e6
        return int(min(max(budget_us / max(microseconds, 1), 5), 31))

    def peak_bytes(self, call: Call) -> int | None:
        """The most that a call allocates, its result included."""
        if not self.on_gpu:
            call()
            return None
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call()
        return torch.cuda.max_memory_allocated() - before

    def time(self, call: Call) -> Json:
        peak = self.peak_bytes(call)  # also the warm-up
        [(estimate_us, host_us)] = self.sample(call, 1, 300)
        return summarise(self.sample(call, self.sample_count(estimate_us), host_us), peak)

    def time_stream(self, stream: Work, calls: int) -> tuple[float, float]:
        self.finish()
        start = time.perf_counter()
        host_us = self.timed_call(stream)
        self.finish()
        return (time.perf_counter() - start) * 1e6 / calls, host_us / calls

    def time_sustained(self, sets: list[Call], as_graph: bool) -> Json:
        peak = self.peak_bytes(sets[0])
        wall_us, _ = self.time_stream(repeated(sets, TRIAL_CALLS), TRIAL_CALLS)
        calls = int(min(max(STREAM_US / wall_us, TRIAL_CALLS), MOST_CALLS))
        stream = captured(repeated(sets, calls)) if as_graph else repeated(sets, calls)
        stream()
        return summarise([self.time_stream(stream, calls) for _ in range(STREAMS)], peak)

    def copy_gb_per_s(self) -> float:
        count = (1 << 28) if self.on_gpu else (1 << 26)
        with device_turn():
            source = self.random(Operand("f32", (count,), (1,), 0, None))
            target = torch.empty_like(source)
            return 2 * source.nbytes / self.time(lambda: target.copy_(source))["median_us"] / 1e3


shared_stopwatch = cache(Stopwatch)


def worth_compiling(case: Case) -> bool:
    """Compiled products and attention call the same library kernels as eager ones."""
    return not case.op.endswith(("matmul", "attention"))


def compile_form(sets: list[Call], turn: Turn) -> list[Call]:
    """torch.compile with its default back end, which needs the device only for its first run."""

    def backend(graph: torch.fx.GraphModule, inputs: list[torch.Tensor]) -> Call:
        built = import_module("torch._inductor.compile_fx").compile_fx(graph, inputs)
        resume(turn)
        return built

    with stepping_aside(turn):
        torch.compiler.reset()
        compiled = [torch.compile(call, dynamic=False, backend=backend) for call in sets]
        compiled[0]()
    return compiled


def time_forms(
    stopwatch: Stopwatch, case: Case, compiled: bool, sustained: bool, turn: Turn
) -> Iterator[tuple[str, Json]]:
    """Each form's timing, or {"error": ...}."""

    def draw() -> dict[str, torch.Tensor]:
        return {name: stopwatch.random(operand) for name, operand in case.inputs.items()}

    inputs = draw()
    y = case.outputs["y"]
    fresh = overwritten(case, inputs) is None
    output_bytes = fresh * int(np.prod(y.shape)) * DTYPES[y.dtype].itemsize
    forms = {name: [call] for name, call in OPERATORS[case.op](case, inputs).items()}
    set_bytes = 1 + output_bytes + sum(t.untyped_storage().nbytes() for t in inputs.values())
    for _ in range(sustained * min(FLUSH_BYTES // set_bytes, MOST_SETS - 1)):
        for name, call in OPERATORS[case.op](case, draw()).items():
            forms[name].append(call)
    if compiled and worth_compiling(case):
        stopwatch.finish()
        forms["compiled"] = compile_form(next(iter(forms.values())), turn)
    if sustained and stopwatch.on_gpu:
        forms["cuda_graph"] = next(iter(forms.values()))
    for name, sets in forms.items():
        try:
            as_graph = name == "cuda_graph"
            timing = (
                stopwatch.time_sustained(sets, as_graph) if sustained else stopwatch.time(sets[0])
            )
        except Exception as error:  # a back end that refuses the case must not cost the others
            yield name, {"error": str(error).strip().partition("\n")[0]}
            continue
        peak = timing.pop("peak_bytes")
        yield (
            name,
            timing | ({} if peak is None else {"scratch_bytes": max(peak - output_bytes, 0)}),
        )


def time_case(stopwatch: Stopwatch, case: Case, compiled: bool, sustained: bool) -> dict[str, Json]:
    with device_turn() as turn, torch.no_grad():
        timings = dict(time_forms(stopwatch, case, compiled, sustained, turn))
        stopwatch.finish()
        stopwatch.release_memory()
    if "eager" not in timings and "torch_dense" not in timings:
        rivals = list(timings.values())[:2]
        timings["eager"] = min(rivals, key=lambda timing: timing.get("median_us", np.inf))
    return timings
