"""ResNet and ViT on Hone. Each is recorded once as a graph, from its published weights."""

from itertools import count

import hone
import numpy as np
import pyopencl as cl
from pyopencl.array import Array, empty, to_device

Weights = dict[str, np.ndarray]


class Model:
    """Calling it gives the logits of images [N, H, W, 3] of the shape that it was made for."""

    def __init__(
        self,
        runtime: hone.Runtime,
        queue: cl.CommandQueue,
        weights: Weights,
        shape: tuple[int, ...],
        dtype: str = "float32",
    ) -> None:
        self.runtime, self.queue, self.weights, self.dtype = runtime, queue, weights, dtype
        self.images = empty(queue, shape, dtype)
        with runtime.record() as self.graph:
            features, head = self.forward(self.images.transpose((0, 3, 1, 2)))
            self.logits = empty(queue, (shape[0], len(weights[f"{head}.bias"])), dtype)
            self.linear(features, head, out=self.logits)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        self.images.set(np.ascontiguousarray(images, self.dtype))
        self.graph()
        return self.logits.get()

    def forward(self, x: Array) -> tuple[Array, str]:
        """Gives each image's features, and the name of the layer that classifies them."""
        raise NotImplementedError

    def upload(self, values: np.ndarray) -> Array:
        return to_device(self.queue, np.ascontiguousarray(values, self.dtype))

    def filters(self, values: np.ndarray) -> Array:
        """With the channels last, as the images have them."""
        return self.upload(values.transpose(0, 2, 3, 1)).transpose((0, 3, 1, 2))

    def linear(self, x: Array, *names: str, out: Array | None = None) -> Array:
        """Several layers of one input are one product."""
        w, bias = (
            self.upload(np.concatenate([self.weights[f"{name}.{part}"] for name in names]))
            for part in ("weight", "bias")
        )
        return self.runtime.matmul(x, w.T, bias, out=out)


class ResNet(Model):
    """With timm's names, and bottleneck blocks."""

    def conv(self, x: Array, name: str, norm: str, stride: int = 1) -> Array:
        """The batch norm after it is folded into its weights."""
        w = self.weights[f"{name}.weight"]
        gain, shift, mean, variance = (
            self.weights[f"{norm}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + 1e-5)
        filters, bias = (
            self.filters(w * scale[:, None, None, None]),
            self.upload(shift - mean * scale),
        )
        return self.runtime.conv(x, filters, bias, stride=stride, padding=w.shape[-1] // 2)

    def relu(self, x: Array) -> Array:
        """In place, which keeps the channels last."""
        return self.runtime.map(x, expression="relu(a)", out=x)

    def block(self, x: Array, name: str, stride: int) -> Array:
        y = self.relu(self.conv(x, f"{name}.conv1", f"{name}.bn1"))
        y = self.relu(self.conv(y, f"{name}.conv2", f"{name}.bn2", stride))
        if f"{name}.downsample.0.weight" in self.weights:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        y = self.conv(y, f"{name}.conv3", f"{name}.bn3")
        return self.runtime.map(y, x, expression="relu(a + b)", out=y)

    def forward(self, x: Array) -> tuple[Array, str]:
        x = self.relu(self.conv(x, "conv1", "bn1", stride=2))
        x = self.runtime.max_pool(x, kernel=3, stride=2, padding=1)
        for stage in range(1, 5):
            for number in count():
                if f"layer{stage}.{number}.conv1.weight" not in self.weights:
                    break
                x = self.block(x, f"layer{stage}.{number}", 2 if stage > 1 and number == 0 else 1)
        return self.runtime.mean(x, axis=[2, 3])[:, :, 0, 0], "fc"


class ViT(Model):
    """With the names of Hugging Face's transformers."""

    HEAD_SIZE = 64

    def norm(self, x: Array, name: str) -> Array:
        weight, bias = (self.upload(self.weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return self.runtime.layer_norm(x, weight, bias, eps=1e-12)

    def embed(self, x: Array) -> Array:
        first, places, w, bias = (
            self.weights[f"vit.embeddings.{name}"]
            for name in (
                "cls_token",
                "position_embeddings",
                "patch_embeddings.projection.weight",
                "patch_embeddings.projection.bias",
            )
        )
        batch = x.shape[0]
        # The first token is the same for every image, and the graph writes the others.
        tokens = self.upload(np.broadcast_to(first + places, (batch, *places.shape[1:])))
        patches = self.runtime.conv(x, self.filters(w), self.upload(bias), stride=w.shape[-1])
        patches = patches.transpose((0, 2, 3, 1)).reshape(batch, -1, len(w))
        self.runtime.add(patches, self.upload(places[:, 1:]), out=tokens[:, 1:])
        return tokens

    def attend(self, x: Array, name: str) -> Array:
        qkv = self.linear(x, *(f"{name}.attention.{part}" for part in ("query", "key", "value")))
        heads = qkv.reshape(*x.shape[:2], 3, -1, self.HEAD_SIZE).transpose((2, 0, 3, 1, 4))
        y = self.graph.temporary(x.shape, self.dtype)
        by_heads = y.reshape(*x.shape[:2], -1, self.HEAD_SIZE).transpose((0, 2, 1, 3))
        self.runtime.attention(heads[0], heads[1], heads[2], out=by_heads)
        return self.linear(y, f"{name}.output.dense")

    def forward(self, x: Array) -> tuple[Array, str]:
        x = self.embed(x)
        for number in count():
            layer = f"vit.encoder.layer.{number}"
            if f"{layer}.output.dense.bias" not in self.weights:
                break
            y = self.attend(self.norm(x, f"{layer}.layernorm_before"), f"{layer}.attention")
            x = self.runtime.add(y, x)
            y = self.linear(self.norm(x, f"{layer}.layernorm_after"), f"{layer}.intermediate.dense")
            y = self.linear(self.runtime.map(y, expression="gelu(a)"), f"{layer}.output.dense")
            x = self.runtime.add(y, x)
        return self.norm(x[:, 0], "vit.layernorm"), "classifier"
