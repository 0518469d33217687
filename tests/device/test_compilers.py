"""What the clang on the PATH makes of the kernels for CPUs, as PoCL's does with its own."""

import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

KERNELS = Path(os.environ["HONE_SOURCE_DIR"]) / "cl"
CLANG = shutil.which("clang") or shutil.which("clang-15")
WIDEN = """
kernel void widen(global ushort *x, global float8 *y)
{
    *y = load_as(F16, 8, x) + load_as(F16, 1, x);
}
"""
X86 = ["--target=x86_64-linux-gnu", "-march=haswell"]
ARM = ["--target=aarch64-linux-gnu"]

pytestmark = pytest.mark.skipif(CLANG is None, reason="it needs clang")


def assembly_of(source, flags):
    """ARM's back end lacks the kernels' calling convention, so that goes in between."""
    command = [CLANG, "-O2", "-w", *flags, "-S", "-o-"]
    code = subprocess.check_output([*command, "-emit-llvm", "-xcl", "-"], input=source, text=True)
    return subprocess.check_output(
        [*command, "-xir", "-"], input=code.replace("spir_kernel", ""), text=True
    )


def flattened(name):
    embed = runpy.run_path(KERNELS.parent / "scripts/embed.py")
    return "\n".join(embed["flatten"](KERNELS, KERNELS / name, []))


@pytest.mark.parametrize(("target", "instruction"), [(X86, "vcvtph2ps"), (ARM, "fcvtl")])
def test_halves_use_the_cpus_own_conversion(target, instruction):
    assert instruction in assembly_of(flattened("lib/types.cl") + WIDEN, target)


def test_the_products_tile_for_neon_stays_in_registers():
    defines = "HONE_CPU=1 LANES=4 VECTORS=4 ROWS=6 TILE_K=256 A_K_INNER=1 B_K_INNER=0"
    defines += " A_TYPE=1 B_TYPE=1 Y_TYPE=1 A_ACCESS=2 B_ACCESS=2 Y_ACCESS=2"
    flags = ARM + [f"-D{define}" for define in defines.split()]
    assembly = assembly_of(flattened("engines/contraction/cpu.cl"), flags)
    blocks = re.split(r"^\.LBB\w+:|^// %bb", assembly, flags=re.MULTILINE)
    busiest = max(blocks, key=lambda block: block.count("fmla"))
    assert busiest.count("fmla") >= 24
    assert not re.search(r"\bq\d+, \[(sp|x29)", busiest)
