"""How kernels are put together. A digest stands for one in caches, so only code may change it."""

import os
import runpy
import subprocess

import pytest

EMBED = runpy.run_path(os.environ["HONE_SOURCE_DIR"] + "/scripts/embed.py")
digest = EMBED["digest"]

KERNEL = """#line 1 "a.cl"
#define TWICE(x) /* why */ \\
    ((x) + (x))
#define MARK "//SM90A  wgmma /* kept */"
int f(void) { return TWICE(1); } // trailing
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/* why */", '/* it\'s "another"\n reason */'),
        ("// trailing", ""),
        ('1 "a.cl"', '7 "b.cl"'),
        ("{ return", "\n{\n\n    /* new */\n    return"),
    ],
)
def test_comments_and_layout_do_not_count(old, new):
    assert old in KERNEL
    assert digest(KERNEL.replace(old, new)) == digest(KERNEL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("wgmma", "mma"),
        ("kept", "lost"),
        ("A  w", "A w"),
        ("TWICE(1)", "TWICE(2)"),
        ("TWICE(x)", "TWICE (x)"),
        (" \\\n", "\n"),
    ],
)
def test_code_and_strings_count(old, new):
    assert digest(KERNEL.replace(old, new)) != digest(KERNEL)


def test_each_member_gets_its_own_functions_and_types(tmp_path):
    (tmp_path / "type.cl").write_text("typedef int word;\n")
    (tmp_path / "own.cl").write_text("static word own(void) { return MEMBER; }\n")
    (tmp_path / "all.cl").write_text(
        '#define MEMBERS 2\n#define MEMBER 0\n#include "type.cl"\n#include "own.cl"\n'
        '#instantiate "type.cl" \\\n    "own.cl"\nown\n'
    )
    text = "\n".join(EMBED["flatten"](tmp_path, tmp_path / "all.cl", []))
    done = subprocess.run(["cpp", "-P"], input=text, text=True, capture_output=True, check=True)
    assert done.stdout.splitlines() == [
        "typedef int word;",
        "static word own(void) { return 0; }",
        "typedef int word_1;",
        "static word_1 own_1(void) { return 1; }",
        "own",
    ]
