"""The flags, variables and JSON fields that releases have had. Add to these; never take away."""

import json
import re
import shutil
from pathlib import Path

import pytest

FLAGS = {
    "tune-warm": "tags case effort budget force misses shard variant seed jobs build-threads "
    "run-limit build-limit plugin manifest dry-run json device",
    "tune-bench": "tags case list mode effort budget variant knobs untuned tuned iterations "
    "ceiling compare save save-slices output-json output-csv output-json-for-dashboard "
    "benchmark-name plugin manifest device",
    "tune-cache": "json op device id format binaries superseded drivers kernels misses damaged "
    "dry-run threshold",
}
CHOICES = [
    "tune-warm --effort quick --effort normal --effort exhaustive",
    "tune-bench --effort quick --effort normal --effort exhaustive",
    "tune-bench --mode tune --mode background --mode cached --mode strict",
    "tune-cache --format hone --format t4",
]
COLUMNS = (
    "name,op,dtype,choice,variant,knobs,origin,median_us,min_us,p90_us,gb_per_s,tflop_per_s,"
    "scratch_bytes,ceiling_share,host_us,plan_seconds,iterations"
)
# For each command line and each type, the paths of its output's fields. Arrays are passed through.
FIELDS = json.loads((Path(__file__).parent / "fields.json").read_text())
TYPES = {bool: "flag", int: "number", float: "number", str: "string", list: "array", dict: "object"}
BENCH = "tune-bench work.json --case tuned --iterations 1"


@pytest.fixture(scope="module", autouse=True)
def _files(script):
    cases = [
        {"name": "tuned", "op": "sum", "tensors": {"x": [64]}},
        {"name": "missed", "op": "max", "tensors": {"x": [64]}},
    ]
    (script.folder / "work.json").write_text(json.dumps({"version": 1, "cases": cases}))
    script.run(
        "tune-warm work.json --case tuned --effort quick --budget 0.2", HONE_CACHE="tuned.db"
    )

    first = Path(__file__).parent.parent / "cache/fixtures/version1"
    shutil.copy(first.with_suffix(".db"), script.folder / "first.db")
    slower = first.with_suffix(".json").read_text().replace('4, "cost": 0.0078125', '8, "cost": 1')
    (script.folder / "slower.json").write_text(slower)
    script.run("tune-cache import slower.json --cache slower.db")


@pytest.mark.parametrize("command", FLAGS)
def test_flags(script, command):
    offered = re.findall(r"^  --([\w-]+)", script.run(f"{command} --help").stdout, re.MULTILINE)
    assert {*FLAGS[command].split(), "cache", "help", "version"} <= set(offered)


@pytest.mark.parametrize("line", CHOICES)
def test_the_words_that_flags_take(script, line):
    assert re.fullmatch(r"tune-\w+ \d+\.\d+\.\d+\n", script.run(f"{line} --version").stdout)


def typed_paths(value, path=""):
    yield TYPES.get(type(value)), path
    if isinstance(value, dict):
        for name, field in value.items():
            yield from typed_paths(field, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from typed_paths(item, path)


@pytest.mark.parametrize("line", FIELDS)
def test_json_fields(script, line):
    pinned = dict(FIELDS[line])
    found = set(typed_paths(script.json(line, status=pinned.pop("status", 0))))
    assert {(kind, path) for kind in pinned for path in pinned[kind].split()} - found == set()


def test_csv_columns(script):
    assert script.run(f"{BENCH} --cache tuned.db --output-csv -").stdout.startswith(COLUMNS)


def test_variables_choose_the_mode_and_the_caches(script):
    assert "strict" in script.run(BENCH, status=1, HONE_MODE="strict").stderr
    for variables in ({"HONE_CACHE": "tuned.db"}, {"HONE_READ_ONLY_CACHES": "first.db:tuned.db"}):
        report = script.json(f"{BENCH} --output-json -", HONE_MODE="strict", **variables)
        assert report["cases"][0]["origin"] == "exact"

    script.run("tune-cache merge first.db", HONE_CACHE="", XDG_CACHE_HOME=str(script.folder))
    assert (script.folder / "hone/cache.db").exists()


@pytest.mark.parametrize(
    ("variable", "words"),
    [("HONE_MODE", "tune background cached strict"), ("HONE_LOG", "off warning info debug")],
)
def test_the_words_that_variables_take(script, variable, words):
    complaint = script.run(f"{BENCH} --list", status=2, **{variable: "other"}).stderr
    assert {variable, *words.split()} <= set(re.findall(r"\w+", complaint))


def test_variables_choose_the_device_and_the_timing_lock(script):
    assert "no such" in script.run(BENCH, status=2, HONE_DEVICE="no such").stderr
    script.run(f"{BENCH} --cache tuned.db", HONE_TIMING_LOCK="timing.lock")
    assert (script.folder / "timing.lock").exists()
