import csv
import json

import numpy as np
import pytest
from conftest import BUILD, SOURCE
from hone_side import Bench

PLUGIN = f"--plugin={BUILD}/tests/bench/faulty-plugin.so"
SUM = {"name": "rows", "op": "sum", "tensors": {"x": [6, 40]}, "attrs": {"axis": 1}}


def copy(name, fault="none", **fields):
    return {
        "name": name,
        "op": "test.copy",
        "tensors": {"x": [64]},
        "attrs": {"fault": fault},
    } | fields


def test_every_format_tells_the_same_story(folder):
    swept = {"sweep": {"N": [64]}, "tensors": {"x": ["N"]}, "tags": ["backward"]}
    folder.write(copy("=1,\x1b[2J"), copy("swept", **swept))
    outputs = ["--output-json=r.json", "--output-csv=r.csv", "--output-json-for-dashboard=d.json"]
    table = folder.bench(PLUGIN, "--iterations=7", "--benchmark-name=mine", *outputs).stdout
    assert "=1,\\x1b[2J" in table and "\x1b" not in table

    results = folder.read("r.json")
    assert results["device"] and results["trials"] == 0 and results["source_builds"] == 1
    case = results["cases"][1]
    assert (case["name"], case["op"], case["dtype"]) == ("swept_N64", "test.copy", "f32")
    assert (case["variant"], case["knobs"], case["origin"]) == ("plain", {"GROUP": 1}, "default")
    assert 0 < case["min_us"] <= case["median_us"] <= case["p90_us"]
    assert case["gb_per_s"] == pytest.approx(2 * 64 * 4 / case["median_us"] / 1e3)
    assert case["tflop_per_s"] == pytest.approx(64 / case["median_us"] / 1e6)
    assert (case["iterations"], case["scratch_bytes"], case["ceiling_share"]) == (7, 0, None)

    rows = list(csv.DictReader((folder.path / "r.csv").read_text().splitlines()))
    assert rows[0]["name"] == "'=1,\x1b[2J"
    assert float(rows[1]["median_us"]) == pytest.approx(case["median_us"])

    first, _, latency, memory = folder.read("d.json")
    assert first["benchmark"]["mode"] == "inference"
    assert latency["benchmark"].pop("extra_info")["input_config"] == "N: 64"
    assert latency["benchmark"] == {"name": "mine", "mode": "training", "dtype": "float32"}
    assert latency["model"] == {"name": "swept_N64", "type": "micro-benchmark", "origins": ["hone"]}
    assert latency["metric"]["benchmark_values"] == [case["median_us"]]
    peak = {"name": "peak memory", "unit": "KB", "benchmark_values": [0.5], "target_value": None}
    assert memory["metric"] == peak


def test_sustained_times_are_marked_and_compared_only_with_their_like(folder):
    folder.write(copy("stream"))
    folder.bench(PLUGIN, "--sustained", "--iterations=3", "--output-json=r.json")
    results = folder.read("r.json")
    [case] = results["cases"]
    assert results["sustained"] and case["iterations"] == 3
    assert 0 < case["host_us"] <= case["median_us"]
    assert "only one of the two" in folder.bench(PLUGIN, "--compare=r.json", status=2).stderr


def test_a_sustained_stream_rotates_its_operands(folder):
    folder.write(copy("stream", "tells"))
    lines = folder.bench(PLUGIN, "--sustained", "--iterations=1").stdout.splitlines()
    latest = [line.split()[1:] for line in lines if line.startswith("buffers")][-4:]
    assert len({address for pair in latest for address in pair}) == 8


def test_a_decimal_comma_locale_changes_nothing(folder, monkeypatch):
    folder.run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE")
    monkeypatch.setenv("LOCPATH", str(folder.path))
    monkeypatch.setenv("LC_ALL", "de_DE")
    assert folder.run("locale", "decimal_point").stdout == ",\n"
    tensors = {"a": [2, 2], "b": [2, 2]}
    folder.write({"name": "mm", "op": "matmul", "tensors": tensors, "attrs": {"alpha": 0.5}})
    assert json.loads(folder.bench("--list", "--output-json=-").stdout)["cases"][0]["attrs"] == {
        "alpha": 0.5
    }
    [row] = csv.DictReader(folder.bench("--variant=plain", "--output-csv=-").stdout.splitlines())
    assert None not in row and float(row["gb_per_s"]) > 0


def test_a_second_process_neither_tunes_nor_builds(folder):
    folder.write(copy("a"))
    flags = [PLUGIN, "--cache=c.db", "--output-json=-"]
    assert "test.copy" in folder.bench(*flags, "--mode=strict", status=1).stderr
    cold = json.loads(folder.bench(*flags, "--mode=tune").stdout)
    warm = json.loads(folder.bench(*flags, "--mode=strict").stdout)
    assert cold["trials"] > 0 and cold["cases"][0]["origin"] == "tuned"
    assert (warm["trials"], warm["source_builds"], warm["cases"][0]["origin"]) == (0, 0, "exact")

    choices = ["--tuned", "--untuned", "--variant=plain", "--knobs=GROUP=2", "--knobs=GROUP=1"]
    cases = json.loads(folder.bench(*flags, *choices).stdout)["cases"]
    assert [case["origin"] for case in cases] == ["exact", "default", "forced", "forced"]
    assert [case["knobs"]["GROUP"] for case in cases[1:]] == [1, 2, 1]


def test_a_wrong_result_is_never_timed_and_the_run_goes_on(folder):
    folder.write(copy("bad", "wrong"), copy("good"))
    assert "wrong result: y[" in folder.bench(PLUGIN, "--output-json=r.json", status=1).stderr
    results = folder.read("r.json")
    assert [case["name"] for case in results["cases"]] == ["good"]
    assert [failure["name"] for failure in results["failures"]] == ["bad"]


def test_a_crash_loses_no_other_case(folder):
    folder.write(copy("before"), copy("fatal", "dies"), copy("after"))
    bench = Bench(BUILD / "bench/tune-bench", [str(folder.path / "w.json")], [PLUGIN])
    first, second = bench.measure(["before", "fatal", "after"], ["--mode=cached"])
    assert [case["name"] for case in first["cases"] + second["cases"]] == ["before", "after"]
    assert [failure["name"] for failure in first["failures"] + second["failures"]] == ["fatal"]


def test_data_from_a_file_comes_back_in_logical_order(folder):
    x = np.arange(240.0).reshape(6, 40) % 7
    np.save(folder.path / "x.npy", np.asfortranarray(x))
    view = {"shape": [6, 40], "strides": [1, 7], "offset": 3, "file": "x.npy"}
    folder.write(SUM | {"name": "../up", "dtype": "bf16", "tensors": {"x": view}})
    folder.bench("--save=out")
    saved = np.load(folder.path / "out/%2E.%2Fup/x.npy")
    assert saved.dtype == np.float32 and saved.flags.c_contiguous and (saved == x).all()
    assert (np.load(folder.path / "out/%2E.%2Fup/y.npy") == x.sum(1, keepdims=True)).all()


def test_an_overwritten_input_is_saved_as_it_was_and_slices_match(folder):
    tensors = {"a": [9, 5], "b": [5, 8], "c": [9, 8], "y": {"alias": "c"}}
    folder.write({"name": "mm", "op": "matmul", "tensors": tensors})
    rows = [[2, 3, 3], [0, 8, 1]]
    (folder.path / "s.json").write_text(json.dumps({"mm": {"c": rows, "y": rows}}))
    folder.bench("--variant=plain", "--save=out", "--save-slices=s.json")
    a, b, c, y = (np.load(folder.path / f"out/mm/{name}.npy") for name in "abcy")
    assert np.abs(c).max() > 0.1
    np.testing.assert_allclose(y, a[2::3] @ b + c, atol=1e-5)

    (folder.path / "s.json").write_text(json.dumps({"mm": {"c": [[3, 3, 3], [0, 8, 1]]}}))
    done = folder.bench("--save=out", "--save-slices=s.json", status=2)
    assert "s.json: mm: c: axis 0: [3,3,3] is not within the axis" in done.stderr


@pytest.mark.parametrize(
    ("times", "status", "verdict"),
    [((1e-6, 1e-6, 1e-6), 1, "SLOWER"), ((1e-6, 1e-6, 1e9), 0, "same"), ((1e9,) * 3, 0, "faster")],
)
def test_only_a_slowdown_beyond_the_noise_fails_a_comparison(folder, times, status, verdict):
    folder.write(copy("a"))
    folder.bench(PLUGIN, "--output-json=r.json")
    earlier = folder.read("r.json")
    earlier["cases"][0].update(zip(["min_us", "median_us", "p90_us"], times, strict=True))
    (folder.path / "r.json").write_text(json.dumps(earlier))
    assert folder.bench(PLUGIN, "--compare=r.json", status=status).stdout.split()[-1] == verdict

    (folder.path / "r.json").write_text(json.dumps(earlier | {"device": "an abacus"}))
    assert "an abacus" in folder.bench(PLUGIN, "--compare=r.json", status=2).stderr


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--colour", "unknown or ambiguous flag '--colour'"),
        ("--mode=fast", "one of tune, background, cached, strict"),
        ("--iterations=0", "at least 1"),
        ("--iterations=2.5", "a whole number"),
        ("--budget=2,5", "such as 2.5"),
        ("--case", "--case needs a value"),
        ("--list=yes", "takes no value"),
        ("--case=other*", "no case matches"),
        ("--variant=fast", "sum has "),
        ("--knobs=A=1", "exactly one --variant"),
        ("--output-csv=absent/r.csv", "cannot write absent/r.csv"),
        ("--device=an abacus", "an abacus"),
        ("--plugin=absent.so", "absent.so"),
        ("absent.json", "absent.json: cannot open it"),
    ],
)
def test_bad_usage_is_explained_and_nothing_is_written(folder, flag, complaint):
    folder.write(SUM)
    done = folder.bench("--save=out", "--output-json=r.json", "--cache=c.db", flag, status=2)
    assert complaint in done.stderr and not done.stdout
    assert [path.name for path in folder.path.iterdir()] == ["w.json"]


def test_the_shipped_workloads_are_valid(folder):
    folder.write()
    for pattern, count in [("*.json", 257), ("pytorch/*.json", 720), ("models/*.json", 76)]:
        files = (SOURCE / "bench/workloads").glob(pattern)
        assert len(folder.bench("--list", *files).stdout.splitlines()) == 1 + count


def test_a_share_is_of_the_nearer_ceiling(folder):
    folder.write(copy("a"))
    results = json.loads(folder.bench(PLUGIN, "--ceiling", "--output-json=-").stdout)
    case, ceiling = results["cases"][0], results["ceiling"]
    assert min(ceiling.values()) > 0
    of_copy = case["gb_per_s"] / ceiling["copy_gb_per_s"]
    of_arithmetic = case["tflop_per_s"] / ceiling["f32_tflop_per_s"]
    assert case["ceiling_share"] == pytest.approx(max(of_copy, of_arithmetic))
