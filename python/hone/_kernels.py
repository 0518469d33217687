"""A manifest for a kernel's source and one call's arguments."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import index
from typing import Any, Union

import numpy as np
from pyopencl.array import Array
from pyopencl.tools import dtype_to_ctype

from ._tuning import Trial

Argument = Union[Array, int, float, np.number]
Sizes = Sequence[Union[int, str]]


@dataclass(frozen=True)
class TunedKernel:
    """`Runtime.run` serves `operator`, and so does any program that loads `manifest`."""

    operator: str
    manifest: str
    trials: list[Trial]

    @property
    def best(self) -> Trial:
        return self.trials[0]


def _operand(name: str, array: Array, is_output: bool, tolerance: float | None) -> dict[str, Any]:
    dtype = array.dtype
    operand = {
        # The kernel may add to an output, or write only a part of it.
        "access": "inout" if is_output else "in",
        "dtype": {"bool": "u8", "bfloat16": "bf16"}.get(
            dtype.name, f"{dtype.kind}{8 * dtype.itemsize}"
        ),
        "shape": [f"{name}_{axis}" for axis in range(array.ndim)],
        "data": "real",
    }
    return operand | ({"tolerance": tolerance} if is_output and tolerance is not None else {})


def _scalar_type(name: str, value: object) -> str:
    if isinstance(value, np.float16):
        return "half"
    if isinstance(value, (np.integer, np.floating)):
        return str(dtype_to_ctype(value.dtype)).replace("unsigned ", "u")
    if isinstance(value, (int, float)):
        return "int" if isinstance(value, int) else "float"
    kind = type(value).__name__
    raise TypeError(f"{name} is a {kind}; an argument must be a pyopencl array or a number")


def _sizes(sizes: Sizes) -> list[int | str]:
    listed = [sizes] if isinstance(sizes, (str, int, np.integer)) else sizes
    return [size if isinstance(size, str) else index(size) for size in listed]


def describe(
    source: str,
    kernel: str,
    knobs: Mapping[str, Iterable[int]],
    args: Mapping[str, Argument],
    outputs: Collection[str],
    global_size: Sizes,
    local_size: Sizes | None,
    require: Sequence[str],
    options: str,
    tolerance: float | None,
    name: str | None,
) -> dict[str, Any]:
    arrays = {key: value for key, value in args.items() if isinstance(value, Array)}
    types = {key: _scalar_type(key, value) for key, value in args.items() if key not in arrays}
    outputs = [outputs] if isinstance(outputs, str) else outputs
    if not outputs or not set(outputs) <= arrays.keys():
        raise ValueError(f"outputs is {outputs!r}; it must name some of the arrays {list(arrays)}")

    launch = {
        "kernel": kernel,
        "global": _sizes(global_size),
        **({} if local_size is None else {"local": _sizes(local_size)}),
        "args": [key if key in arrays else {types[key]: key} for key in args],
    }
    variant = {
        "name": kernel,
        "source": source,
        "options": options,
        "knobs": {knob: list(map(index, values)) for knob, values in knobs.items()},
        "require": require,
        "launches": [launch],
    }
    reals = ("half", "float", "double")
    fields = {
        "operands": {
            key: _operand(key, array, key in outputs, tolerance) for key, array in arrays.items()
        },
        "attrs": {key: "real" if kind in reals else "int" for key, kind in types.items()},
        "variants": [variant],
    }
    # A runtime takes each name once, and a notebook tunes many versions of one kernel.
    digest = hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:8]
    return {"version": 1, "operator": name or f"python.{kernel[:40]}_{digest}", **fields}
