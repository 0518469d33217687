"""Manifests in tune-warm and tune-bench."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["HONE_BUILD_DIR"])
SOURCE = Path(os.environ["HONE_SOURCE_DIR"])
HISTOGRAM = {
    "version": 1,
    "operator": "test.histogram",
    "operands": {
        "x": {"access": "in", "dtype": "f64", "shape": ["N"], "data": "real"},
        "counts": {"access": "out", "dtype": "i32", "shape": ["BINS"]},
    },
    "variants": [
        {
            "name": "atomic",
            "source": "kernel void count(global double *x, global int *counts)"
            "{ atomic_inc(&counts[(int)x[get_global_id(0)]]); }",
            "launches": [
                {"fill": "counts", "value": 0},
                {"kernel": "count", "global": ["N"], "args": ["x", "counts"]},
            ],
        }
    ],
}


def run(folder, program, manifests, cases, *flags):
    (folder / "workload.json").write_text(json.dumps({"version": 1, "cases": cases}))
    for number, manifest in enumerate(manifests):
        (folder / f"{number}.json").write_text(json.dumps(manifest))
        flags += ("--manifest", f"{number}.json")
    command = [BUILD / program, "workload.json", "--cache=cache.db", *flags]
    return subprocess.run(command, cwd=folder, text=True, capture_output=True)


def histogram(**file):
    tensors = {"x": {"shape": [300], "dtype": "f64", **file}, "counts": [7]}
    return {"name": "histogram", "op": "test.histogram", "tensors": tensors}


def test_two_manifests_are_tuned_and_served(tmp_path):
    text = (SOURCE / "docs/manifests.md").read_text()
    manifests = [HISTOGRAM, json.loads(re.search(r"```json(.*?)```", text, re.DOTALL)[1])]
    x = np.random.default_rng(1).uniform(0, 7, 300)
    np.save(tmp_path / "x.npy", x)
    cases = [
        histogram(file="x.npy"),
        {"name": "scale", "op": "myapp.scale", "tensors": {"x": [33]}},
    ]
    done = run(tmp_path, "tune/warm/tune-warm", manifests, cases, "--budget=1", "--json")
    assert [case["status"] for case in json.loads(done.stdout)["cases"]] == ["tuned"] * 2

    flags = ["--mode=strict", "--iterations=1", "--save=saved"]
    done = run(tmp_path, "bench/tune-bench", manifests, cases, *flags)
    assert done.returncode == 0, done.stderr
    saved = {path.name: np.load(path) for path in (tmp_path / "saved/histogram").rglob("*.npy")}
    assert np.array_equal(saved["x.npy"], x)
    assert np.array_equal(saved["counts.npy"], np.bincount(x.astype(int)))


def test_real_data_needs_its_file(tmp_path):
    done = run(tmp_path, "tune/warm/tune-warm", [HISTOGRAM], [histogram()])
    assert done.returncode == 1
    assert "trials need the real data of x" in done.stdout + done.stderr


def test_a_bad_manifest_is_bad_input(tmp_path):
    for program in ["tune/warm/tune-warm", "bench/tune-bench"]:
        done = run(tmp_path, program, [HISTOGRAM | {"variants": []}], [histogram()])
        assert done.returncode == 2
        assert "0.json: variants: it must have 1 to 32 entries" in done.stderr
