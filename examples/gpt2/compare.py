"""Compares gpt2-generate with Hugging Face transformers on the same weights, and times it.

python compare.py PROGRAM FOLDER [f16]

PyTorch runs on its first GPU if it has one, and otherwise on the CPU.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from transformers import GPT2LMHeadModel

PROMPT = [464, 1266, 835, 284, 2193, 257, 649, 3303, 318]  # The best way to learn a new language is
NEW_TOKENS = 32
ALLOWED_ERRORS = {"f32": 1e-3, "f16": 3e-2}


def reference_logits(folder: str) -> np.ndarray:
    model = GPT2LMHeadModel.from_pretrained(folder).eval()
    tokens = list(PROMPT)
    rows = []
    with torch.no_grad():
        for _ in range(NEW_TOKENS):
            rows.append(model(torch.tensor([tokens])).logits[0, -1].numpy())
            tokens.append(int(rows[-1].argmax()))
    return np.stack(rows)


def eager_rate(model: GPT2LMHeadModel) -> float:
    """Tokens a second after the first, with a key-value cache. Each is read back, as Hone's are."""
    tokens, cache, times = torch.tensor([PROMPT], device=model.device), None, []
    with torch.no_grad():
        for _ in range(NEW_TOKENS):
            step = model(tokens, past_key_values=cache, use_cache=True)
            tokens, cache = step.logits[:, -1:].argmax(-1), step.past_key_values
            tokens.item()
            times.append(time.perf_counter())
    return (NEW_TOKENS - 1) / (times[-1] - times[0])


def run(program: str, folder: str, mode: str, cache: Path, *flags: str) -> str:
    command = [program, folder, "--tokens", str(NEW_TOKENS), *flags, *map(str, PROMPT)]
    settings = os.environ | {"HONE_MODE": mode, "HONE_CACHE": str(cache)}
    done = subprocess.run(command, env=settings, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return "; ".join(done.stderr.splitlines())


def agrees(path: Path, expected: np.ndarray, allowed: float) -> bool:
    got = np.fromfile(path, np.float32).reshape(expected.shape)
    # GPT-2 shifts all logits by a sum that nearly cancels, and that changes no probability.
    got, expected = (rows - rows.mean(axis=1, keepdims=True) for rows in (got, expected))
    error = (np.linalg.norm(got - expected, axis=1) / np.linalg.norm(expected, axis=1)).max()
    same = int((got.argmax(axis=1) == expected.argmax(axis=1)).sum())
    print(
        f"  centred logits within {error:.1e} of their norm; {same} of {NEW_TOKENS} tokens the same"
    )
    return bool(error <= allowed) and same == NEW_TOKENS


def main(program: str, folder: str, dtype: str = "f32") -> int:
    expected = reference_logits(folder)
    right = True
    with tempfile.TemporaryDirectory() as scratch:
        model = GPT2LMHeadModel.from_pretrained(folder).eval()
        if dtype == "f16":
            model.half().save_pretrained(scratch)
            shutil.copy(Path(folder, "vocab.json"), scratch)
            folder = scratch
        model.to("cuda" if torch.cuda.is_available() else "cpu")
        print(
            f"transformers, eager: {max(eager_rate(model) for _ in range(3)):.1f} tokens a second"
        )
        logits = Path(scratch, "logits.f32")
        for name, mode in (("untuned", "cached"), ("tuned", "tune")):
            cache = Path(scratch, f"{name}.db")
            print(
                f"{name}, cold cache:", run(program, folder, mode, cache, "--logits", str(logits))
            )
            right &= agrees(logits, expected, ALLOWED_ERRORS[dtype])
            print(f"{name}, warm cache:", run(program, folder, mode, cache), flush=True)
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
