"""The package, from the build folder. Most tests share a few kernels, since each costs a build."""

import gc
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest

SOURCE = Path(os.environ["HONE_SOURCE_DIR"])
BUILD = Path(os.environ["HONE_BUILD_DIR"])
sys.path.insert(0, str(BUILD / "python"))
import hone  # noqa: E402

slow = pytest.mark.skipif(not os.environ.get("HONE_TEST_FULL"), reason="only with --full")
RANDOM = np.random.default_rng(0)
SAXPY = """
kernel void saxpy(int n, float a, global const float *x, global float *y)
{
#if STEP == 3
#error no threes
#endif
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        y[i] += (STEP == 4 ? 2 : 1) * a * x[i];
}
"""


@pytest.fixture(scope="module")
def queue():
    return cl.CommandQueue(cl.create_some_context(interactive=False))


@pytest.fixture(scope="module")
def runtime(queue):
    return hone.Runtime(queue, mode="cached")


def pair(queue, *shape, dtype=np.float32):
    host = RANDOM.uniform(-1, 1, shape).astype(dtype)
    return host, cl.array.to_device(queue, host)


def assert_close(array, expected):
    np.testing.assert_allclose(array.get(), expected, rtol=1e-4, atol=1e-5)


def test_views_are_read_and_written_in_place(queue, runtime):
    (a, x), (b, y), (c, whole) = pair(queue, 9, 20), pair(queue, 6), pair(queue, 7, 12)
    view = whole[1:6, ::2]
    assert runtime.add(x[2:8, 3:13:2].T, b=y, out=view) is view
    c[1:6, ::2] = a[2:8, 3:13:2].T + b
    assert_close(whole, c)


def test_a_result_is_allocated_with_the_inferred_type_and_shape(queue, runtime):
    a, x = pair(queue, 5, 6, 7)
    first, second = runtime.argmax(x, axis=np.int64(1)), runtime.argmax(x, axis=[1])
    assert (first.dtype, first.shape) == (np.int64, (5, 1, 7))
    assert first.data.int_ptr != second.data.int_ptr
    assert (first.get()[:, 0] == a.argmax(1)).all()
    empty = cl.array.empty(queue, (0, 3), np.float32)
    assert runtime.add(empty, empty).shape == (0, 3)


def test_a_graph_fuses_and_sees_new_inputs(queue, runtime):
    (a, x), (b, w), (c, bias), (_, z) = (pair(queue, *s) for s in [(8, 8), (8, 8), (8,), (8, 8)])
    with runtime.record() as graph:
        product = runtime.matmul(x, w)
        runtime.map(product, bias, expression="relu(a + b)", out=z)
    assert graph.launches == 1
    assert "matmul" in str(graph)
    x.set(-a)
    del x, w, bias
    gc.collect()
    graph().wait()
    assert_close(z, np.maximum(-a @ b + c, 0))
    assert " us" not in str(graph)
    graph.profile()
    assert " us" in str(graph)
    with pytest.raises(hone.ArgumentError, match="temporary"):
        runtime.add(product, product)


def test_a_failed_recording_ends_and_cannot_be_replayed(queue, runtime):
    _, x = pair(queue, 5, 6, 7)
    with pytest.raises(hone.ArgumentError), runtime.record() as graph:
        runtime.argmax(x, axis=9)
    with pytest.raises(RuntimeError, match="succeeded"):
        graph()
    assert runtime.argmax(x, axis=1).get().shape == (5, 1, 7)


def test_a_call_waits_for_its_operands_events_from_another_queue(queue, runtime):
    a, x = pair(queue, 5, 6, 7)
    runtime.argmax(x, axis=1)
    gate, other, negated = cl.UserEvent(queue.context), cl.CommandQueue(queue.context), -a
    x.add_event(cl.enqueue_copy(other, x.data, negated, wait_for=[gate], is_blocking=False))
    y = runtime.argmax(x, axis=1)
    queue.flush()
    threading.Timer(0.1, gate.set_status, [cl.command_execution_status.COMPLETE]).start()
    assert (y.get(cl.CommandQueue(queue.context))[:, 0] == a.argmin(1)).all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda r, x: r.matmul(x, x), ValueError, r"\[4, 6\]"),
        (lambda r, x: r.matmul(x), hone.ArgumentError, "b is required"),
        (lambda r, x: r.add(x, x, x), TypeError, "3 inputs were given; it takes 2"),
        (lambda r, x: r.add(x, x, a=x), TypeError, "a was given twice"),
        (lambda r, x: r.add(x, x.get()), TypeError, "must be a pyopencl array"),
        (lambda r, x: r.add(x, x, output=x), TypeError, "names no operand"),
        (lambda r, x: r.add(x, x[::-1]), hone.ArgumentError, "negative"),
        (lambda r, x: r.sum(x.view(np.complex64)), TypeError, "complex64"),
        (lambda r, x: r.sum(x.view(">f4")), TypeError, ">f4"),
        (lambda r, x: r.sum(x.reshape((1,) * 8 + (24,))), ValueError, "8 axes"),
        (lambda r, x: r.sum(x, axes=1), hone.ArgumentError, "axes"),
        (lambda r, x: r.sum(x, axis=2**70), OverflowError, "too"),
        (lambda r, x: r.map(x, expression="a\0+1"), ValueError, "null"),
        (lambda r, x: r.run("nothing", x), hone.ArgumentError, "nothing"),
        (lambda r, x: r.load_manifest("missing.json"), hone.Error, "missing.json"),
        (lambda r, x: r.load_manifest({"version": 1}), hone.ArgumentError, "operator"),
        (lambda r, x: r.load_plugin("missing.so"), hone.Error, "missing.so"),
        (lambda r, x: hone.Runtime(x.queue, mode="fast"), ValueError, "strict"),
        (lambda r, x: hone.Runtime(x.queue, mode="strict").sum(x), hone.NotTunedError, "sum"),
    ],
)
def test_mistakes_raise(queue, runtime, call, error, message):
    with pytest.raises(error, match=message):
        call(runtime, pair(queue, 4, 6)[1])


def test_a_closed_runtime_refuses_calls(queue):
    with hone.Runtime(queue) as runtime:
        runtime.save()
    with pytest.raises(ValueError, match="closed"):
        runtime.sum(pair(queue, 3)[1])


def test_every_documented_operator_is_a_method():
    rows = re.findall(r"^\| \[(.*?)\]", (SOURCE / "docs/operators.md").read_text(), re.MULTILINE)
    names = re.findall(r"`(\w+)`", "".join(rows))
    assert len(names) >= 25
    assert [getattr(hone.Runtime, name).__name__ for name in names] == names


@slow
def test_attributes_and_operands_of_every_kind(queue, runtime):
    a, x = pair(queue, 1, 2, 4, 8)
    pooled = runtime.avg_pool(x, kernel=(2, 2), ceil_mode=True)
    assert_close(pooled, a.reshape(1, 2, 2, 2, 4, 2).mean((3, 5)))
    assert_close(runtime.map(x, expression="a * s", s=np.float32(0.5), t=None), a / 2)
    mask = cl.array.to_device(queue, np.eye(4, dtype=bool))
    assert_close(runtime.attention(x, x, x, mask=mask), a)
    (b, rows), (c, table) = pair(queue, 1, 8), pair(queue, 3, 8)
    runtime.scatter(rows, cl.array.to_device(queue, np.int32([2])), out=table)
    assert_close(table, np.vstack([c[:2], b]))


def tune_saxpy(runtime, x, y, steps, **more):
    args = {"n": np.int32(x.size), "a": 2.0, "x": x, "y": y}
    sizes = {"global_size": ["ceil_div(n, STEP)"]}
    return runtime.tune_kernel(
        SAXPY, "saxpy", {"STEP": steps}, args=args, outputs=["y"], **sizes, **more
    )


def test_a_tuned_kernel_gives_all_trials_and_serves_a_c_program(queue, tmp_path, capsys):
    (a, x), (b, y) = pair(queue, 4096), pair(queue, 4096)
    runtime = hone.Runtime(queue, cache=tmp_path / "app.db", mode="strict")
    tuned = tune_saxpy(runtime, x, y, np.arange(1, 5), effort="exhaustive")
    assert "100%" in capsys.readouterr().err
    trials = {trial.knobs["STEP"]: trial for trial in tuned.trials}
    assert tuned.best.knobs["STEP"] in (1, 2) and tuned.best.microseconds > 0
    assert (trials[3].status, trials[3].microseconds) == ("build_failed", None)
    assert "no threes" in trials[3].reason
    assert trials[4].status in ("wrong", "dropped")
    assert_close(y, b)
    assert_close(runtime.run(tuned.operator, x=x, y=y, n=4096, a=3.0), b + 3 * a)
    assert tune_saxpy(runtime, x, y, range(1, 5), progress=False) == tuned

    (tmp_path / "saxpy.json").write_text(tuned.manifest)
    program = tmp_path / "client"
    library = [f"-L{BUILD}/src", f"-Wl,-rpath,{BUILD}/src", "-lhone", "-lOpenCL"]
    client = Path(__file__).with_name("client.c")
    subprocess.run(["cc", f"-I{SOURCE}/include", client, "-o", program, *library], check=True)
    env = os.environ | {"HONE_CACHE": str(tmp_path / "app.db"), "HONE_DEVICE": queue.device.name}
    served = subprocess.check_output([program, tmp_path / "saxpy.json", tuned.operator], env=env)
    assert served.decode().strip() == f"STEP={tuned.best.knobs['STEP']}"


@pytest.mark.parametrize("how", ["call", "tune", "graph"])
def test_ctrl_c_stops_tuning_while_other_threads_run(queue, how):
    _, x = pair(queue, 64, 64)
    runtime = hone.Runtime(queue, mode="tune", effort="exhaustive")
    # The timer's thread can send the signal only if the GIL is free.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        if how == "call":
            runtime.matmul(x, x)
        elif how == "tune":
            runtime.tune("matmul", x, x, progress=False)
        else:
            with runtime.record():
                runtime.matmul(x, x, out=cl.array.empty_like(x))
    signal.signal(signal.SIGINT, previous)


def test_a_manifest_takes_images_and_doubles(queue, runtime, tmp_path):
    if not queue.device.image_support or "fp64" not in queue.device.extensions:
        pytest.skip("the device lacks images or doubles")
    source = """kernel void green(read_only image2d_t x, global double *y) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        y[at.y * get_global_size(0) + at.x] = read_imagef(x, at).y; }"""
    operands = {
        "x": {"access": "in", "dtype": "f32", "shape": ["H", "W", 4], "image": "2d"},
        "y": {"access": "out", "dtype": "f64", "shape": ["H", "W"]},
    }
    launch = {"kernel": "green", "global": ["W", "H"], "args": ["x", "y"]}
    variant = {"name": "only", "source": source, "launches": [launch]}
    manifest = {"version": 1, "operator": "test.green", "operands": operands, "variants": [variant]}
    (tmp_path / "green.json").write_text(json.dumps(manifest))
    runtime.load_manifest(tmp_path / "green.json")
    pixels = RANDOM.random((3, 5, 4), np.float32)
    y = runtime.run("test.green", cl.image_from_array(queue.context, pixels, 4))
    assert y.dtype == np.float64
    assert_close(y, pixels[..., 1])


def test_calls_leak_no_references(queue, runtime):
    _, x = pair(queue, 5, 6, 7)
    axis = [1]
    y = runtime.argmax(x, axis=axis)
    watched = (x, y, axis, x.base_data, x.shape, x.dtype, x.events)
    before = [sys.getrefcount(one) for one in watched]
    for _ in range(20):
        runtime.argmax(x, axis=axis, out=y)
        runtime.argmax(x, axis=axis)
    assert [sys.getrefcount(one) for one in watched] == before
    assert len(y.events) == 1


@slow
def test_the_manuals_examples_run(tmp_path):
    examples = re.findall(
        r"^```python\n(.*?)^```", (SOURCE / "docs/python.md").read_text(), re.S | re.M
    )
    assert examples
    env = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    subprocess.run([sys.executable, "-c", "".join(examples)], cwd=tmp_path, env=env, check=True)
