"""Hone: an autotuning OpenCL kernel runtime, on pyopencl's arrays."""

from ._errors import ArgumentError, BuildError, Error, NotTunedError, OutOfMemoryError
from ._graph import Graph
from ._kernels import TunedKernel
from ._native import VERSION as __version__
from ._runtime import Runtime
from ._tuning import Trial

__all__ = [
    "ArgumentError",
    "BuildError",
    "Error",
    "Graph",
    "NotTunedError",
    "OutOfMemoryError",
    "Runtime",
    "Trial",
    "TunedKernel",
    "__version__",
]
