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
WORDS = 96
ARCHITECTURES = ["llama", "qwen2", "qwen3", "gemma3", "qwen3moe"]
# Both sides round activations, each in its own way.
TOLERANCES = {"f16": 0.005, "q8_0": 0.04}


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
    return {int(count) for count in re.findall(r"graph splits = (\d+)", log)}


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
    assert min(splits(compare(folder, hone, "llama-q8_0", layers=2))) >= 2


def test_a_callback_can_read_a_products_input(folder, hone):
    compare(folder, hone, "llama-q8_0", width=32, watch=1, prompt=1, steps=1)
