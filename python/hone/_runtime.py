"""The runtime, with a method for each built-in operator."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal, Protocol, Union, cast

import pyopencl as cl
from pyopencl.array import Array, empty_like

from . import _native
from ._graph import Graph, Temporary
from ._kernels import Argument, Sizes, TunedKernel, describe
from ._tuning import Trial, progress_bar, read_trial

Attribute = Union[bool, int, float, str, Sequence[int], None]
Mode = Literal["tune", "background", "cached", "strict"]
Effort = Literal["quick", "normal", "exhaustive"]
Path = Union[str, "os.PathLike[str]"]

_MODES = (None, "tune", "background", "cached", "strict")
_EFFORTS = (None, "quick", "normal", "exhaustive")
_FORCE = 1  # HONE_TUNE_FORCE


def _position(name: str, word: str | None, words: Sequence[str | None]) -> int:
    if word not in words:
        raise ValueError(f"{name} is {word!r}; it must be one of {words[1:]}")
    return words.index(word)


class Operator(Protocol):
    """Takes the inputs in order or by name, the attributes by name, and `out`."""

    def __call__(
        self, *inputs: Array | None, out: Array | None = None, **named: Array | Attribute
    ) -> Array: ...


def _operator(op: str) -> Operator:
    def method(self: Runtime, *inputs: Array | None, **named: Any) -> Any:
        return self._run(op, inputs, named)

    method.__name__ = method.__qualname__ = op
    method.__doc__ = f"Runs the operator {op}: see `Runtime.run`."
    return cast(Operator, method)


class _Outputs:
    """pyopencl is slow to make an array, and quick to make another like it."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self._pattern = lru_cache(1024)(
            lambda dtype, shape, strides: Array(
                queue, shape, dtype, strides=strides, data=Temporary(0)
            )
        )

    def allocate(
        self, first: object, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> Array:
        pool = getattr(first, "allocator", None)
        return empty_like(self._pattern(dtype, shape, strides), allocator=pool)

    def pretend(
        self, first: object, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> Array:
        return self._pattern(dtype, shape, strides)


class _Recording(threading.local):
    graph: Graph | None = None


class Runtime:
    """Runs operators on a queue, with the fastest kernels that the cache knows or tuning finds.

    The keywords are the fields of `hone_options`, and have the same defaults. `budget` is in
    seconds, for one key. Any thread may use a runtime.
    """

    def __init__(
        self,
        queue: cl.CommandQueue,
        *,
        cache: Path | None = None,
        read_only_caches: Sequence[Path] = (),
        mode: Mode | None = None,
        effort: Effort | None = None,
        budget: float = 0,
        seed: int = 0,
    ) -> None:
        if isinstance(read_only_caches, str):
            raise TypeError("read_only_caches is a string; it must be a list of paths")
        self._queue = queue
        self._address = queue.int_ptr
        self._outputs = _Outputs(queue)
        self._manifests: set[str] = set()
        self._recording = _Recording()
        self._handle: object = _native.create(
            queue.context.int_ptr,
            queue.device.int_ptr,
            os.fsencode(cache or ""),
            tuple(map(os.fsencode, read_only_caches)),
            _position("mode", mode, _MODES),
            _position("effort", effort, _EFFORTS),
            budget,
            seed,
        )

    def close(self) -> None:
        """Lets go of the runtime, as dropping it does. Its graphs keep what they need."""
        self._handle = None

    def __enter__(self) -> Runtime:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def save(self) -> None:
        """Saves misses and program binaries, and takes up what other processes have tuned."""
        _native.save(self._handle)

    def load_manifest(self, manifest: Path | Mapping[str, Any]) -> None:
        """Registers the operator of a manifest: a file, or the same fields as a dict."""
        if not isinstance(manifest, Mapping):
            _native.load_manifest(self._handle, os.fsencode(manifest))
        elif (text := json.dumps(manifest)) not in self._manifests:
            _native.load_manifest_text(self._handle, text)
            self._manifests.add(text)

    def load_plugin(self, path: Path) -> None:
        """Registers the operators and variants of a shared object, and runs its code."""
        _native.load_plugin(self._handle, os.fsencode(path))

    def run(self, op: str, /, *inputs: Array | None, **named: Array | Attribute) -> Any:
        """Enqueues an operator, and returns its output, or a tuple if it has several.

        Inputs go in order or by name, and attributes by name. An output is allocated unless it is
        given, by its name or as `out`.
        """
        return self._run(op, inputs, named)

    @contextmanager
    def record(self) -> Iterator[Graph]:
        """Records this thread's calls instead of running them, and then fuses and plans them."""
        if self._recording.graph:
            raise RuntimeError("this thread is recording already")
        graph = self._recording.graph = Graph(self._handle, self._queue)
        try:
            yield graph
        finally:
            self._recording.graph = None
        graph._plan()

    def tune(
        self,
        op: str,
        /,
        *inputs: Array | None,
        effort: Effort | None = None,
        budget: float = 0,
        force: bool = False,
        progress: bool = True,
        **named: Array | Attribute,
    ) -> list[Trial]:
        """Tunes a call, whatever the mode, and returns all its trials, the winner first."""
        return self._tune(op, inputs, named, effort, budget, force, progress)

    def tune_kernel(
        self,
        source: str,
        kernel: str,
        knobs: Mapping[str, Iterable[int]],
        *,
        args: Mapping[str, Argument],
        outputs: Collection[str],
        global_size: Sizes,
        local_size: Sizes | None = None,
        require: Sequence[str] = (),
        options: str = "",
        tolerance: float | None = None,
        name: str | None = None,
        effort: Effort | None = None,
        budget: float = 0,
        force: bool = False,
        progress: bool = True,
    ) -> TunedKernel:
        """Tunes a kernel on copies of its arguments, and registers it as an operator.

        Each knob is a macro, whose first value is the default. `args` names the kernel's arguments,
        in order. Sizes and conditions are expressions of the knobs and the scalar arguments.
        """
        launch = (global_size, local_size, require, options, tolerance)
        manifest = describe(source, kernel, knobs, args, outputs, *launch, name)
        self.load_manifest(manifest)
        op = manifest["operator"]
        trials = self._tune(op, (), dict(args), effort, budget, force, progress)
        return TunedKernel(op, json.dumps(manifest, indent=2), trials)

    def _run(self, op: str, inputs: tuple[object, ...], named: dict[str, Any]) -> Any:
        if graph := self._recording.graph:
            return graph._record(op, inputs, named)
        return _native.run(self._handle, op, inputs, named, self._outputs.allocate, self._address)

    def _tune(
        self,
        op: str,
        inputs: tuple[object, ...],
        named: dict[str, Any],
        effort: Effort | None,
        budget: float,
        force: bool,
        progress: bool,
    ) -> list[Trial]:
        level = _position("effort", effort, _EFFORTS)
        # Trials may copy the inputs.
        self._queue.finish()
        for array in (*inputs, *named.values()):
            if isinstance(array, Array):
                array.finish()
        with progress_bar(op, progress) as show:
            call = (op, inputs, named, self._outputs.pretend)
            trials = _native.tune(self._handle, *call, level, budget, _FORCE * force, show)
        return [read_trial(*trial) for trial in trials]

    add = _operator("add")
    argmax = _operator("argmax")
    argmin = _operator("argmin")
    attention = _operator("attention")
    avg_pool = _operator("avg_pool")
    block_sparse_attention = _operator("block_sparse_attention")
    conv = _operator("conv")
    gather = _operator("gather")
    group_norm = _operator("group_norm")
    indexed_matmul = _operator("indexed_matmul")
    layer_norm = _operator("layer_norm")
    log_softmax = _operator("log_softmax")
    map = _operator("map")
    matmul = _operator("matmul")
    max = _operator("max")
    max_pool = _operator("max_pool")
    mean = _operator("mean")
    min = _operator("min")
    quantized_matmul = _operator("quantized_matmul")
    rms_norm = _operator("rms_norm")
    rope = _operator("rope")
    scatter = _operator("scatter")
    softmax = _operator("softmax")
    sum = _operator("sum")
    top_k = _operator("top_k")
    video_sparse_attention = _operator("video_sparse_attention")
    vsa_combine = _operator("vsa_combine")
