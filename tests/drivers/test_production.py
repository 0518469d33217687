"""From an application's misses to a shipped cache, and round again."""

import json
import os
import select
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ["HONE_BUILD_DIR"])
FULL = os.environ.get("HONE_TEST_FULL") == "1"


def misses(machine):
    return machine.json("tune-cache", "misses")["cases"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_misses_are_saved_without_hone_destroy(machine):
    app = machine.app("cached")
    assert app.ask("sum 64 1000") == "miss"
    app.end("exit\n")
    assert len(misses(machine)) == 1


def test_only_hone_save_waits_for_a_driver_that_compiles_binaries_anew(machine):
    machine.sum("cached")
    assert machine.sql("SELECT count(*) FROM binaries") == [(0,)]
    machine.run("driven-app", given="sum 64 1000\nsave\n", HONE_MODE="cached")
    assert machine.sql("SELECT count(*) FROM binaries") == [(1,)]


@pytest.mark.skipif(not FULL, reason="it waits for the lock to time out: only in --full")
def test_a_file_system_without_locks_is_named(machine):
    workload = machine.workload({"op": "sum", "tensors": {"x": [100]}})
    process = machine.start("tune-warm", workload, "--shard=0/2", POSE_NO_LOCKS="1")
    _, errors = process.communicate(timeout=120)
    assert process.returncode != 0
    assert "file system" in errors


def test_a_forked_child_can_destroy_the_runtime(machine):
    app = machine.app("cached")
    assert [app.ask(line) for line in ("sum 64 1000", "fork", "sum 64 1000")] == [
        "miss",
        "done",
        "miss",
    ]
    app.end()
    assert machine.sql("SELECT count FROM misses") == [(2,)]


def test_returning_from_main_during_a_background_search_bans_nothing(machine):
    for _ in range(3):
        app = machine.app("background")
        app.ask("sum 2048 4096")
        wait_until(lambda: machine.sql("SELECT 1 FROM marks UNION SELECT 1 FROM searches"))
        app.end("exit\n")
        assert machine.sql("SELECT * FROM marks") == []
    assert machine.sql("SELECT * FROM trials WHERE status = 'crashed'") == []


def test_a_pause_does_not_wait_for_a_build_and_misses_are_saved_meanwhile(machine):
    # On a busy machine, a short search would find no time for a build.
    app = machine.app("background", POSE_SLOW_BUILD="go-on", APP_BUDGET="100")
    assert app.ask("sum 64 1000") == "miss"
    assert select.select([app.process.stderr], [], [], 120)[0]
    assert app.process.stderr.readline() == "building\n"
    assert app.ask("pause") == "done"
    trials = machine.sql("SELECT count(*) FROM trials")
    assert machine.sql("SELECT count(*) FROM marks") == [(1,)]
    (machine.folder / "go-on").touch()
    wait_until(lambda: misses(machine))
    assert machine.sql("SELECT count(*) FROM trials") == trials
    app.end()


@pytest.mark.parametrize("request_", ["save", "reload"])
def test_a_running_application_sees_new_results_when_it_asks(machine, request_):
    app = machine.app("cached")
    assert app.ask("sum 64 1000") == "miss"
    machine.warm_sum()
    assert [app.ask(line) for line in ("sum 64 1000", request_, "sum 64 1000")] == [
        "miss",
        "done",
        "hit",
    ]
    app.end()
    assert misses(machine) == []


def test_a_replaced_read_only_cache_is_seen(machine):
    machine.warm_sum("--budget=0.1", "--cache=shipped.db")
    machine.warm_sum("--budget=0.1", "--cache=next.db", shape=(64, 8))
    app = machine.app("cached", HONE_READ_ONLY_CACHES="shipped.db")
    assert app.ask("sum 64 8") == "miss"
    shutil.move(machine.folder / "next.db", machine.folder / "shipped.db")
    assert [app.ask(line) for line in ("save", "sum 64 8")] == ["done", "hit"]
    app.end()
    assert misses(machine) == []


def test_tuning_the_misses_says_what_the_application_gained(machine):
    machine.run("driven-app", given="sum 64 1000\n" * 7, HONE_MODE="cached")
    assert "sum_f32_64x1000" in machine.run("tune-warm", "--misses", "--budget=0.5")
    assert misses(machine) == []
    stats = machine.json("tune-cache", "stats")
    [entry] = machine.json("tune-cache", "list")
    assert stats["calls"] == entry["calls"] == 7
    assert (
        stats["calls_default_us"]
        >= stats["calls_tuned_us"]
        == pytest.approx(7 * entry["median_us"])
    )
    assert entry["default_us"] >= entry["median_us"]
    listed = machine.run("tune-cache", "list").splitlines()
    assert "f32 64x1000" in listed[-1]
    assert max(map(len, listed)) <= 100


def test_a_search_that_was_cut_short_serves_and_is_resumed(machine):
    assert machine.warm_sum("--budget=0.01")["cut_short"]
    assert "cut short" in machine.run("tune-cache", "list")
    assert machine.sum("strict") == machine.sum("tune") == "hit"
    assert machine.warm_sum("--budget=0.01")["status"] == "cached"
    resumed = machine.warm_sum("--effort=quick")
    assert (resumed["status"], resumed["cut_short"]) == ("tuned", False)
    assert machine.warm_sum("--effort=quick")["status"] == "cached"
    assert not machine.json("tune-cache", "list")[0]["cut_short"]


def add_misses(machine, problems):
    machine.sum("cached")
    machine.run("tune-cache", "export", "all.json")
    export = json.loads((machine.folder / "all.json").read_text())
    for number, problem in enumerate(problems, 1):
        key = f"{number:016x}"
        export["keys"].append(export["keys"][0] | {"id": key, "op": problem["op"]})
        export["misses"].append(export["misses"][0] | {"key": key, "problem": json.dumps(problem)})
    machine.run("tune-cache", "import", "-", given=json.dumps(export))


def test_another_applications_miss_is_skipped(machine):
    add_misses(machine, [{"op": "other.op", "tensors": {"x": [8]}}, {"op": "sum", "tensors": {}}])
    assert [
        case["status"] for case in machine.json("tune-warm", "--misses", "--budget=0.1")["cases"]
    ] == ["tuned"]
    assert "other.op" in machine.errors


@pytest.mark.parametrize("count", [0, 27000])
def test_any_number_of_misses_pipes_into_tune_warm(machine, count):
    if count:
        add_misses(
            machine, [{"op": "sum", "tensors": {"x": [rows, 3]}} for rows in range(1, count)]
        )
        assert len(machine.json("tune-warm", "--misses", "--dry-run")["cases"]) == count
    else:
        machine.warm_sum()
    workload = machine.run("tune-cache", "misses", "--json")
    assert len(machine.json("tune-warm", "-", "--dry-run", given=workload)["cases"]) == count


def test_trials_use_a_workloads_own_data(machine):
    """Only an input of 1,000 shows that this variant is wrong."""
    plugin = ["--plugin", BUILD / "tests/tuner/libfaulty.so"]
    workload = machine.workload(
        {"op": "faulty.double", "tensors": {"x": {"shape": [64], "file": "x.npy"}}}
    )
    for value, status in ((1000, 1), (1, 0)):
        np.save(machine.folder / "x.npy", np.full(64, value, np.float32))
        machine.run(
            "tune-warm",
            workload,
            *plugin,
            f"--cache={value}.db",
            status=status,
            FAULTY_VARIANTS="clips",
        )


def test_a_slurm_batch_script_without_srun_tunes_everything(machine):
    cases = [{"op": "sum", "tensors": {"x": [1 << power]}} for power in range(4, 12)]
    job = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "4"}
    command = ["tune-warm", machine.workload(*cases), "--shard=auto", "--dry-run"]
    assert len(machine.json(*command, **job)["cases"]) == 8
    assert (
        len(machine.json(*command, **job, SLURM_STEP_ID="0", SLURM_STEP_NUM_TASKS="2")["cases"])
        == 4
    )


MEMORY_CASES = {
    "one_line": ({"op": "softmax", "dtype": "f16", "tensors": {"x": [1, 1 << 25]}}, 1 << 27),
    "in_place": ({"op": "softmax", "tensors": {"x": [8000, 4000], "y": {"alias": "x"}}}, 128e6),
    "top_k": (
        {"op": "top_k", "dtype": "f16", "tensors": {"x": [1, 1 << 26]}, "attrs": {"k": 8}},
        1 << 27,
    ),
    "add": ({"op": "add", "tensors": {"a": [10000, 8000], "b": [10000, 8000]}}, 960e6),
    "sum": ({"op": "sum", "tensors": {"x": [500, 8000, 50]}, "attrs": {"axis": 1}}, 800e6),
    "group_norm": (
        {"op": "group_norm", "tensors": {"x": [2, 32, 1000, 1000]}, "attrs": {"groups": 1}},
        512e6,
    ),
}


def peak_bytes(machine, case):
    process = machine.start("tune-warm", machine.workload(case), "--effort=quick", "--budget=2")
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024


@pytest.mark.parametrize("name", list(MEMORY_CASES) if FULL else ["one_line"])
def test_tuning_takes_under_four_times_the_operands(machine, name):
    case, operand_bytes = MEMORY_CASES[name]
    constant = peak_bytes(machine, {"op": "softmax", "tensors": {"x": [8, 8]}})
    multiple = (peak_bytes(machine, case) - constant) / operand_bytes
    print(f"{name}: {multiple:.2f} times the operands")
    assert multiple < 4
