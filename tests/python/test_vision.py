"""The vision example on tiny generated models, against the same models in NumPy."""

import math
import os
import re
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest
from numpy.lib.stride_tricks import sliding_window_view

sys.path.insert(0, os.environ["HONE_BUILD_DIR"] + "/python")
sys.path.insert(0, str(Path(os.environ["HONE_SOURCE_DIR"]) / "examples/vision"))
import hone  # noqa: E402
import models  # noqa: E402

RANDOM = np.random.default_rng(0)


class Weights(dict):
    """Makes each weight as the NumPy model first asks for it."""

    def make(self, name, *shape, positive=False):
        values = RANDOM.standard_normal(shape) / math.prod(shape[1:]) ** 0.5
        return self.setdefault(name, (abs(values) + 0.5 if positive else values).astype("f4"))

    def linear(self, x, name, outputs):
        w = self.make(f"{name}.weight", outputs, x.shape[-1])
        return x @ w.T + self.make(f"{name}.bias", outputs)

    def conv(self, x, name, outputs, size, stride, padding):
        w = self.make(f"{name}.weight", outputs, x.shape[-1], size, size)
        return np.einsum("nhwcij,kcij->nhwk", windows(x, size, stride, padding), w)

    def scale(self, x, name):
        return x * self.make(f"{name}.weight", x.shape[-1]) + self.make(f"{name}.bias", x.shape[-1])

    def conv_norm(self, x, name, norm, outputs, size, stride=1):
        x = self.conv(x, name, outputs, size, stride, size // 2)
        variance = self.make(f"{norm}.running_var", outputs, positive=True)
        mean = self.make(f"{norm}.running_mean", outputs)
        return self.scale((x - mean) / np.sqrt(variance + 1e-5), norm)

    def layer_norm(self, x, name):
        return self.scale((x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True), name)


def windows(x, size, stride, padding):
    padded = np.pad(x, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    return sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]


def resnet(w, x):
    x = windows(w.conv_norm(x, "conv1", "bn1", 16, 7, 2).clip(0), 3, 2, 1).max((-2, -1))
    for name, stride in (("layer1.0", 1), ("layer2.0", 2)):
        y = w.conv_norm(x, f"{name}.conv1", f"{name}.bn1", 8, 1).clip(0)
        y = w.conv_norm(y, f"{name}.conv2", f"{name}.bn2", 8, 3, stride).clip(0)
        if stride > 1:
            x = w.conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", 16, 1, stride)
        x = (w.conv_norm(y, f"{name}.conv3", f"{name}.bn3", 16, 1) + x).clip(0)
    return w.linear(x.mean((1, 2)), "fc", 10)


def vit(w, x):
    width, layer, patches = 128, "vit.encoder.layer.0", "vit.embeddings.patch_embeddings.projection"
    x = w.conv(x, patches, width, 8, 8, 0).reshape(len(x), -1, width) + w.make(
        f"{patches}.bias", width
    )
    first = w.make("vit.embeddings.cls_token", 1, 1, width).repeat(len(x), 0)
    x = np.concatenate([first, x], 1) + w.make("vit.embeddings.position_embeddings", 1, 17, width)
    y = w.layer_norm(x, f"{layer}.layernorm_before")
    q, k, v = (
        w.linear(y, f"{layer}.attention.attention.{part}", width).reshape(len(x), -1, 2, 64)
        for part in ("query", "key", "value")
    )
    odds = np.exp(np.einsum("nihd,njhd->nhij", q, k) / 8)
    y = np.einsum("nhij,njhd->nihd", odds / odds.sum(-1, keepdims=True), v).reshape(x.shape)
    x = x + w.linear(y, f"{layer}.attention.output.dense", width)
    y = w.linear(w.layer_norm(x, f"{layer}.layernorm_after"), f"{layer}.intermediate.dense", 256)
    x = x + w.linear(
        y * (1 + np.vectorize(math.erf)(y / 2**0.5)) / 2, f"{layer}.output.dense", width
    )
    return w.linear(w.layer_norm(x[:, 0], "vit.layernorm"), "classifier", 10)


@pytest.mark.parametrize("model, reference", [(models.ResNet, resnet), (models.ViT, vit)])
def test_a_tiny_model_agrees_with_numpy(model, reference):
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    weights, images = Weights(), RANDOM.standard_normal((2, 32, 32, 3))
    expected = reference(weights, images)
    made = model(hone.Runtime(queue, mode="cached"), queue, weights, images.shape)
    assert np.linalg.norm(made(images) - expected) < 1e-4 * np.linalg.norm(expected)
    assert not re.search(r"^\d+ map|channels=first", str(made.graph), re.MULTILINE)
