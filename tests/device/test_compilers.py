"""The kernel library compiles for x86 with the clang on the PATH, as PoCL's does with its own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

KERNELS = Path(os.environ["HONE_SOURCE_DIR"]) / "cl"
CLANG = shutil.which("clang") or shutil.which("clang-15")
WIDEN = """#include "lib/types.cl"
kernel void widen(global ushort *x, global float8 *y)
{
    *y = load_as(F16, 8, x) + load_as(F16, 1, x);
}
"""


@pytest.mark.skipif(CLANG is None, reason="it needs clang")
def test_halves_use_the_cpus_own_conversion():
    flags = ["-cl-std=CL1.2", "--target=x86_64-linux-gnu", "-march=haswell", "-O2", f"-I{KERNELS}"]
    command = [CLANG, *flags, "-S", "-o", "-", "-x", "cl", "-"]
    assert "vcvtph2ps" in subprocess.check_output(command, input=WIDEN, text=True)
