"""Calls that are recorded once, fused, and replayed."""

from __future__ import annotations

from typing import Any

import pyopencl as cl
from numpy.typing import DTypeLike
from pyopencl.array import Array

from . import _native


class Temporary:
    """Stands for a buffer of a graph's. pyopencl can make views of it, and can do nothing else."""

    def __init__(self, address: int) -> None:
        self.int_ptr = address


class Graph:
    """Made by `Runtime.record`. Calling it enqueues all of its work, and returns the event."""

    launches = 0
    """Of one replay, after fusion."""
    memory_bytes = 0
    """Held for temporaries and scratch."""

    def __init__(self, runtime: object, queue: cl.CommandQueue) -> None:
        self._runtime = runtime
        self._queue = queue
        self._handle, self._recorder = _native.graph_create(runtime)
        # Holding the arrays keeps a memory pool from lending their buffers to others.
        self._arrays: list[Array] = []
        self._awaited: list[Array] = []
        self._outputs: list[Array] = []
        self._is_planned = False

    def __call__(self) -> cl.Event:
        if not self._is_planned:
            raise RuntimeError("a graph can be replayed only after its `with` block has succeeded")
        return _native.graph_enqueue(
            self._handle, self._queue.int_ptr, self._awaited, self._outputs
        )

    def profile(self) -> None:
        """Replays it and waits. Its text then gives the time of each launch."""
        for array in self._awaited:
            array.finish()
        _native.graph_profile(self._handle, self._queue.int_ptr)

    def __str__(self) -> str:
        """Says which calls each launch serves."""
        return _native.graph_text(self._handle).decode(errors="replace")

    def temporary(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """For the `out` of a recorded call, whose result is to have a layout of your choice."""
        data = Temporary(_native.graph_temporary(self._handle))
        return Array(self._queue, shape, dtype, data=data)

    def _temporary(
        self, first: object, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> Array:
        data = Temporary(_native.graph_temporary(self._handle))
        return Array(self._queue, shape, dtype, strides=strides, data=data)

    def _record(self, op: str, inputs: tuple[object, ...], named: dict[str, Any]) -> Any:
        result, operands, outputs = _native.record(
            self._runtime, op, inputs, named, self._temporary, self._recorder
        )
        self._arrays += filter(_is_real, operands)
        self._outputs += filter(_is_real, outputs)
        return result

    def _plan(self) -> None:
        # Views share one list of events, so one of them can stand for all in a replay.
        self._outputs = _one_of_each(self._outputs)
        self._awaited = _one_of_each(self._arrays)
        self.launches, self.memory_bytes = _native.graph_plan(self._handle)
        self._is_planned = True


def _is_real(array: Array | None) -> bool:
    return array is not None and not isinstance(array.base_data, Temporary)


def _one_of_each(arrays: list[Array]) -> list[Array]:
    return list({id(array.events): array for array in arrays}.values())
