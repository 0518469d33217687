"""A built-in kernel's digest stands for it in caches, so only its code may change it."""

import os
import runpy

import pytest

digest = runpy.run_path(os.environ["HONE_SOURCE_DIR"] + "/scripts/embed.py")["digest"]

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
