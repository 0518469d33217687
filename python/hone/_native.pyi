from collections.abc import Callable
from typing import Any

import pyopencl as cl

VERSION: str
_Inputs = tuple[object, ...]
_Named = dict[str, Any]
_Allocate = Callable[[object, str, tuple[int, ...], tuple[int, ...]], object]

def create(
    context: int,
    device: int,
    cache: bytes,
    read_only_caches: tuple[bytes, ...],
    mode: int,
    effort: int,
    budget: float,
    seed: int,
    /,
) -> object: ...
def save(runtime: object, /) -> None: ...
def load_plugin(runtime: object, path: bytes, /) -> None: ...
def load_manifest(runtime: object, path: bytes, /) -> None: ...
def load_manifest_text(runtime: object, text: str, /) -> None: ...
def run(
    runtime: object, op: str, inputs: _Inputs, named: _Named, allocate: _Allocate, queue: int, /
) -> Any: ...
def record(
    runtime: object, op: str, inputs: _Inputs, named: _Named, allocate: _Allocate, recorder: int, /
) -> tuple[Any, list[Any], list[Any]]: ...
def tune(
    runtime: object,
    op: str,
    inputs: _Inputs,
    named: _Named,
    allocate: _Allocate,
    effort: int,
    budget: float,
    flags: int,
    progress: Callable[[int, float, float], None],
    /,
) -> list[tuple[str, str, str, float, bytes]]: ...
def graph_create(runtime: object, /) -> tuple[object, int]: ...
def graph_temporary(graph: object, /) -> int: ...
def graph_plan(graph: object, /) -> tuple[int, int]: ...
def graph_enqueue(
    graph: object, queue: int, arrays: list[Any], outputs: list[Any], /
) -> cl.Event: ...
def graph_profile(graph: object, queue: int, /) -> None: ...
def graph_text(graph: object, /) -> bytes: ...
