"""Attention as PyTorch's users would write it, on each of its back ends."""

from functools import partial

import torch
import torch.nn.functional as F
from cases import Case
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_forms import Call, Forms, Tensors


def visible_keys(case: Case, device: torch.device, length: int | None = None) -> torch.Tensor:
    """[Sq, Sk]: which keys each query sees, if the first `length` of them exist."""
    queries, keys = case.inputs["q"].shape[2], case.inputs["k"].shape[2]
    length = keys if length is None else min(max(length, 0), keys)
    seen = (torch.arange(keys, device=device) < length).expand(queries, keys)
    if (causal := case.attrs.get("causal", "none")) == "none":
        return seen
    shift = length - queries if causal == "bottom_right" else 0
    return seen.tril(shift).triu(shift + 1 - (case.attrs.get("window") or keys + queries))


def biases(mask: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return (mask if mask.is_floating_point() else torch.where(mask > 0, 0, -torch.inf)).to(dtype)


def dense_attention(case: Case, inputs: Tensors, copies: bool = True) -> Call:
    """With every key present. PyTorch's fused kernels have neither sinks nor a cap."""
    q, k, v = inputs["q"].to(inputs["k"].dtype), inputs["k"], inputs["v"]
    mask = biases(inputs["mask"], q.dtype) if "mask" in inputs else None
    if mask is None and case.attrs.get("window"):
        mask = torch.zeros((), dtype=q.dtype, device=q.device)
    causal = case.attrs.get("causal", "none")
    square = q.shape[2] == k.shape[2]
    is_causal = mask is None and (causal == "top_left" or (causal == "bottom_right" and square))
    if causal != "none" and not is_causal:
        if mask is None:
            from torch.nn.attention.bias import causal_lower_right  # slow to import

            mask = causal_lower_right(q.shape[2], k.shape[2])
        else:
            mask = torch.where(visible_keys(case, q.device), mask, -torch.inf)

    def attend() -> torch.Tensor:
        # The fused back ends need a unit last stride, so a caller pays for this copy.
        query, key, value = (
            t.contiguous() if copies and t.stride(-1) != 1 else t for t in (q, k, v)
        )
        return F.scaled_dot_product_attention(
            query,
            key,
            value,
            attn_mask=mask,
            is_causal=is_causal,
            scale=case.attrs.get("scale"),
            enable_gqa=q.shape[1] != k.shape[1],
        )

    return attend


def with_backend(backend: SDPBackend, call: Call) -> torch.Tensor:
    with sdpa_kernel(backend):
        return call()


def attention(case: Case, inputs: Tensors) -> Forms:
    attend = dense_attention(case, inputs)
    forms = {"eager": attend}
    if any(inputs[name].stride(-1) != 1 for name in "qkv"):
        forms = {"with_copy": attend, "no_copy": dense_attention(case, inputs, copies=False)}
    if inputs["q"].is_cuda and case.inputs["k"].dtype != "f32":
        forms["flash2"] = partial(with_backend, SDPBackend.FLASH_ATTENTION, attend)
        forms["cudnn"] = partial(with_backend, SDPBackend.CUDNN_ATTENTION, attend)
    return forms


def sparse_attention(case: Case, inputs: Tensors) -> Forms:
    """PyTorch has no such operator: its users would run dense attention."""
    return {"torch_dense": dense_attention(case, inputs)}
