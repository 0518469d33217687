"""Tiny models on the back end, against ggml's CPU back end."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ["HONE_BUILD_DIR"])
PYTHON = Path(os.environ["HONE_SOURCE_DIR"]) / ".venv/bin/python"
POSE = {"LD_PRELOAD": str(BUILD / "tests/drivers/libpose.so")}
WORDS = 96
ARCHITECTURES = ["llama", "qwen2", "qwen3", "gemma3", "qwen3moe"]
# Both sides round activations. To 8 bits, that takes the CPU back end 5% from the exact logits.
TOLERANCES = {"f16": 0.005, "q8_0": 0.08}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("models")
    subprocess.run([PYTHON, Path(__file__).with_name("tiny_models.py"), made], check=True)
    return made


def start(folder, environment, model, **settings):
    command = [BUILD / "tests/ggml/logits", os.environ["LLAMA_BIN_DIR"], folder / f"{model}.gguf"]
    command += [folder / "logits", *(f"{name}={value}" for name, value in settings.items())]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def run(folder, environment, model, **settings):
    done = start(folder, environment, model, **settings)
    assert done.returncode == 0, done.stderr[-3000:]
    return np.fromfile(folder / "logits", np.float32), done.stderr


def compare(folder, environment, model, width=WORDS, **settings):
    """Checks each row of logits, and returns the log."""
    expected, log = run(folder, {}, model, **settings)
    assert "Hone0" not in log
    got, log = run(folder, environment, model, **settings)
    assert re.search(r"Hone0 +compute buffer", log)
    assert got.size == expected.size > 0
    expected, got = expected.reshape(-1, width), got.reshape(-1, width)
    errors = np.linalg.norm(got - expected, axis=1) / np.linalg.norm(expected, axis=1)
    # A rounding may send a token to another expert.
    worst = np.quantile(errors, 0.8) if model == "qwen3moe-q8_0" else errors.max()
    assert worst < TOLERANCES[model.split("-")[1]]
    return log


def splits(log):
    return {int(count) for count in re.findall(r"splits = (\d+)", log)}


def whole_models():
    quick = [("llama-q8_0", 1), ("qwen2-f16", 0), ("gemma3-f16", 1), ("qwen3moe-f16", 1)]
    every = [
        (f"{a}-{kind}", flash) for a in ARCHITECTURES for kind in TOLERANCES for flash in (0, 1)
    ]
    return every if os.environ.get("HONE_TEST_FULL") else quick


@pytest.mark.parametrize("model, flash", whole_models())
def test_all_but_the_embedding_runs_on_the_device(folder, hone, model, flash):
    assert splits(compare(folder, hone, model, flash=flash)) == {2}


@pytest.mark.parametrize("unified", [0, 1])
def test_several_sequences(folder, hone, unified):
    assert splits(compare(folder, hone, "llama-q8_0", sequences=3, prompt=7, unified=unified)) == {
        2
    }


def test_a_model_that_is_partly_on_the_cpu(folder, hone):
    assert "offloaded 2/3 layers" in compare(folder, hone, "llama-q8_0", layers=2)


def test_a_callback_can_read_a_products_input(folder, hone):
    compare(folder, hone, "llama-q8_0", width=32, watch=1, prompt=1, steps=1)


@pytest.mark.skipif(not os.environ.get("HONE_TEST_FULL"), reason="a slow sweep")
@pytest.mark.parametrize("model", ["llama-q8_0", "qwen3moe-f16"])
@pytest.mark.parametrize("flash", [0, 1])
def test_the_portable_gpu_kernels(folder, hone, model, flash):
    compare(folder, {**hone, **POSE, "POSE_GPU": "256", "POSE_NAME": "GPU"}, model, flash=flash)


def test_a_llama_layer_decodes_in_six_fused_calls(folder, hone):
    _, log = run(folder, {**hone, "GGML_HONE_PROFILE": "1"}, "llama-q8_0", prompt=1, steps=0)
    calls = [re.findall(r"\d+ (\w+)", line) for line in log.splitlines() if re.match(r"\d+ ", line)]
    first, second = (at for at, fused in enumerate(calls) if fused == ["attention"])
    assert second - first == 6


def test_a_model_larger_than_the_largest_buffer(folder, hone):
    largest = 1 << 20
    assert (folder / "qwen3moe-f16.gguf").stat().st_size > 1.5 * largest
    small = {**hone, **POSE, "POSE_SMALL_MEMORY": str(largest), "POSE_SAYS_SO": "1"}
    assert splits(compare(folder, small, "qwen3moe-f16", batch=32)) == {2}


@pytest.mark.parametrize(
    "driver, context",
    [({**POSE, "POSE_SMALL_MEMORY": "100000"}, 512), ({"POCL_MEMORY_LIMIT": "1"}, 2_200_000)],
)
def test_running_out_of_memory_is_an_error_that_llama_cpp_reports(folder, hone, driver, context):
    done = start(folder, {**hone, **driver}, "llama-q8_0", context=context)
    assert done.returncode == 1
    assert "Hone0: no room for" in done.stderr
    assert re.search("(failed|unable) to allocate", done.stderr)


def test_a_bad_setting_is_explained(folder, hone):
    assert (
        'HONE_MODE is "fast"' in start(folder, {**hone, "HONE_MODE": "fast"}, "llama-q8_0").stderr
    )
    _, log = run(folder, {**hone, "HONE_DEVICE": "abacus"}, "llama-q8_0")
    assert 'no OpenCL device matches "abacus"' in log


def test_it_notes_misses_that_are_tuned_without_the_model(folder, hone):
    own = {**hone, "HONE_CACHE": str(folder / "own.db")}
    strict, token = {**own, "HONE_MODE": "strict"}, {"prompt": 1, "steps": 1}

    def command(name, *arguments):
        program = BUILD / "tune" / name / f"tune-{name}"
        return subprocess.run(
            [program, *arguments], env=own, check=True, capture_output=True
        ).stdout

    run(folder, own, "llama-q8_0", **token)
    assert not json.loads(command("cache", "workload", "--json"))["cases"]
    assert start(folder, strict, "llama-q8_0", **token).returncode == 1
    command("warm", "--misses", "--effort=quick", "--budget=0.1")
    compare(folder, strict, "llama-q8_0", **token)
