import os
import subprocess
import sys
from importlib.util import find_spec
from math import prod

import numpy as np
import pytest
import report
from cases import parse_case
from clblast_tune import trials
from conftest import BUILD, SOURCE
from hone_side import Bench, Deadline
from slices import MOST_ELEMENTS, choose_slices
from turns import device_turn

slow = pytest.mark.skipif(os.environ.get("HONE_TEST_FULL") != "1", reason="builds for long")
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is an optional peer")


def listed(folder, *files):
    folder.bench("--list", "--output-json=list.json", *files)
    return {case["name"]: parse_case(case) for case in folder.read("list.json")["cases"]}


def test_slices_are_small_and_reach_the_last_element(folder):
    folder.write()
    cases = listed(folder, *(SOURCE / "bench/workloads").glob("*.json"))
    for case in cases.values():
        for name, axes in choose_slices(case).items():
            shape = (case.inputs | case.outputs)[name].shape
            assert tuple(start + (count - 1) * step + 1 for start, count, step in axes) == shape
            if not case.op.endswith(("attention", "conv")):  # these need whole heads or images
                assert prod(count for _, count, _ in axes) <= MOST_ELEMENTS
    grouped = choose_slices(cases["attention_decode"])
    assert (grouped["q"][1][0], grouped["k"][1][0]) == (31, 7)


def timed(name, passed=True, **times):
    timings = {column: {"median_us": time} for column, time in times.items()}
    labels = {"name": name, "op": "sum", "dtype": "f32", "workload": "w", "dense_twin": None}
    return labels | {"timings": timings, "check": {"passed": passed}}


def test_a_mean_leaves_out_wrong_and_missing_results_and_says_so():
    cases = [timed("a", hone=1, eager=8), timed("b", hone=4, eager=2), timed("c", eager=9)]
    cases.append(timed("wrong", passed=False, hone=1, eager=1000))
    mean = report.geometric_means({"cases": cases})["w"]["eager"]
    assert mean == {"ratio": pytest.approx(2), "worst": 0.5, "cases": 2, "of": 4}


def test_only_the_clblast_tuners_right_results_count():
    output = (
        "* Parameters explored: MWG NWG \n"
        "| 1 | 2 | 16 32 | 8 8 | 64 64 | OK 1 ms | 8 ms | 4.1 | \x1b[32mresults match\x1b[0m |\n"
        "| 2 | 2 | 32 32 | 8 8 | 64 64 | OK 1 ms | 1 ms | - | L2 error 1e3 |\n"
    )
    assert list(trials(output)) == [(4.1, "MWG=16 NWG=32")]


def test_a_turn_keeps_other_processes_out(tmp_path, monkeypatch):
    monkeypatch.setenv("HONE_TIMING_LOCK", str(tmp_path / "lock"))
    attempt = "import fcntl, sys; fcntl.flock(open(sys.argv[1]), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    command = [sys.executable, "-c", attempt, tmp_path / "lock"]
    with device_turn():
        assert subprocess.run(command, capture_output=True).returncode == 1
    assert subprocess.run(command).returncode == 0


def test_the_script_reports_hone_beside_its_default(folder):
    folder.write({"name": "rows", "op": "sum", "tensors": {"x": [6, 40]}, "attrs": {"axis": 1}})
    assert "hone_untuned" in folder.compare("--peers=untuned").stdout
    document = folder.read("peers.json")
    times = {name: timing["median_us"] for name, timing in document["cases"][0]["timings"].items()}
    ratio = document["geometric_means"]["w"]["hone_untuned"]["ratio"]
    assert ratio == pytest.approx(times["hone_untuned"] / times["hone"])
    assert "no case matches" in folder.compare("--case=other", status=2).stderr


@pytest.mark.parametrize("library", ["openblas", pytest.param("clblast", marks=slow)])
def test_a_blas_peer_gives_right_results_for_every_layout(folder, library):
    if not (BUILD / f"bench/peers/peer-{library}.so").exists():
        pytest.skip("OpenBLAS is an optional peer")
    a, b = {"shape": [3, 5, 7], "order": [0, 2, 1]}, {"shape": [7, 4], "order": [1, 0]}
    layouts = [
        {"a": a, "b": b, "c": [3, 5, 4]},
        {"a": [1, 7], "b": b},
        {"a": [5, 7], "b": [7, 1], "c": [5, 1], "y": {"alias": "c"}},
    ]
    folder.write(*({"name": str(i), "op": "matmul", "tensors": t} for i, t in enumerate(layouts)))
    plugin = f"--plugin={BUILD}/bench/peers/peer-{library}.so"
    table = folder.bench(plugin, f"--variant=peer.{library}", "--device=cpu").stdout
    assert table.count(f"peer.{library}") == len(layouts)


def test_a_time_limit_ends_the_run_and_says_what_is_missing(folder):
    folder.write({"name": "rows", "op": "sum", "tensors": {"x": [6, 40]}})
    bench = Bench(BUILD / "bench/tune-bench", [str(folder.path / "w.json")], [], Deadline(0))
    [document] = bench.measure(["rows", "other"], [])
    assert [failure["error"] for failure in document["failures"]] == ["out of time"] * 2


@needs_torch
def test_the_check_notices_one_wrong_element(folder):
    import torch_check

    folder.write({"name": "rows", "op": "sum", "tensors": {"x": [6, 40]}, "attrs": {"axis": 1}})
    case, saved = listed(folder)["rows"], folder.path / "out/rows"
    folder.bench("--save=out")
    assert torch_check.check(case, saved)["passed"]
    y = np.load(saved / "y.npy")
    for change in (0.01, np.nan, np.inf):
        np.save(saved / "y.npy", y + np.where(np.eye(6, 1), change, 0))
        assert not torch_check.check(case, saved)["passed"]


@needs_torch
@slow
def test_every_operator_agrees_with_pytorch(folder):
    (folder.path / "w.json").write_bytes((SOURCE / "tests/bench/every_operator.json").read_bytes())
    folder.compare()
    for case in folder.read("peers.json")["cases"]:
        assert case["check"]["passed"] and case["check"]["elements"] > 0
        assert any(
            "median_us" in case["timings"].get(name, {}) for name in ("eager", "torch_dense")
        )
