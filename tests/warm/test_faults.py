"""Candidates that crash or hang, and users who stop the command."""

import json
import os
import signal
import time
from pathlib import Path

import pytest


def live_processes(session):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, its_session = stat.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(its_session) == session and state != "Z":
            found.append(int(stat.parent.name))
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def compiled(hone):
    """Fills the driver's own cache, so that a short limit is long enough for a sound kernel."""
    hone.write_workload(100)
    hone.warm("work.json", "--cache", "other.db")
    return hone


def test_crashes_and_hangs_are_named_and_not_retried(compiled):
    hone = compiled
    hone.env["FAULTY_VARIANTS"] = "crash,hang,right"
    case = hone.warm("work.json", "--run-limit", "5", "--budget", "600")["cases"][0]
    assert (case["status"], case["variant"], case["rejected"]) == ("tuned", "right", 2)
    assert "crash crashed (Segmentation fault) while running" in hone.errors
    assert "hang hung (over 5 s) while running" in hone.errors
    shown = hone.run("tune-cache", "show", case["key"])
    assert "crashed" in shown
    assert "hung" in shown

    assert hone.warm("work.json", "--effort", "exhaustive")["trials"] == 0
    assert "will not be tried again" not in hone.errors

    forced = hone.warm("work.json", "--force", FAULTY_VARIANTS="crash,right")
    assert "crash crashed" in hone.errors
    assert forced["cases"][0]["status"] == "tuned"


def test_building_processes_end_with_a_worker_that_crashes(compiled):
    hone = compiled
    flags = hone.warm_command("work.json", "--build-threads", "3")
    command = hone.start(*flags, FAULTY_VARIANTS="right,crash")
    wait_until(lambda: len(live_processes(command.pid)) >= 5)
    case = json.loads(command.communicate(timeout=300)[0])["cases"][0]
    assert (case["variant"], case["rejected"]) == ("right", 1)
    wait_until(lambda: not live_processes(command.pid))


def test_a_build_over_its_limit_counts_as_hung(hone):
    hone.write_workload(100)
    result = hone.warm("work.json", "--build-limit", "1e-9", status=1, POCL_KERNEL_CACHE="0")
    assert "while building" in result["cases"][0]["error"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_leaves_no_worker_and_a_rerun_does_what_remains(compiled, stop):
    hone = compiled
    hone.env["FAULTY_VARIANTS"] = "right,hang"
    hone.write_workload(100, 1000)
    command = hone.start(*hone.warm_command("work.json", "--run-limit", "600"))
    wait_until(lambda: (hone.folder / "cache.db").exists() and hone.stored_ids())
    assert len(live_processes(command.pid)) >= 2

    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if stop == signal.SIGINT else os.kill)(command.pid, stop)
    command.communicate(timeout=60)
    assert command.returncode == -stop
    wait_until(lambda: not live_processes(command.pid))

    hone.run("tune-cache", "verify")
    rerun = hone.warm("work.json", FAULTY_VARIANTS="right")
    assert 4 <= rerun["trials"] < 8
    assert [case["rejected"] for case in rerun["cases"]] == [0, 0]
