"""Checks what tune-bench saved against PyTorch in double precision, on the host."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from cases import Case, Json, output_name
from torch_attention import biases, visible_keys
from torch_expression import formula
from torch_forms import Tensors
from torch_peers import DTYPES, OPERATORS

# On the norm of the error over the norm of the result. TF32, near 3e-4, fails as f32.
TOLERANCES = {"f32": 5e-5, "f16": 1.5e-3, "bf16": 1.2e-2}
CHECKED_ROWS = 256
CHECKED_BLOCKS = 12

torch.set_num_threads(1)  # the other cores are preparing cases, or keeping a GPU fed

Pair = tuple[torch.Tensor, torch.Tensor]  # what Hone gave, and what is right


def load(folder: Path, name: str) -> torch.Tensor:
    tensor = torch.from_numpy(np.load(folder / f"{name}.npy"))
    return tensor.double() if tensor.is_floating_point() else tensor.long()


def softmax_product(scores: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """A row whose keys are all hidden gives zeros."""
    return torch.softmax(scores, dim=-1).nan_to_num() @ values


def scale_of(case: Case) -> float:
    return case.attrs.get("scale") or case.inputs["q"].shape[-1] ** -0.5


def some_of(count: int, most: int) -> torch.Tensor:
    return torch.linspace(0, count - 1, min(count, most)).round().long()


def attention(case: Case, inputs: Tensors, y: torch.Tensor) -> Pair:
    q, mask = inputs["q"], inputs.get("mask")
    k, v = (inputs[name].repeat_interleave(q.shape[1] // inputs[name].shape[1], 1) for name in "kv")
    rows = some_of(q.shape[2], CHECKED_ROWS)
    scores = q[:, :, rows] @ k.mT * scale_of(case)
    if cap := case.attrs.get("softcap"):
        scores = cap * torch.tanh(scores / cap)
    if mask is not None:
        scores += biases(mask, q.dtype).expand(*q.shape[:3], k.shape[2])[:, :, rows]
    lengths = inputs["kv_lengths"].tolist() if "kv_lengths" in inputs else [k.shape[2]] * len(q)
    for batch, length in enumerate(lengths):
        scores[batch].masked_fill_(~visible_keys(case, q.device, length)[rows], -torch.inf)
        v[batch, :, max(length, 0) :] = 0
    if "sinks" in inputs:
        sinks = inputs["sinks"][:, None, None].expand(*scores.shape[:3], 1)
        scores, v = torch.cat([scores, sinks], -1), torch.nn.functional.pad(v, (0, 0, 0, 1))
    return y[:, :, rows], softmax_product(scores, v)


def decoded(case: Case, blocks: torch.Tensor) -> torch.Tensor:
    if "format" not in case.attrs:
        return blocks
    import gguf  # only these cases need it

    kind = gguf.GGMLQuantizationType[case.attrs["format"].upper()]
    return torch.from_numpy(gguf.dequantize(blocks.byte().numpy(), kind)).double()


def weights_product(case: Case, inputs: Tensors) -> torch.Tensor:
    a, w = inputs["a"], decoded(case, inputs["w"])
    if case.op == "quantized_matmul":
        x = a @ w.mT
    else:
        chosen = [(inputs["experts"] == expert)[..., None] for expert in range(len(w))]
        x = torch.stack([rows * (a @ own.T) for rows, own in zip(chosen, w, strict=True)]).sum(0)
    return formula(case.attrs.get("epilogue", "x"))({"x": x, **inputs})


class Blocks:
    """One head's tensor as [blocks, rows, D], with its padding zeroed."""

    def __init__(self, tensor: torch.Tensor, block: int, sizes: torch.Tensor | None) -> None:
        rows = tensor.unflatten(0, (-1, block))
        self.sizes = torch.full(rows.shape[:1], block) if sizes is None else sizes.clamp(0, block)
        self.real = torch.arange(block) < self.sizes[:, None]
        self.rows = torch.where(self.real[..., None], rows, 0)

    def means(self) -> torch.Tensor:
        return self.rows.sum(1) / self.sizes.clamp(min=1)[:, None]


def attend_to_blocks(
    queries: torch.Tensor, k: Blocks, v: Blocks, chosen: torch.Tensor, scale: float
) -> torch.Tensor:
    chosen = chosen[(chosen >= 0) & (chosen < len(k.sizes))]
    real = k.real[chosen]
    return softmax_product(queries @ k.rows[chosen][real].mT * scale, v.rows[chosen][real])


def block_sparse_head(case: Case, head: Tensors, y: torch.Tensor) -> Pair:
    block = case.attrs["block"]
    q = head["q"].unflatten(0, (-1, block))
    k, v = (Blocks(head[name], block, head.get("kv_sizes")) for name in "kv")
    checked = some_of(len(q), CHECKED_BLOCKS)
    right = [attend_to_blocks(q[i], k, v, head["blocks"][i], scale_of(case)) for i in checked]
    return y.unflatten(0, (-1, block))[checked], torch.stack(right)


def clearest_choices(ranked: torch.Tensor, topk: int) -> torch.Tensor:
    """The query blocks furthest from a tie, which another precision might break another way."""
    if topk >= ranked.shape[1]:
        return some_of(len(ranked), CHECKED_BLOCKS)
    margins = (ranked[:, topk - 1] - ranked[:, topk]).nan_to_num(nan=torch.inf)
    return margins.argsort(descending=True)[: min(CHECKED_BLOCKS, (len(ranked) + 1) // 2)]


def video_sparse_head(case: Case, head: Tensors, y: torch.Tensor) -> Pair:
    block, topk, scale = case.attrs["block"], case.attrs["topk"], scale_of(case)
    q = Blocks(head["q"], block, head.get("q_sizes"))
    k, v = (Blocks(head[name], block, head.get("kv_sizes")) for name in "kv")
    scores = (q.means() @ k.means().mT * scale).masked_fill(k.sizes == 0, -torch.inf)
    coarse = softmax_product(scores, v.means())
    ranked, order = scores.sort(dim=1, descending=True, stable=True)

    checked = clearest_choices(ranked, topk)
    sparse = torch.stack(
        [attend_to_blocks(q.rows[i], k, v, order[i, :topk], scale) for i in checked]
    )
    gate = head["gate"].unflatten(0, (-1, block))[checked] if "gate" in head else 1
    right = torch.where(q.real[checked, :, None], sparse + gate * coarse[checked, None], 0)
    return y.unflatten(0, (-1, block))[checked], right


def sparse_attention(case: Case, inputs: Tensors, y: torch.Tensor) -> Pair:
    check_head = video_sparse_head if case.op == "video_sparse_attention" else block_sparse_head
    heads = y.shape[1]
    pairs = []
    for batch, head in np.ndindex(*y.shape[:2]):
        own = {
            name: tensor[batch, head * tensor.shape[1] // heads] if tensor.dim() == 4 else tensor
            for name, tensor in inputs.items()
        }
        pairs.append(check_head(case, own, y[batch, head]))
    return torch.cat([pair[0] for pair in pairs]), torch.cat([pair[1] for pair in pairs])


def rows_of(table: torch.Tensor, rows: torch.Tensor, shape: torch.Size) -> Pair:
    """The table's rows at that shape, and which of them exist."""
    places = rows[..., None].expand(shape)
    exists = (places >= 0) & (places < table.shape[-2])
    whole = table.expand(*shape[:-2], *table.shape[-2:])
    return whole.gather(-2, places * exists), exists


def scatter(inputs: Tensors, y: torch.Tensor) -> Pair:
    x = inputs["x"].expand(*y.shape[:-2], *inputs["x"].shape[-2:])
    past_the_end = y.shape[-2]
    places = inputs["rows"][..., None].expand(x.shape)
    places = torch.where((places >= 0) & (places < past_the_end), places, past_the_end)
    padded = torch.nn.functional.pad(inputs["y"], (0, 0, 0, 1))
    return y, padded.scatter(-2, places, x)[..., :past_the_end, :]


def result_and_reference(case: Case, inputs: Tensors, y: torch.Tensor) -> Pair:
    if case.op == "attention":
        return attention(case, inputs, y)
    if case.op.endswith("sparse_attention"):
        return sparse_attention(case, inputs, y)
    if case.op.endswith("_matmul"):
        return y, weights_product(case, inputs)
    if case.op == "gather":
        found, exists = rows_of(decoded(case, inputs["x"]), inputs["rows"], y.shape)
        return y, torch.where(exists, found, 0)
    if case.op == "scatter":
        return scatter(inputs, y)
    if case.op == "top_k":  # topk breaks ties as it likes
        return y, inputs["x"].argsort(dim=-1, descending=True, stable=True)[..., : y.shape[-1]]
    if case.op == "map":
        doubles = {name: x.double() for name, x in inputs.items()}
        right = OPERATORS["map"](case, doubles)["eager"]().expand(y.shape)
        return y, right if y.is_floating_point() else right.long().to(
            DTYPES[case.outputs["y"].dtype]
        ).long()
    if case.op == "group_norm":  # a slice may have fewer groups
        groups = case.attrs["groups"] * y.shape[1] // case.inputs["x"].shape[1]
        case = replace(case, attrs=case.attrs | {"groups": groups})
    if case.op == "vsa_combine":  # a slice has fewer rows for each coarse one
        case = replace(case, attrs={"block": y.shape[2] // inputs["coarse"].shape[2]})
    plainest = next(iter(OPERATORS[case.op](case, inputs).values()))
    return y, plainest().reshape(y.shape)


def relative_error(result: torch.Tensor, right: torch.Tensor) -> float:
    """Infinite if they disagree on any integer, infinity or NaN."""
    if not result.is_floating_point():
        return 0.0 if torch.equal(result, right) else torch.inf
    finite = right.isfinite()
    if not torch.allclose(result[~finite], right[~finite], equal_nan=True):
        return torch.inf
    error = (result[finite] - right[finite]).norm().nan_to_num(nan=torch.inf, posinf=torch.inf)
    return float(error / right[finite].norm()) if error > 0 else 0.0


def check(case: Case, folder: Path) -> Json:
    inputs = {name: load(folder, name) for name in case.inputs}
    result, right = result_and_reference(case, inputs, load(folder, output_name(case)))
    error = relative_error(result, right)
    narrows = case.attrs.get("precision", "exact") != "exact"
    return {
        "passed": error <= TOLERANCES.get("bf16" if narrows else case.outputs["y"].dtype, 0),
        "error": min(error, 1e30),  # JSON has no infinity
        "elements": result.numel(),
    }
