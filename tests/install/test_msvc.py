"""The public headers, as MSVC would read them: by clang in its mode, with none of GCC's macros."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(os.environ["HONE_SOURCE_DIR"]) / "include"
CLANG = shutil.which("clang") or shutil.which("clang-15")
PLUGIN = """
hone_knob knobs[] = {HONE_KNOB("GROUP", 64, 32, 64), HONE_END};
hone_options options = HONE_OPTIONS_INIT;
hone_variant variant = HONE_VARIANT_INIT;
const char *version(void) { return hone_version(); }
hone_status hone_plugin_v1(hone_runtime *runtime) { return hone_load_plugin(runtime, "other"); }
"""


@pytest.mark.skipif(CLANG is None, reason="it needs clang")
@pytest.mark.parametrize("language", [["-xc", "-std=c11"], ["-xc++", "-std=c++14"]])
def test_a_plugin_compiles_and_exports_its_entry(tmp_path, language):
    (tmp_path / "CL").symlink_to("/usr/include/CL")
    source = "".join(f"#include <hone/{header.name}>\n" for header in INCLUDE.glob("hone/*.h"))
    command = [
        CLANG,
        "--target=x86_64-pc-windows-msvc",
        "-ffreestanding",
        "-U__SSE__",
        "-U__SSE2__",
        "-U__MMX__",
        "-pedantic",
        "-Wall",
        "-Werror",
    ]
    command += [f"-I{INCLUDE}", f"-isystem{tmp_path}", *language, "-S", "-o-", "-"]
    assembly = subprocess.check_output(command, input=source + PLUGIN, text=True)
    assert "/EXPORT:hone_plugin_v1" in assembly
    assert "\thone_version" in assembly
