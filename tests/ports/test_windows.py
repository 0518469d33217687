import json
import os
import shutil
from pathlib import Path

import pytest

DEMO = Path(os.environ["HONE_SOURCE_DIR"]) / "examples/quickstart.json"
DOUBLE = {"version": 1, "cases": [{"name": "n", "op": "faulty.double", "tensors": {"x": [100]}}]}


def warm_double(system, *flags, workload="w.json", variants="right", **env):
    (system.folder / "w.json").write_text(json.dumps(DOUBLE))
    plugin = system.build / "tests/tuner/libfaulty.dll"
    arguments = [workload, "--plugin", plugin, *flags]
    return system.json("tune-warm", *arguments, FAULTY_VARIANTS=variants, **env)["cases"][0]


def test_tune_warm_survives_a_plugins_kernels_that_crash_and_hang(system):
    case = warm_double(system, "--run-limit=5", "--budget=600", variants="crash,hang,right")
    assert (case["status"], case["variant"], case["rejected"]) == ("tuned", "right", 2)
    assert "crash crashed" in system.errors
    assert "hang hung" in system.errors


def test_workers_take_turns_and_have_builders(system):
    assert warm_double(system, "--jobs=2", "--build-threads=2")["status"] == "tuned"


def test_paths_may_have_backslashes_spaces_and_any_letters(system):
    assert warm_double(system, HONE_CACHE="my caches\\日本語 é\\c.db")["status"] == "tuned"
    assert (system.folder / "my caches/日本語 é/c.db").stat().st_size > 0
    system.run("tune-cache", "export", "ü.json", "--cache", "my caches\\日本語 é\\c.db")
    assert "faulty.double" in (system.folder / "ü.json").read_text()


def test_a_worker_gets_its_arguments_as_they_were(system):
    name = 'a "b\\" c\\\\'
    (system.folder / "odd.json").write_text(json.dumps(DOUBLE).replace('"n"', json.dumps(name)))
    assert warm_double(system, "--case", name, "--seed=3", workload="odd.json")["name"] == name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_workload_reads_as_notepad_saves_it(system, encoding):
    case = {"name": "é😀", "op": "sum", "tensors": {"x": [8]}}
    text = json.dumps({"version": 1, "cases": [case]}, indent=1, ensure_ascii=False)
    (system.folder / "w.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert "é😀" in system.run("tune-bench", "w.json", "--list")


def test_the_cache_is_in_the_users_local_data_and_misses_reach_it(system):
    users = Path(os.environ["WINEPREFIX"]) / "drive_c/users"
    for old in users.glob("*/AppData/Local/hone"):
        shutil.rmtree(old)
    system.run("quickstart", HONE_MODE="cached", HONE_CACHE="")
    assert len(list(users.glob("*/AppData/Local/hone/cache.db"))) == 1
    assert len(system.json("tune-cache", "misses", HONE_CACHE="")["cases"]) == 2


def test_a_cache_moves_between_the_systems(system, linux):
    for maker, user, name in ((system, linux, "one.db"), (linux, system, "other.db")):
        maker.run("tune-warm", "--effort=quick", "--budget=0.1", DEMO, HONE_CACHE=name)
        layers = {"HONE_CACHE": ":memory:", "HONE_READ_ONLY_CACHES": name}
        assert "2 cache hits" in user.run("quickstart", HONE_MODE="strict", **layers)
