"""What pip installs works outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(os.environ["HONE_SOURCE_DIR"])
PRODUCT = """
import hone, numpy as np, pyopencl as cl, pyopencl.array
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
a = np.random.default_rng(0).random((64, 64), np.float32)
x = cl.array.to_device(queue, a)
runtime = hone.Runtime(queue, cache="app.db", mode="%s", budget=2)
np.testing.assert_allclose(runtime.matmul(x, x).get(), a @ a, rtol=1e-5)
assert all("/venv/" in line for line in open("/proc/self/maps") if "libhone" in line)
"""


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_package_runs_a_tuned_product(origin, tmp_path):
    def run(*command):
        hidden = ("PYTHONPATH", "LD_LIBRARY_PATH", "HONE_CACHE")
        env = {name: value for name, value in os.environ.items() if name not in hidden}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    run(sys.executable, "-m", "venv", "venv")
    tools = tmp_path / "venv/bin"
    if origin == "wheel":
        run(tools / "pip", "wheel", "--no-deps", "--wheel-dir=dist", SOURCE)
        run(tools / "pip", "install", *(tmp_path / "dist").glob("hone_opencl-*.whl"))
        shutil.rmtree(tmp_path / "dist")
    else:
        run(tools / "pip", "install", f"git+file://{SOURCE}")

    run(tools / "python", "-c", PRODUCT % "tune")
    run(tools / "python", "-c", PRODUCT % "strict")
    assert "matmul" in run(tools / "tune-cache", "list", "--cache=app.db")

    case = {"name": "small", "op": "sum", "tensors": {"x": [1000]}}
    (tmp_path / "sum.json").write_text(json.dumps({"version": 1, "cases": [case]}))
    report = run(tools / "tune-warm", "sum.json", "--cache=app.db", "--budget=1", "--json")
    assert [case["status"] for case in json.loads(report)["cases"]] == ["tuned"]
    assert "small" in run(tools / "tune-bench", "sum.json", "--cache=app.db")
