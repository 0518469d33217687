"""The manual's C examples compile, its plugin tunes, and its links lead somewhere."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(os.environ["HONE_SOURCE_DIR"])
BUILD = Path(os.environ["HONE_BUILD_DIR"])
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]
COMPILE = ["cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wno-unused-parameter", "-Werror"]

# An example with no #include is the body of a function that sees these.
FRAME = """#include <hone/cache.h>
#include <hone/extend.h>
#include <hone/graph.h>
#include <hone/ops.h>
#include <stdio.h>
#include <string.h>
extern cl_context context;
extern cl_device_id device;
extern cl_command_queue queue;
extern cl_mem x_buffer, y_buffer;
extern hone_runtime *runtime;
extern hone_tensor x, y, q, k, v, weights, bias, gate, up, positions, tokens, picks;
extern const char *embedded_json;
void example(void)
{
%s}
"""


def c_examples(page):
    return re.findall(r"^```c\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def build(code, output):
    unit = code if "#include" in code else FRAME % code
    flags = [f"-I{SOURCE}/include", "-shared", "-fPIC", "-x", "c", "-", "-o", output]
    subprocess.run([*COMPILE, *flags], input=unit, text=True, check=True)


@pytest.mark.parametrize("page", [page for page in PAGES if c_examples(page)], ids=lambda p: p.name)
def test_examples_compile(page, tmp_path):
    for code in c_examples(page):
        build(code, tmp_path / "example.so")


def test_the_apis_examples_are_cpp_too():
    flags = [
        "-std=c++17",
        "-pedantic-errors",
        f"-I{SOURCE}/include",
        "-fsyntax-only",
        "-x",
        "c++",
        "-",
    ]
    for code in c_examples(SOURCE / "docs/api.md") + c_examples(SOURCE / "README.md"):
        unit = code if "#include" in code else FRAME % code
        subprocess.run(["c++", *flags], input=unit, text=True, check=True)


def test_the_example_operator_tunes_as_a_plugin(tmp_path):
    plugin = tmp_path / "square.so"
    (code,) = (
        code for code in c_examples(SOURCE / "docs/extending.md") if "hone_plugin_v1" in code
    )
    build(code, plugin)
    workload = tmp_path / "square.json"
    case = {"name": "square", "op": "myapp.square", "tensors": {"x": [1001]}}
    workload.write_text(json.dumps({"version": 1, "cases": [case]}))
    flags = ["--plugin", plugin, "--budget=1", "--json", "--cache", tmp_path / "cache.db"]
    report = subprocess.check_output([BUILD / "tune/warm/tune-warm", workload, *flags])
    assert [case["status"] for case in json.loads(report)["cases"]] == ["tuned"]


def test_the_manuals_blur_is_the_examples():
    manifest = (SOURCE / "examples/blur/blur.json").read_text()
    assert manifest in (SOURCE / "docs/extending.md").read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
