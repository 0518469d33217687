"""Writes tiny GGUF models with random weights: tiny_models.py FOLDER"""

import sys
from pathlib import Path

import gguf
import numpy as np

Type = gguf.GGMLQuantizationType
LAYERS, WIDTH, INNER, HEADS, KEY_HEADS, HEAD, WORDS, EXPERTS = 2, 128, 256, 4, 2, 32, 96, 4


class Model:
    def __init__(self, path, architecture, matrix_type, words=WORDS):
        self.writer = writer = gguf.GGUFWriter(path, architecture)
        self.random = np.random.default_rng(7)
        self.matrix_type = matrix_type
        writer.add_block_count(LAYERS)
        writer.add_context_length(4096)
        writer.add_embedding_length(WIDTH)
        writer.add_feed_forward_length(INNER)
        writer.add_head_count(HEADS)
        writer.add_head_count_kv(KEY_HEADS)
        writer.add_key_length(HEAD)
        writer.add_value_length(HEAD)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_vocab_size(words)
        writer.add_tokenizer_model("none")
        self.matrix("token_embd", words, WIDTH)
        self.vector("output_norm.weight", WIDTH)
        for name, rows in (("q", HEADS * HEAD), ("k", KEY_HEADS * HEAD), ("v", KEY_HEADS * HEAD)):
            self.in_layers(self.matrix, f"attn_{name}", rows, WIDTH)
        self.in_layers(self.matrix, "attn_output", WIDTH, HEADS * HEAD)
        self.in_layers(self.vector, "attn_norm.weight", WIDTH)
        self.in_layers(self.vector, "ffn_norm.weight", WIDTH)

    def matrix(self, name, *shape, kind=None):
        kind = self.matrix_type if kind is None else kind
        weights = self.random.standard_normal(shape, np.float32) / shape[-1] ** 0.5
        self.writer.add_tensor(f"{name}.weight", gguf.quantize(weights, kind), raw_dtype=kind)

    def vector(self, name, length, low=0.5, high=1.5):
        self.writer.add_tensor(name, self.random.uniform(low, high, length).astype(np.float32))

    def in_layers(self, add, name, *arguments, **options):
        for layer in range(LAYERS):
            add(f"blk.{layer}.{name}", *arguments, **options)

    def feed_forward(self, suffix="", *experts):
        self.in_layers(self.matrix, f"ffn_gate{suffix}", *experts, INNER, WIDTH)
        self.in_layers(self.matrix, f"ffn_up{suffix}", *experts, INNER, WIDTH)
        self.in_layers(self.matrix, f"ffn_down{suffix}", *experts, WIDTH, INNER)

    def head_norms(self):
        self.in_layers(self.vector, "attn_q_norm.weight", HEAD)
        self.in_layers(self.vector, "attn_k_norm.weight", HEAD)

    def save(self):
        self.writer.write_header_to_file()
        self.writer.write_kv_data_to_file()
        self.writer.write_tensors_to_file()
        self.writer.close()


def llama(model):
    model.feed_forward()
    model.vector("rope_freqs.weight", HEAD // 2, 1, 8)


def qwen2(model):
    model.feed_forward()
    for name, heads in (("q", HEADS), ("k", KEY_HEADS), ("v", KEY_HEADS)):
        model.in_layers(model.vector, f"attn_{name}.bias", heads * HEAD, -1, 1)


def qwen3(model):
    model.feed_forward()
    model.head_norms()
    model.writer.add_rope_scaling_type(gguf.RopeScalingType.YARN)
    model.writer.add_rope_scaling_factor(4)
    model.writer.add_rope_scaling_orig_ctx_len(1024)


def gemma3(model):
    model.feed_forward()
    model.head_norms()
    model.in_layers(model.vector, "post_attention_norm.weight", WIDTH)
    model.in_layers(model.vector, "post_ffw_norm.weight", WIDTH)
    model.writer.add_sliding_window(8)
    model.writer.add_sliding_window_pattern(2)
    model.writer.add_rope_freq_base(1e6)


def qwen3moe(model):
    model.feed_forward("_exps", EXPERTS)
    model.head_norms()
    model.in_layers(model.matrix, "ffn_gate_inp", EXPERTS, WIDTH, kind=Type.F32)
    model.writer.add_expert_count(EXPERTS)
    model.writer.add_expert_used_count(2)
    model.writer.add_expert_feed_forward_length(INNER)


if __name__ == "__main__":
    for finish in (llama, qwen2, qwen3, gemma3, qwen3moe):
        for kind in (Type.F16, Type.Q8_0):
            name = finish.__name__
            made = Model(Path(sys.argv[1]) / f"{name}-{kind.name.lower()}.gguf", name, kind)
            finish(made)
            made.save()
