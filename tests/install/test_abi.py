"""The ABI check passes on the library as built, and fails on each kind of break."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["HONE_BUILD_DIR"])
SOURCE = Path(os.environ["HONE_SOURCE_DIR"])

SHAPE = "    int64_t shape[HONE_MAX_RANK];\n"
STRIDES = "    int64_t strides[HONE_MAX_RANK];\n"
BREAKS = {
    "reordered fields": ("hone.h", SHAPE + STRIDES, STRIDES + SHAPE, "shape"),
    "an inserted field": (
        "extend.h",
        "    double operations;",
        "    double x, operations;",
        "hone_work",
    ),
    "an enumerator": ("hone.h", "HONE_MODE_STRICT = 4", "HONE_MODE_STRICT = 5", "HONE_MODE_STRICT"),
    "a parameter": ("extend.h", "recipe, float value)", "recipe, double value)", "hone_arg_float"),
    "a flag": ("hone.h", "HONE_PLAN_UNTUNED 1U", "HONE_PLAN_UNTUNED 2U", "HONE_PLAN_UNTUNED"),
    "a flag in hexadecimal": ("cache.h", "MISSES 0x800U", "MISSES 0x8000U", "HONE_PRUNE_MISSES"),
    "a string": ("hone.h", '":memory:"', '":ram:"', "HONE_CACHE_IN_MEMORY"),
    "a macro's result": ("ops.h", "(axis) + HONE_MAX_RANK", "(axis) + 9", "HONE_AXIS"),
    "a renamed macro": ("extend.h", "HONE_INPUT", "HONE_IN", "HONE_INPUT"),
    "a renamed field": ("hone.h", "uint32_t seed;", "uint32_t salt;", "hone_options.seed"),
    "a renamed type": ("ops.h", "hone_axes", "hone_axis_set", "hone_axes"),
    "a renamed inline function": ("extend.h", "hone_ceil_div", "hone_div", "hone_ceil_div"),
}


def abi(*arguments):
    return subprocess.run([SOURCE / "scripts/abi", *arguments], text=True, capture_output=True)


def check_edited(folder, header, old, new):
    path = shutil.copytree(SOURCE / "include", folder / "include") / "hone" / header
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return abi("check", BUILD, folder / "include")


def test_the_library_matches_its_baseline():
    done = abi("check", BUILD)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("kind", BREAKS)
def test_a_break_fails_and_is_named(tmp_path, kind):
    *edit, name = BREAKS[kind]
    done = check_edited(tmp_path, *edit)
    assert done.returncode == 1, done.stderr
    assert name in done.stdout


def test_an_addition_passes(tmp_path):
    old = "    HONE_MODE_TUNE = 1,"
    assert check_edited(tmp_path, "hone.h", old, old + " HONE_MODE_LATER = 99,").returncode == 0
