"""Checks a model against PyTorch's, and times both: on a GPU, PyTorch's as a CUDA graph."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable

import hone
import numpy as np
import pyopencl as cl
import timm
import torch
import transformers
from classify import MODELS, SIDE, load_weights
from models import Weights
from safetensors.numpy import load_file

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
        if seconds < 0.03:
            calls *= 2
        else:
            times.append(seconds / calls * 1000)
    return statistics.median(times)


def published(name: str) -> tuple[torch.nn.Module, Weights]:
    if name == "resnet":
        return timm.create_model(f"hf_hub:{MODELS[name][1]}", pretrained=True), load_weights(name)
    return transformers.ViTForImageClassification.from_pretrained(MODELS[name][1]), load_weights(
        name
    )


def random(name: str) -> tuple[torch.nn.Module, Weights]:
    torch.manual_seed(0)
    if name == "resnet":
        model = timm.create_model("resnet50")
    else:
        model = transformers.ViTForImageClassification(transformers.ViTConfig(num_labels=1000))
    for parameter in model.parameters():
        if not parameter.any():  # zeros would hide errors, and run faster
            parameter.normal_(0, 0.1)
    if name == "resnet":
        return model, {key: value.numpy().copy() for key, value in model.state_dict().items()}
    with tempfile.TemporaryDirectory() as folder:  # which gives them their published names
        model.save_pretrained(folder)
        return model, load_file(f"{folder}/model.safetensors")


def time_layout(model: torch.nn.Module, x: torch.Tensor) -> float:
    if not x.is_cuda:
        return median_ms(lambda: model(x), lambda: None)
    model(x)  # cuDNN searches in the first call, which a graph cannot hold
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(x)
    return median_ms(graph.replay, torch.cuda.synchronize)


def time_torch(
    model: torch.nn.Module, images: np.ndarray, dtype: str, on_gpu: bool
) -> tuple[np.ndarray, float]:
    """Its f32 logits, and its time in the type, in the better layout."""
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    device = "cuda" if on_gpu else "cpu"
    model = model.eval().to(device, memory_format=torch.channels_last)
    x = torch.from_numpy(images).to(device).permute(0, 3, 1, 2)
    output = model(x)
    logits = getattr(output, "logits", output).cpu().numpy()

    torch.backends.cudnn.benchmark = True
    model, x = model.to(getattr(torch, dtype)), x.to(getattr(torch, dtype))
    last_ms = time_layout(model, x)
    first = torch.contiguous_format
    return logits, min(last_ms, time_layout(model.to(memory_format=first), x.contiguous()))


def compare(options: argparse.Namespace, queue: cl.CommandQueue, batch: int, cache: str) -> None:
    on_gpu = bool(queue.device.type & cl.device_type.GPU)
    images = np.random.default_rng(0).standard_normal((batch, SIDE, SIDE, 3), np.float32)
    with torch.no_grad():
        peer, weights = (random if options.random else published)(options.model)
        expected, peer_ms = time_torch(peer, images, options.dtype, on_gpu)
        if options.model == "vit":  # the same network, which may run faster as timm writes it
            twin = timm.create_model("vit_base_patch16_224")
            peer_ms = min(peer_ms, time_torch(twin, images, options.dtype, on_gpu)[1])
    print(f"batch {batch}: PyTorch {torch.__version__} takes {peer_ms:.3f} ms")

    def measure(label: str) -> None:
        runtime = hone.Runtime(queue, cache=cache, mode="cached")
        model = MODELS[options.model][0](runtime, queue, weights, images.shape, options.dtype)
        runtime.save()
        error = np.linalg.norm(model(images) - expected) / np.linalg.norm(expected)
        if not error < TOLERANCES[options.dtype]:
            raise SystemExit(f"{label}: the logits are off by {error:.1e} of their norm")
        own_ms = median_ms(model.graph, queue.finish)
        print(
            f"{label}: {own_ms:.3f} ms, {peer_ms / own_ms:.2f}x PyTorch, "
            f"in {model.graph.launches} launches, off by {error:.1e}"
        )
        if options.launches:
            model.graph.profile()
            print(model.graph)

    measure("untuned")
    if options.tune:
        command = ["tune-warm", "--misses", "--cache", cache, "--device", queue.device.name]
        command += ["--effort", options.tune, "--jobs", str(options.jobs)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        measure("tuned")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--batch", type=int, nargs="+", default=[1])
    parser.add_argument("--dtype", choices=TOLERANCES, default="float32")
    parser.add_argument("--random", action="store_true", help="weights, so as to need no network")
    parser.add_argument("--tune", metavar="EFFORT", help="then run tune-warm, and time it again")
    parser.add_argument("--jobs", type=int, default=1, help="as for tune-warm")
    parser.add_argument("--launches", action="store_true", help="print the time of each")
    options = parser.parse_args()

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    print(queue.device.name)
    for batch in options.batch:
        with tempfile.TemporaryDirectory() as folder:
            compare(options, queue, batch, f"{folder}/cache.db")


if __name__ == "__main__":
    main()
