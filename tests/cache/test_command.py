"""tune-cache as a user runs it."""

import json
import sqlite3

import pytest

HOSTILE = "x'); DROP TABLE trials;--\x1b[2J\u202e</script><img src=x onerror=alert(1)>"


def test_list_gives_each_winner_with_the_fixed_fields(shell, export):
    key = export.tuned()
    shell.load(export)
    (row,) = shell.json("list")
    assert row["id"] == key
    assert (row["op"], row["bucket"]) == ("sum", "type=f32 rows=8 length=64")
    assert (row["device"], row["variant"], row["knobs"]) == ("Acme 100", "split", {"GROUP": 64})
    assert (row["median_us"], row["default_us"], row["effort"]) == (10, 40, "normal")
    assert "4.00x" in shell.run("list").stdout


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        (["--op", "sum"], 2),
        (["--op", "m*"], 1),
        (["--op", "su"], 0),
        (["--device", "acme 9"], 1),
        (["--device", "gpu"], 3),
        (["--device", "cpu"], 0),
        (["--device", "%"], 0),
        (["--op", "max", "--device", "90"], 0),
    ],
)
def test_filters_apply_to_listing_counting_and_moving(shell, export, flags, count):
    export.tuned()
    export.tuned(op="max")
    export.tuned(device="Acme 90")
    shell.load(export)
    assert len(shell.json("list", *flags)) == count
    assert shell.json("stats", *flags)["trials"] == 2 * count
    shell.run("export", "part.json", *flags)
    assert shell.json("import", "part.json", cache="imported.db")["keys"] == count
    assert shell.json("merge", "cache.db", *flags, cache="merged.db")["keys"] == count
    shell.run("verify", cache="merged.db")


def test_show_ranks_the_trials_and_says_why_each_lost(shell, export):
    key = export.tuned()
    export.trial(key, "split", 9.9, "GROUP=32")
    export.trial(key, "split", 1, "GROUP=16", origin="background")
    export.trial(key, "split", 2, "GROUP=8", status="wrong", reason="y[3] is 0")
    export.trial(key, "split", 0, "GROUP=4", status="build_failed", reason="error: a\nerror: b")
    export.trial(key, "split", 900, "GROUP=2", status="dropped")
    export.trial(key, "split", 3, "GROUP=1", source="0" * 16, date_ms=1)
    shell.load(export)

    assert [trial["reason"] for trial in shell.json("show", key[:4].upper())["trials"]] == [
        "",
        "a tie",
        "slower",
        "timed in the background",
        "too slow to check",
        "wrong result: y[3] is 0",
        "did not build: error: a\nerror: b",
        "its kernel has changed since",
    ]
    assert "did not build: error: a...\n" in shell.run("show", key).stdout


def test_show_needs_an_id_of_one_key(shell, export):
    keys = [export.tuned(rows=rows) for rows in range(1, 18)]
    shell.load(export)
    shared = max("0123456789abcdef", key=[key[0] for key in keys].count)
    assert "several match" in shell.run("show", shared, status=2).stderr
    assert "no key" in shell.run("show", "xyz", status=2).stderr


def test_stats_and_devices_add_up(shell, export):
    export.tuned(median_us=10)
    key = export.tuned(median_us=2.5, rows=16)
    export.trial(key, "old", 0, driver="1.0", status="hung", date_ms=1)
    shell.load(export)
    stats = shell.json("stats")
    assert (stats["keys"], stats["winners"], stats["trials"], stats["failed_trials"]) == (
        2,
        2,
        5,
        1,
    )
    assert stats["mean_gain"] == pytest.approx(8)

    devices = shell.json("devices")
    stored = {(row["driver"], row["trials"]) for row in devices if row["name"] == "Acme 100"}
    assert stored == {("2.0", 4), ("1.0", 1)}
    assert [0] in [row["indices"] for row in devices]


def test_misses_print_as_a_workload_with_the_most_frequent_first(shell, export):
    for rows, count in [(1, 5), (2, 70)]:
        problem = json.dumps({"op": "sum", "tensors": {"x": [rows, 64]}})
        key = export.key(rows=rows)
        export.add("misses", key=key, site="0" * 16, problem=problem, count=count, date_ms=1)
    shell.load(export)
    workload = shell.json("misses")
    assert workload["version"] == 1
    assert [case["tensors"]["x"] for case in workload["cases"]] == [[2, 64], [1, 64]]
    assert len({case["name"] for case in workload["cases"]}) == 2
    assert shell.run("misses").stdout.splitlines()[2].split()[0] == "70"


def test_diff_tells_each_kind_of_change_with_the_worst_first(shell, new_export):
    before, after = new_export(), new_export()
    for rows in range(1, 7):
        before.tuned(rows=rows)
    after.tuned(rows=1, median_us=10.2)
    after.tuned(rows=2, median_us=11)
    after.tuned(rows=3, median_us=20)
    after.tuned(rows=4, knobs="GROUP=32")
    after.tuned(rows=5, median_us=5)
    after.tuned(rows=7)
    shell.load(before)
    shell.load(after, "after.db")

    changes = [(row["change"], row["relative_time"]) for row in shell.json("diff", "after.db")]
    assert changes == [
        ("slower", 2),
        ("slower", 1.1),
        ("changed", 1),
        ("faster", 0.5),
        ("removed", None),
        ("added", None),
    ]
    assert "1 slower, 1 changed" in shell.run("diff", "after.db", "--threshold", "50").stdout
    assert shell.json("diff", "cache.db") == []


def stored_runs(shell, field):
    stored = json.loads(shell.run("export", "-", "--binaries").stdout)
    trials = {(trial["key"], trial[field]) for trial in stored["trials"]}
    return trials, {binary[field] for binary in stored["binaries"]}


def test_a_bare_prune_keeps_an_old_driver_until_the_key_is_tuned_again(shell, export):
    retuned, untouched, interrupted = (export.key(rows=rows) for rows in (1, 2, 3))
    for key in (retuned, untouched, interrupted):
        export.trial(key, "split", 5, won=True, driver="1.0", date_ms=2)
    export.trial(retuned, "split", 5, won=True, driver="0.9", date_ms=1)
    export.trial(retuned, "split", 5, won=True, date_ms=3)
    export.trial(interrupted, "split", 5, date_ms=3)
    export.binary("split", driver="0.9")
    export.binary("split", driver="1.0")
    shell.load(export)

    assert shell.json("prune", "--id", untouched)["trials"] == 0
    assert shell.json("prune")["trials"] == 2
    kept = {(retuned, "2.0"), (untouched, "1.0"), (interrupted, "1.0"), (interrupted, "2.0")}
    assert stored_runs(shell, "driver") == (kept, {"1.0"})
    assert shell.json("prune", "--drivers")["keys"] == 1


@pytest.mark.parametrize("op", ["sum", "myapp.gelu"])
def test_a_bare_prune_keeps_an_old_kernel_until_the_key_is_tuned_again(shell, export, op):
    oldest, old, new = "a" * 16, "b" * 16, "c" * 16
    retuned, untouched, interrupted = (export.key(op, rows) for rows in (1, 2, 3))
    for key in (retuned, untouched, interrupted):
        export.trial(key, "plain", 5, won=True, source=old, date_ms=2)
    export.trial(retuned, "plain", 5, won=True, source=oldest, date_ms=1)
    export.trial(retuned, "plain", 5, won=True, source=new, date_ms=3)
    export.trial(interrupted, "plain", 5, source=new, date_ms=3)
    export.binary("plain", source=oldest)
    export.binary("plain", source=old)
    shell.load(export)

    assert shell.json("prune")["trials"] == 2
    kept = {(retuned, new), (untouched, old), (interrupted, old), (interrupted, new)}
    assert stored_runs(shell, "source") == (kept, {old})
    assert shell.json("prune", "--superseded")["trials"] == 0
    shell.run("verify")


def test_t4_holds_one_keys_trials_in_milliseconds(shell, export):
    key = export.tuned()
    export.trial(key, "split", 0, "GROUP=4", status="build_failed")
    export.tuned(rows=16)
    shell.load(export)
    assert "--id" in shell.run("export", "t4.json", "--format", "t4", status=2).stderr
    assert "t4.json" not in shell.files()

    results = json.loads(shell.run("export", "-", "--format", "t4", "--id", key).stdout)["results"]
    assert [(row["invalidity"], row["correctness"]) for row in results] == [
        ("correct", 1),
        ("correct", 1),
        ("compile", 0),
    ]
    assert results[0]["configuration"] == {"variant": "split", "GROUP": 64}
    assert results[0]["measurements"] == [{"name": "time", "value": 0.01, "unit": "ms"}]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_an_export_saved_by_an_editor_imports_like_a_clean_one(shell, export, encoding):
    export.tuned(device="Caf\u00e9 100")
    shell.load(export)
    clean = shell.run("export", "-").stdout
    name = "r\u00e9sultats du jour.json"
    (shell.folder / name).write_bytes(clean.replace("\n", "\r\n").encode(encoding))
    shell.run("import", name, cache="copy.db")
    assert shell.run("export", "-", cache="copy.db").stdout == clean


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import", "cut.json"], "cut.json: line "),
        (["import", "huge.json"], "over the limit"),
        (["import", "cache.db"], "tune-cache merge"),
        (["merge", "cache.db", "cut.json"], "cut.json: it is not a Hone cache"),
        (["merge", "cache.db", "missing.db"], "missing.db: there is no such file"),
        (["list"], "new.db: there is no such file"),
        (["prune"], "new.db: there is no such file"),
        (["verify"], "new.db: there is no such file"),
        (["lits"], "no command 'lits'"),
        (["list", "cache.db"], "--cache"),
        (["merge"], "needs its CACHE"),
        (["merge", "cache.db", "--dry-run"], "does not take --dry-run"),
        (["prune", "--dry"], "write --dry-run in full"),
        (["list", "--dev=cpu"], "write --device in full"),
        (["list", "--dev", "cpu"], "write --device in full"),
        (["merge", ""], "empty"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(shell, export, arguments, message):
    export.tuned()
    shell.load(export)
    (shell.folder / "cut.json").write_text(export.text()[:-30])
    with (shell.folder / "huge.json").open("wb") as huge:
        huge.truncate(2**30 + 1)
    before = set(shell.folder.iterdir())
    assert message in shell.run(*arguments, cache="new.db", status=2).stderr
    assert set(shell.folder.iterdir()) == before


READERS = [
    ["list"],
    ["stats"],
    ["misses"],
    ["devices"],
    ["export", "-"],
    ["report", "-"],
    ["prune", "--dry-run"],
]


@pytest.mark.parametrize("arguments", [*READERS, ["verify"], ["diff", "cache.db"]])
def test_reading_changes_no_cache(shell, export, arguments):
    export.tuned()
    shell.load(export)
    before = shell.files()["cache.db"]
    shell.run(*arguments)
    assert shell.files()["cache.db"] == before


@pytest.mark.parametrize("arguments", READERS)
def test_a_default_cache_that_is_missing_reads_as_empty_and_is_not_created(shell, arguments):
    assert "nothing has been tuned" in shell.run(*arguments, cache=None).stderr
    assert "hone" not in shell.files()


@pytest.mark.parametrize("command", ["export", "report"])
def test_output_never_replaces_a_cache(shell, export, command):
    export.tuned()
    shell.load(export)
    before = shell.files()
    shell.run(command, "cache.db", status=2)
    assert shell.files() == before


def test_verify_exits_1_on_an_altered_value_and_on_a_truncated_file(shell, export):
    key = export.tuned()
    shell.load(export)
    assert shell.json("verify") == {"sound": True, "faults": []}

    path = shell.folder / "cache.db"
    with sqlite3.connect(path) as database:
        database.execute("UPDATE trials SET median_us = 11 WHERE variant = 'split'")
    database.close()
    (fault,) = shell.json("verify", status=1)["faults"]
    assert key in fault
    assert shell.json("prune", "--damaged")["trials"] == 1
    shell.run("verify")

    path.write_bytes(path.read_bytes()[:9000])
    assert "damaged" in shell.run("verify", status=1).stdout


def test_names_stay_text(shell, export):
    key = export.tuned(op=HOSTILE, variant=HOSTILE, device=HOSTILE)
    export.trial(key, "other", 0, status="wrong", reason=HOSTILE)
    shell.load(export)
    for arguments in [["list"], ["show", key], ["devices"], ["list", "--device", HOSTILE]]:
        printed = shell.run(*arguments).stdout
        assert "DROP TABLE" in printed
        assert "\x1b" not in printed
        assert "\u202e" not in printed
    assert shell.json("list")[0]["variant"] == HOSTILE

    page = shell.run("report", "-").stdout
    assert "<img" not in page
    data = page.split('type="application/json">')[1].split("</script>")[0]
    assert json.loads(data)[0]["variant"] == HOSTILE


def test_the_report_needs_no_other_file_and_writes_no_markup_from_data(shell, export):
    export.tuned()
    shell.load(export)
    page = shell.run("report", "-").stdout
    assert "function drawRoofline" in page
    for reference in ["#include", "#line", "src=", "href=", "url(", "fetch(", "innerHTML"]:
        assert reference not in page
