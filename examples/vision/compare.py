"""Checks a model against PyTorch's, and times both: on a GPU, PyTorch's as a CUDA graph."""

import argparse
import statistics
import time
from collections.abc import Callable

import hone
import numpy as np
import pyopencl as cl
import timm
import torch
import transformers
from classify import MODELS, SIDE, load_weights

TOLERANCES = {"float32": 1e-4, "float16": 2e-2}


def median_ms(run: Callable[[], object], finish: Callable[[], object]) -> float:
    """By the wall clock, over rounds of calls in a row."""
    times: list[float] = []
    calls = 1
    while len(times) < 7:
        start = time.perf_counter()
        for _ in range(calls):
            run()
        finish()
        seconds = time.perf_counter() - start
        if seconds < 0.1:
            calls *= 2
        else:
            times.append(seconds / calls * 1000)
    return statistics.median(times)


def time_torch(name: str, images: np.ndarray, dtype: str, on_gpu: bool) -> tuple[np.ndarray, float]:
    """Its f32 logits, and its time in the type, with the channels last."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    if name == "resnet":
        model = timm.create_model(f"hf_hub:{MODELS[name][1]}", pretrained=True)
    else:
        model = transformers.ViTForImageClassification.from_pretrained(MODELS[name][1])
    device = "cuda" if on_gpu else "cpu"
    model = model.eval().to(device, memory_format=torch.channels_last)
    x = torch.from_numpy(images).to(device).permute(0, 3, 1, 2)
    output = model(x)
    logits = getattr(output, "logits", output).cpu().numpy()

    model, x = model.to(getattr(torch, dtype)), x.to(getattr(torch, dtype))
    if not on_gpu:
        return logits, median_ms(lambda: model(x), lambda: None)
    model(x)  # cuDNN searches in the first call, which a graph cannot hold
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(x)
    return logits, median_ms(graph.replay, torch.cuda.synchronize)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--dtype", choices=TOLERANCES, default="float32")
    parser.add_argument("--budget", type=float, default=0, help="seconds of tuning for each key")
    options = parser.parse_args()

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    on_gpu = bool(queue.device.type & cl.device_type.GPU)
    shape = (options.batch, SIDE, SIDE, 3)
    images = np.random.default_rng(0).standard_normal(shape, np.float32)
    with torch.no_grad():
        expected, peer_ms = time_torch(options.model, images, options.dtype, on_gpu)
    print(f"{queue.device.name}: PyTorch {torch.__version__} takes {peer_ms:.3f} ms")

    weights = load_weights(options.model)
    for label, runtime in (
        ("untuned", hone.Runtime(queue, cache=":memory:", mode="cached")),
        ("tuned", hone.Runtime(queue, mode="tune", budget=options.budget)),
    ):
        model = MODELS[options.model][0](runtime, queue, weights, shape, options.dtype)
        error = np.linalg.norm(model(images) - expected) / np.linalg.norm(expected)
        if not error < TOLERANCES[options.dtype]:
            raise SystemExit(f"{label}: the logits are off by {error:.1e} of their norm")
        own_ms = median_ms(model.graph, queue.finish)
        print(
            f"{label}: {own_ms:.3f} ms, {peer_ms / own_ms:.2f}x PyTorch, "
            f"in {model.graph.launches} launches, off by {error:.1e}"
        )


if __name__ == "__main__":
    main()
