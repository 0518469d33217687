"""Compares gpt2-generate with Hugging Face transformers on the same weights, and times it.

python compare.py PROGRAM FOLDER
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from transformers import GPT2LMHeadModel

PROMPT = [464, 1266, 835, 284, 2193, 257, 649, 3303, 318]  # The best way to learn a new language is
NEW_TOKENS = 32
ALLOWED_ERROR = 1e-3


def reference_logits(folder: str) -> np.ndarray:
    model = GPT2LMHeadModel.from_pretrained(folder).eval()
    tokens = list(PROMPT)
    rows = []
    with torch.no_grad():
        for _ in range(NEW_TOKENS):
            rows.append(model(torch.tensor([tokens])).logits[0, -1].numpy())
            tokens.append(int(rows[-1].argmax()))
    return np.stack(rows)


def run(program: str, folder: str, mode: str, cache: Path, *flags: str) -> str:
    command = [program, folder, "--tokens", str(NEW_TOKENS), *flags, *map(str, PROMPT)]
    settings = os.environ | {"HONE_MODE": mode, "HONE_CACHE": str(cache)}
    done = subprocess.run(command, env=settings, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return "; ".join(done.stderr.splitlines())


def agrees(path: Path, expected: np.ndarray) -> bool:
    got = np.fromfile(path, np.float32).reshape(expected.shape)
    error = (np.linalg.norm(got - expected, axis=1) / np.linalg.norm(expected, axis=1)).max()
    same = int((got.argmax(axis=1) == expected.argmax(axis=1)).sum())
    print(f"  logits within {error:.1e} of their norm; {same} of {NEW_TOKENS} tokens the same")
    return bool(error <= ALLOWED_ERROR) and same == NEW_TOKENS


def main(program: str, folder: str) -> int:
    expected = reference_logits(folder)
    right = True
    with tempfile.TemporaryDirectory() as scratch:
        logits = Path(scratch, "logits.f32")
        for name, mode in (("untuned", "cached"), ("tuned", "tune")):
            cache = Path(scratch, f"{name}.db")
            print(
                f"{name}, cold cache:", run(program, folder, mode, cache, "--logits", str(logits))
            )
            right &= agrees(logits, expected)
            print(f"{name}, warm cache:", run(program, folder, mode, cache), flush=True)
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
