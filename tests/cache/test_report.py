"""What the report's script draws. These tests need Node.js, and are skipped without it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")


def draw(shell, export, *headings):
    shell.load(export)
    shell.run("report", "report.html")
    command = ["node", Path(__file__).with_name("draw_report.js"), "report.html", *headings]
    return json.loads(subprocess.check_output(command, cwd=shell.folder))


def test_the_tables_start_on_the_largest_gain_and_sort_by_a_heading(shell, export):
    export.tuned(rows=8, median_us=20)
    export.tuned(rows=16, median_us=5)
    export.trial(export.key(rows=32), "split", 0, status="wrong")
    drawn = draw(shell, export)
    assert drawn["totals"] == ["2", "5", "4.00\u00d7", "8.00\u00d7", "4 s"]
    best = ["sum", "split", "5 \u00b5s", "8.00\u00d7", "819 MB/s", "205 MOP/s", "-", "normal"]
    assert drawn["winners"][0] == [*best, "type=f32 rows=16 length=64"]
    assert [row[1:4] for row in drawn["trials"]] == [
        ["split", "GROUP=64", "5 \u00b5s"],
        ["plain", "", "40 \u00b5s"],
    ]
    slowest_first = draw(shell, export, "Time", "Time")["winners"]
    assert [row[2] for row in slowest_first] == ["20 \u00b5s", "5 \u00b5s", "-"]


def test_the_plots_have_logarithmic_axes(shell, export):
    for rows in (1, 8, 64):
        export.tuned(rows=rows)
    drawn = draw(shell, export)
    left, middle, right = (x for x, _ in drawn["map"])
    assert middle - left == pytest.approx(right - middle)
    assert left < right
    bottom, middle, top = (y for _, y in drawn["roofline"])
    assert bottom - middle == pytest.approx(middle - top)
    assert top < bottom


def test_an_empty_cache_says_so(shell, export):
    assert draw(shell, export)["empty"]
