"""tune-warm's results, flags and complaints."""

import json
import re

import pytest


def statuses(result):
    return {case["name"]: case["status"] for case in result["cases"]}


def test_a_key_is_tuned_once_and_again_only_when_forced(hone):
    hone.write_workload(1000, 1008, 0)
    first = hone.warm("work.json")
    assert statuses(first) == {"n1000": "tuned", "n1008": "cached", "n0": "cached"}
    assert (first["trials"], first["source_builds"]) == (4, 1)
    case = first["cases"][0]
    assert (case["variant"], list(case["knobs"])) == ("right", ["IDLE"])
    assert case["median_us"] > 0
    assert case["default_us"] > 0
    assert hone.stored_ids() == [case["key"]]

    second = hone.warm("work.json")
    assert (second["trials"], second["source_builds"]) == (0, 0)
    assert second["cases"][0] == case | {"status": "cached", "seconds": 0}
    assert hone.warm("work.json", "--force")["trials"] == 4


def test_the_table_has_a_row_for_each_chosen_case(hone):
    table = hone.run("tune-warm", "work.json", *hone.plugin, "--case", "n100")
    rows = [line.split() for line in table.splitlines() if line.startswith("n1")]
    assert [row[:3] for row in rows] == [["n100", "tuned", "right"]]
    assert "[1/1] n100" in hone.errors


def test_with_no_file_it_takes_the_built_in_set_and_a_dry_run_writes_nothing(hone):
    listed = hone.warm("--dry-run")
    assert {case["op"] for case in listed["cases"]} == {"sum", "softmax", "matmul"}
    assert not (hone.folder / "cache.db").exists()


def test_a_key_where_nothing_passes_fails_with_the_reason(hone):
    result = hone.warm("work.json", status=1, FAULTY_VARIANTS="nothing")
    assert set(statuses(result).values()) == {"failed"}
    assert "nothing: y[" in result["cases"][0]["error"]


def test_a_key_whose_results_cannot_be_saved_fails(hone):
    hone.warm("work.json", "--case", "n100")
    # Root ignores permissions, but SQLite never writes to a file whose write version is above 2.
    with (hone.folder / "cache.db").open("r+b") as cache:
        cache.seek(18)
        cache.write(b"\3")
    result = hone.warm("work.json", status=1)
    assert statuses(result) == {"n100": "cached", "n1000": "failed"}
    assert "not saved: cache cache.db" in result["cases"][1]["error"]


def test_workers_get_the_environment_as_it_was_before_a_library_cut_it(hone):
    result = hone.warm("work.json", FAULTY_VARIANTS="nothing,right", FAULTY_CUTS_ITS_LIST="1")
    assert [case["variant"] for case in result["cases"]] == ["right", "right"]


def test_one_variant_can_be_tuned_alone(hone):
    result = hone.warm("work.json", "--variant", "right", FAULTY_VARIANTS="crash,right")
    assert result["trials"] == 8
    assert "crash" not in hone.errors


def test_one_variant_is_tried_however_small_the_budget_and_whatever_has_won(hone):
    hone.write_workload(1000, op="sum")
    for variant in ("cpu", "plain"):
        assert hone.warm("work.json", "--variant", variant, "--budget", "0.001")["trials"] == 1


def test_the_steps_of_every_case_are_tuned_even_under_one_key(hone):
    hone.write_workload(100, 1000, op="faulty.outer")
    result = hone.warm("work.json", FAULTY_VARIANTS="crash,right")
    assert len({case["key"] for case in result["cases"]}) == 1
    assert "faulty.double crash crashed" in hone.errors
    assert "faulty.outer step" not in hone.errors
    assert len(hone.stored_ids()) == 3
    hone.run("tune-bench", "work.json", *hone.plugin, "--mode", "strict", "--iterations", "1")


def test_misses_are_tuned_the_most_frequent_first_and_then_cleared(hone):
    hone.write_workload(1000, name="often.json")
    for workload in ("work.json", "often.json"):
        hone.run("tune-bench", workload, *hone.plugin, "--mode", "cached", "--iterations", "1")
    keys = [case["key"] for case in hone.warm("work.json", "--dry-run")["cases"]]

    tuned = hone.warm("--misses")
    assert [case["key"] for case in tuned["cases"]] == keys[::-1]
    assert hone.warm("--misses")["cases"] == []
    hone.run("tune-bench", "work.json", *hone.plugin, "--mode", "strict", "--iterations", "1")


def test_misses_that_are_left_alone_are_accounted_for(hone):
    cached = ["--mode", "cached", "--iterations", "1"]
    hone.run("tune-bench", "work.json", *hone.plugin, *cached, POCL_DEVICES="basic")
    assert hone.warm("--misses", POCL_DEVICES="pthread")["cases"] == []
    assert re.search("misses of devices other than .*: 2$", hone.errors, re.MULTILINE)
    hone.run(*hone.warm_command("--misses", "--case", "n100"), status=2)
    assert "not misses" in hone.errors


def test_all_devices_are_tuned(hone):
    result = hone.warm("work.json", "--device", "all", POCL_DEVICES="basic pthread")
    assert len({case["device"] for case in result["cases"]}) >= 2
    assert hone.stored_ids() == sorted({case["key"] for case in result["cases"]})


def test_workers_and_commands_that_share_a_cache_tune_each_key_once(hone):
    hone.write_workload(10, 100, 1000, 10000)
    commands = [hone.start(*hone.warm_command("work.json", "--jobs", "2")) for _ in range(2)]
    results = [json.loads(command.communicate(timeout=300)[0]) for command in commands]
    assert sum(result["trials"] for result in results) == 4 * 4
    for name in statuses(results[0]):
        assert sorted(statuses(result)[name] for result in results) == ["cached", "tuned"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--effort", "huge"], "--effort"),
        (["--budget", "0"], "--budget"),
        (["--seed", "-1"], "--seed"),
        (["--jobs", "1000"], "--jobs"),
        (["--shard", "2/2"], "I from 0 to N - 1"),
        (["--shard", "auto"], "no launcher"),
        (["--variant", "unknown"], "--variant"),
        (["absent.json"], "absent.json"),
        (["--cache", "work.json"], "work.json"),
    ],
)
def test_bad_usage_is_named_and_nothing_is_written(hone, flags, complaint):
    before = {path: path.read_bytes() for path in hone.folder.iterdir()}
    assert hone.run(*hone.warm_command("work.json", *flags), status=2) == ""
    assert complaint in hone.errors
    assert {path: path.read_bytes() for path in hone.folder.iterdir()} == before
