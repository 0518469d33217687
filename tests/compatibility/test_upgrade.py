"""A cache that an earlier release tuned keeps serving, and `tune-warm --stale` renews it."""

import json
import re
import sqlite3
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD

CASES = [
    {"name": "rows", "op": "sum", "tensors": {"x": [40, 50]}, "attrs": {"axis": 1}},
    {"name": "both", "op": "add", "tensors": {"a": [999], "b": [999]}},
]


def test_released_problems_keep_their_buckets(script):
    """A bucket may change only with its operator's revision, by which old keys are found again."""
    released = json.loads((Path(__file__).parent / "buckets1.json").read_text())
    workload = {"version": 1, "cases": [row["case"] for row in released]}
    (script.folder / "released.json").write_text(json.dumps(workload))
    listed = script.json("tune-warm released.json --dry-run --json")["cases"]
    assert [case["bucket"] for case in listed] == [row["bucket"] for row in released]


@pytest.fixture(scope="module")
def export(script):
    (script.folder / "two.json").write_text(json.dumps({"version": 1, "cases": CASES}))
    script.run("tune-warm two.json --cache now.db --budget 1")
    return script.run("tune-cache export - --cache now.db").stdout


def make_old(script, export, name, edit=lambda text: text):
    """As if every kernel had been edited since."""
    for source in set(re.findall(r'"source": ?"(\w{16})"', export)):
        export = export.replace(source, source[::-1])
    (script.folder / "old.json").write_text(edit(export))
    script.run(f"tune-cache import old.json --cache {name}")


def served(script, cache):
    ran = script.json(f"tune-bench two.json --cache {cache} --mode strict --output-json -")
    return [(row["origin"], row["variant"], row["knobs"]) for row in ran["cases"]]


def trials(script, cache):
    with sqlite3.connect(script.folder / cache) as db:
        return set(db.execute("SELECT * FROM trials"))


def test_a_stale_key_serves_its_winner_until_it_is_tuned_again(script, export):
    make_old(script, export, "a.db")
    before = trials(script, "a.db")
    assert served(script, "a.db") == [("stale", *rest) for _, *rest in served(script, "now.db")]
    assert trials(script, "a.db") == before

    tuned = script.json("tune-warm --stale --cache a.db --effort quick --budget 1 --json")
    assert [case["status"] for case in tuned["cases"]] == ["tuned", "tuned"]
    assert [origin for origin, *_ in served(script, "a.db")] == ["exact", "exact"]
    assert trials(script, "a.db") > before
    assert script.json("tune-warm --stale --cache a.db --json")["cases"] == []


def test_the_default_stands_in_for_a_variant_that_has_gone(script, export):
    make_old(script, export, "b.db", lambda text: re.sub(r'("variant": ?")', r"\1old_", text))
    assert [origin for origin, *_ in served(script, "b.db")] == ["stale", "stale"]


def test_a_users_edited_variant_is_not_served(script, export):
    make_old(script, export, "c.db", lambda text: re.sub(r'("variant": ?")', r"\1mine.", text))
    assert "strict" in script.run("tune-bench two.json --cache c.db --mode strict", 1).stderr


def test_a_new_driver_makes_a_key_stale_for_tune_warm(script, export):
    (script.folder / "old.json").write_text(re.sub(r'("driver": ?")', r"\1older ", export))
    script.run("tune-cache import old.json --cache d.db")
    assert len(script.json("tune-warm --stale --cache d.db --dry-run --json")["cases"]) == 2
    assert script.json("tune-warm --stale --cache now.db --dry-run --json")["cases"] == []


def test_a_caches_workload_can_be_piped_to_the_other_commands(script, export):
    workload = script.run("tune-cache workload --cache now.db").stdout
    command = [BUILD / "tune/warm/tune-warm", "-", "--cache=now.db", "--budget=0.01", "--json"]
    done = subprocess.run(
        command, cwd=script.folder, input=workload, text=True, capture_output=True
    )
    assert [case["status"] for case in json.loads(done.stdout)["cases"]] == ["cached", "cached"]
