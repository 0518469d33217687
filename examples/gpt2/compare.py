"""Compares gpt2-generate with Hugging Face transformers on the same weights, and times both.

PyTorch runs on its first GPU if it has one, eagerly and as a CUDA graph, and otherwise on the CPU.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import GPT2Config, GPT2LMHeadModel

PROMPT = [464, 1266, 835, 284, 2193, 257, 649, 3303, 318]  # The best way to learn a new language is
ALLOWED_ERRORS = {"f32": 1e-3, "f16": 3e-2}
RUNS = 3
Step = Callable[[], object]  # makes a token, and reads it back as Hone's example does


def eager(model: GPT2LMHeadModel, count: int) -> Step:
    tokens, cache = torch.tensor([PROMPT], device=model.device), None

    def step() -> object:
        nonlocal tokens, cache
        output = model(tokens, past_key_values=cache, use_cache=True)
        tokens, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
        return tokens.item()

    return step


def as_graph(model: GPT2LMHeadModel, count: int) -> Step:
    """The model's own layers, with a cache of fixed size and the position on the device."""
    body, heads = model.transformer, model.config.n_head
    places = torch.arange(-(-(len(PROMPT) + count) // 16) * 16, device=model.device)
    token, position = places.new_zeros(1, 1), places.new_zeros(1)
    shape = (len(body.h), 2, 1, heads, len(places), model.config.n_embd // heads)
    cache = body.wte.weight.new_zeros(shape)

    def decode() -> None:
        x = body.wte(token) + body.wpe(position)
        mask = torch.where(places <= position, 0, -torch.inf).to(x.dtype).view(1, 1, 1, -1)
        for block, kv in zip(body.h, cache):
            qkv = block.attn.c_attn(block.ln_1(x)).view(3, 1, heads, 1, -1)
            kv.index_copy_(3, position, qkv[1:])
            y = scaled_dot_product_attention(qkv[0], kv[0], kv[1], mask)
            x = x + block.attn.c_proj(y.reshape(x.shape))
            x = x + block.mlp(block.ln_2(x))
        torch.argmax(model.lm_head(body.ln_f(x)), -1, out=token)
        position.add_(1)

    for given in PROMPT[:-1]:
        token.fill_(given)
        decode()
    token.fill_(PROMPT[-1])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        decode()

    def step() -> object:
        graph.replay()
        return token.item()

    return step


def rate(step: Step, count: int) -> float:
    """Tokens a second, after the first."""
    step()
    start = time.perf_counter()
    for _ in range(count - 1):
        step()
    return (count - 1) / (time.perf_counter() - start)


def time_torch(model: GPT2LMHeadModel, count: int) -> dict[str, float]:
    peers = (
        {"eager": eager, "CUDA graph": as_graph} if model.device.index == 0 else {"eager": eager}
    )
    firsts = {make(model, count)() for make in peers.values()}
    if len(firsts) > 1:
        sys.exit("PyTorch's graph and its eager model give different tokens")
    return {
        name: max(rate(make(model, count), count) for _ in range(RUNS))
        for name, make in peers.items()
    }


def agrees(path: Path, exact: GPT2LMHeadModel, allowed: float) -> bool:
    """PyTorch is given Hone's tokens, so that a near tie does not part the two texts."""
    got = np.fromfile(path, np.float32).reshape(-1, exact.config.vocab_size)
    tokens = torch.tensor([PROMPT + got.argmax(axis=1).tolist()[:-1]])
    expected = exact(tokens).logits[0, -len(got) :].numpy()
    # GPT-2 shifts all logits by a sum that nearly cancels, and that changes no probability.
    got, expected = (rows - rows.mean(axis=1, keepdims=True) for rows in (got, expected))
    error = (np.linalg.norm(got - expected, axis=1) / np.linalg.norm(expected, axis=1)).max()
    same = int((got.argmax(axis=1) == expected.argmax(axis=1)).sum())
    print(
        f"  centred logits within {error:.1e} of their norm; {same} of {len(got)} tokens the same"
    )
    return bool(error <= allowed)


def run(command: list[str], cache: Path) -> str:
    settings = os.environ | {"HONE_MODE": "cached", "HONE_CACHE": str(cache)}
    done = subprocess.run(command, env=settings, capture_output=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr.decode())
    return "; ".join(done.stderr.decode().splitlines())


def compare(options: argparse.Namespace, scratch: Path) -> bool:
    if options.folder:
        model = GPT2LMHeadModel.from_pretrained(options.folder)
        shutil.copy(options.folder / "vocab.json", scratch)
    else:
        model = GPT2LMHeadModel(GPT2Config())
        (scratch / "vocab.json").write_text("{}")
    model.eval().to(torch.float16 if options.dtype == "f16" else torch.float32)
    model.save_pretrained(scratch)
    peers = time_torch(model.to("cuda" if torch.cuda.is_available() else "cpu"), options.tokens)
    for name, speed in peers.items():
        print(f"transformers, {name}: {speed:.1f} tokens a second")

    exact, logits, right = model.to("cpu", torch.float32), scratch / "logits.f32", True
    command = [options.program, str(scratch), "--tokens", str(options.tokens), *map(str, PROMPT)]
    cache = scratch / "cache.db"
    for name in ["untuned", "tuned"] if options.tune else ["untuned"]:
        if name == "tuned":
            tune = ["tune-warm", "--misses", f"--effort={options.tune}", f"--jobs={options.jobs}"]
            subprocess.run([*tune, f"--cache={cache}"], check=True, stdout=subprocess.DEVNULL)
        print(f"{name}, first run:", run([*command, "--logits", str(logits)], cache))
        right &= agrees(logits, exact, ALLOWED_ERRORS[options.dtype])
        reports = [run(command, cache) for _ in range(RUNS)]
        speed, report = max((float(re.findall(r"then (\S+)", one)[0]), one) for one in reports)
        print(f"{name}, later runs: {report}")
        print("  " + ", ".join(f"{speed / its:.2f}x {peer}" for peer, its in peers.items()))
    return right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="gpt2-generate")
    parser.add_argument("folder", type=Path, nargs="?", help="without it, weights are random")
    parser.add_argument("--dtype", choices=ALLOWED_ERRORS, default="f32")
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--tune", metavar="EFFORT", help="then run tune-warm, and time it again")
    parser.add_argument("--jobs", type=int, default=1, help="as for tune-warm")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        return 0 if compare(options, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
