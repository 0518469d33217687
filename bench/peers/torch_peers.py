"""Each operator as PyTorch's users would write it, in every form that is worth timing.

The first form is the plainest. Where none is "eager", the better of the first two stands for it.
"""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from cases import Case
from torch_attention import attention, sparse_attention
from torch_expression import Value, formula
from torch_forms import Forms, Tensors

FOUR_BIT_FORMATS = ("q4_0", "q4_1", "q4_k", "iq4_nl", "mxfp4")

DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i32": torch.int32,
    "i64": torch.int64,
    "i8": torch.int8,
    "u8": torch.uint8,
    "i16": torch.int16,
    "u16": torch.uint16,
    "u32": torch.uint32,
}


def overwritten(case: Case, inputs: Tensors) -> torch.Tensor | None:
    alias = case.outputs["y"].alias
    return inputs[alias] if alias else None


def as_output(case: Case, result: Value) -> torch.Tensor:
    """In y's type and layout. The check's results stay in double precision."""
    y, tensor = case.outputs["y"], torch.as_tensor(result)
    if tensor.dtype == torch.float64:
        return tensor
    if tensor.stride() == y.strides:
        return tensor.to(DTYPES[y.dtype])
    output = torch.empty_strided(y.shape, y.strides, dtype=DTYPES[y.dtype], device=tensor.device)
    return output.copy_(tensor)


def axis_list(case: Case) -> list[int]:
    return list(case.attrs.get("axis") or range(len(case.inputs["x"].shape)))


def reduce(case: Case, inputs: Tensors) -> Forms:
    functions = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax, "min": torch.amin}
    function: Callable[..., torch.Tensor] = functions[case.op]  # type: ignore[assignment]
    x, axes = inputs["x"], axis_list(case)
    return {"eager": lambda: function(x, dim=axes, keepdim=True)}


def single_axis(case: Case, default: int | None) -> int | None:
    axis = case.attrs.get("axis", default)
    return axis[0] if isinstance(axis, list) else axis


def arg_reduce(case: Case, inputs: Tensors) -> Forms:
    function = torch.argmax if case.op == "argmax" else torch.argmin
    x, axis = inputs["x"], single_axis(case, None)
    return {"eager": lambda: function(x, dim=axis, keepdim=True)}


def softmax(case: Case, inputs: Tensors) -> Forms:
    function = F.softmax if case.op == "softmax" else F.log_softmax
    x, axis = inputs["x"], single_axis(case, -1)
    return {"eager": lambda: function(x, dim=axis)}


def add(case: Case, inputs: Tensors) -> Forms:
    a, b, y = inputs["a"], inputs["b"], overwritten(case, inputs)
    if y is None:
        return {"eager": lambda: a + b}
    other = b if y is a else a
    return {"eager": lambda: y.add_(other)}


def elementwise(case: Case, inputs: Tensors) -> Forms:
    compute = formula(case.attrs["expression"])
    names = {name: case.attrs[name] for name in "stu" if name in case.attrs} | inputs

    def run() -> torch.Tensor:
        result = as_output(case, compute(names))
        return result.clone() if any(result is x for x in inputs.values()) else result

    return {"eager": run}


def norm(case: Case, inputs: Tensors) -> Forms:
    x, eps = inputs["x"], case.attrs.get("eps", 1e-5)
    weight, bias = (inputs[n].to(x.dtype) if n in inputs else None for n in ("weight", "bias"))

    def run() -> torch.Tensor:
        if case.op == "group_norm":
            return F.group_norm(x, case.attrs["groups"], weight, bias, eps)
        if case.op == "layer_norm":
            return F.layer_norm(x, x.shape[-1:], weight, bias, eps)
        y = F.rms_norm(x, x.shape[-1:], weight, eps)
        return y if bias is None else y + bias

    return {"eager": lambda: as_output(case, run())}


def rope(case: Case, inputs: Tensors) -> Forms:
    """As models do it: the tables are made beforehand, since all layers share them."""
    x, attrs = inputs["x"], case.attrs
    dims = attrs.get("dims", x.shape[-1])
    steps = torch.arange(0, dims, 2, device=x.device, dtype=torch.float64)
    frequencies = inputs.get("frequencies", attrs.get("base", 10000) ** (-steps / dims))
    angles = inputs["positions"].expand(x.shape[0], x.shape[2])[:, None, :, None] * frequencies
    cos, sin = ((attrs.get("scale", 1) * t).to(x.dtype) for t in (angles.cos(), angles.sin()))

    def run() -> torch.Tensor:
        if attrs.get("style") == "pairs":
            a, b = x[..., :dims:2], x[..., 1:dims:2]
            y = torch.stack([a * cos - b * sin, b * cos + a * sin], -1).flatten(-2)
        else:
            a, b = x[..., :dims].chunk(2, -1)
            y = torch.cat([a * cos - b * sin, b * cos + a * sin], -1)
        y = y if dims == x.shape[-1] else torch.cat([y, x[..., dims:]], -1)
        return y if y.dtype == torch.float64 else y.to(DTYPES[case.outputs["y"].dtype])

    return {"eager": run}


def spread_rows(count: int, rows: torch.Tensor) -> torch.Tensor:
    """Rows in range, as PyTorch needs them, and distinct where there are enough."""
    order = torch.randperm(max(count, rows.numel()), device=rows.device)
    return order[: rows.numel()].reshape(rows.shape) % count


def gather(case: Case, inputs: Tensors) -> Forms:
    x, shape = inputs["x"], case.outputs["y"].shape
    rows = spread_rows(x.shape[-2], inputs["rows"])
    if "format" in case.attrs:
        x = torch.rand((*x.shape[:-1], shape[-1]), dtype=torch.bfloat16, device=x.device)
    if x.dim() == 2:
        return {"eager": lambda: as_output(case, F.embedding(rows, x))}
    if rows.dim() == 1:
        return {"eager": lambda: as_output(case, x.index_select(-2, rows))}
    table = x.expand(*shape[:-2], *x.shape[-2:])
    return {"eager": lambda: as_output(case, table.gather(-2, rows[..., None].expand(shape)))}


def scatter(case: Case, inputs: Tensors) -> Forms:
    x, y = inputs["x"], inputs["y"]
    rows = spread_rows(y.shape[-2], inputs["rows"])
    shape = (*y.shape[:-2], *x.shape[-2:])
    if rows.dim() == 1:
        return {"eager": lambda: y.index_copy_(-2, rows, x.to(y.dtype).expand(shape))}
    places = rows[..., None].expand(shape)
    return {"eager": lambda: y.scatter_(-2, places, x.to(y.dtype).expand(shape))}


def top_k(case: Case, inputs: Tensors) -> Forms:
    return {"eager": lambda: inputs["x"].topk(case.attrs["k"]).indices}


def pool(case: Case, x: torch.Tensor) -> torch.Tensor:
    attrs = case.attrs
    kernel: list[int] = attrs["kernel"]
    stride = attrs.get("stride", kernel)
    padding = attrs.get("padding", [0] * len(kernel))
    flags = ["ceil_mode", "count_include_pad"]
    options = {name: attrs[name] for name in flags if name in attrs}
    options["divisor_override"] = attrs.get("divisor")
    if x.dim() == 3:  # what avg_pool1d does too, but it takes no divisor
        rows = F.avg_pool2d(x.unsqueeze(2), [1, *kernel], [1, *stride], [0, *padding], **options)
        return rows.squeeze(2)
    function = F.avg_pool2d if x.dim() == 4 else F.avg_pool3d
    return function(x, kernel, stride, padding, **options)


def in_both_layouts(run: Callable[..., torch.Tensor], *tensors: torch.Tensor) -> Forms:
    to_last = tensors[0].is_contiguous()
    others = [
        x.movedim(1, -1).contiguous().movedim(-1, 1) if to_last else x.contiguous() for x in tensors
    ]
    return {"same_layout": partial(run, *tensors), "other_layout": partial(run, *others)}


def avg_pool(case: Case, inputs: Tensors) -> Forms:
    return in_both_layouts(partial(pool, case), inputs["x"])


def max_pool(case: Case, inputs: Tensors) -> Forms:
    options = {name: value for name, value in case.attrs.items() if name != "kernel"}
    function = getattr(F, f"max_pool{inputs['x'].dim() - 2}d")
    return in_both_layouts(lambda x: function(x, case.attrs["kernel"], **options), inputs["x"])


def conv(case: Case, inputs: Tensors) -> Forms:
    attrs, axes = case.attrs, inputs["x"].dim() - 2
    options = {name: attrs[name] for name in ("stride", "dilation", "groups") if name in attrs}
    before = (attrs.get("padding", [0]) * axes)[:axes]
    after = (attrs.get("padding_end", before) * axes)[:axes]
    ends = [end for pair in zip(before[::-1], after[::-1], strict=True) for end in pair]
    finish = formula(attrs.get("epilogue", "x"))

    def run(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        x, padding = (x, before) if before == after else (F.pad(x, ends), 0)
        y = getattr(F, f"conv{axes}d")(x, w, inputs.get("bias"), padding=padding, **options)
        return torch.as_tensor(finish({**inputs, "x": y}))

    return in_both_layouts(run, inputs["x"], inputs["w"])


def vsa_combine(case: Case, inputs: Tensors) -> Forms:
    block = case.attrs["block"]
    coarse, sparse, gate = inputs["coarse"], inputs["sparse"], inputs.get("gate")
    in_place = overwritten(case, inputs) is sparse

    def broadcast() -> torch.Tensor:
        blocks, spread = sparse.unflatten(2, (-1, block)), coarse.unsqueeze(3)
        if gate is None:
            return blocks.add_(spread) if in_place else blocks + spread
        factor = gate.unflatten(2, (-1, block))
        return blocks.addcmul_(factor, spread) if in_place else blocks.addcmul(factor, spread)

    def unfused() -> torch.Tensor:
        expanded = coarse.unsqueeze(3).repeat(1, 1, 1, block, 1).flatten(2, 3)
        return sparse + (expanded if gate is None else gate * expanded)

    return {"eager": broadcast, "unfused": unfused}


def matmul(case: Case, inputs: Tensors) -> Forms:
    if (
        "epilogue" not in case.attrs
        and len({x.dtype for x in inputs.values()} | {DTYPES[case.outputs["y"].dtype]}) == 1
    ):
        return plain_matmul(case, inputs)
    finish = formula(case.attrs.get("epilogue", "x"))
    # PyTorch multiplies one type: b's if the precision allows, and otherwise the wider.
    dtype = inputs["b"].dtype
    if case.attrs.get("precision", "exact") == "exact":
        dtype = torch.promote_types(inputs["a"].dtype, dtype)

    def run() -> torch.Tensor:
        terms = {name: x.to(dtype) for name, x in inputs.items() if name in "abc"}
        return as_output(case, finish({"x": plain_matmul(case, terms)["eager"](), **inputs}))

    return {"eager": run}


def plain_matmul(case: Case, inputs: Tensors) -> Forms:
    a, b, c = inputs["a"], inputs["b"], inputs.get("c")
    alpha, beta = case.attrs.get("alpha", 1), case.attrs.get("beta", 1)
    if c is None or beta == 0:
        return {"eager": (lambda: a @ b) if alpha == 1 else (lambda: alpha * (a @ b))}
    if a.dim() > 3 or a.shape[:-2] != b.shape[:-2]:
        return {"eager": lambda: alpha * (a @ b) + beta * c}
    fused = getattr(torch, "addmm" if a.dim() == 2 else "baddbmm")
    y = overwritten(case, inputs)
    return {"eager": lambda: fused(c, a, b, beta=beta, alpha=alpha, out=y)}


def bf16_weights(case: Case, inputs: Tensors) -> torch.Tensor:
    """Of the shape that w has once it is decoded."""
    a, w = inputs["a"], inputs["w"]
    if "format" not in case.attrs:
        return w
    return torch.empty((*w.shape[:-1], a.shape[-1]), device=a.device).uniform_(-1, 1).bfloat16()


def quantized_matmul(case: Case, inputs: Tensors) -> Forms:
    """PyTorch has no such formats: its users keep bf16 weights, or repack them as its own int4."""
    a, w = inputs["a"].bfloat16(), bf16_weights(case, inputs)
    finish = formula(case.attrs.get("epilogue", "x"))
    forms: Forms = {"eager": lambda: finish({"x": a @ w.mT, **inputs})}
    if a.is_cuda and w.dim() == 2 and case.attrs["format"] in FOUR_BIT_FORMATS:
        (n, k), group = w.shape, 32
        nibbles = torch.randint(256, (n, k // 2), dtype=torch.uint8, device=a.device)
        packed = torch._convert_weight_to_int4pack(nibbles, 8)
        scales = torch.rand((k // group, n, 2), dtype=a.dtype, device=a.device)
        forms["int4"] = lambda: torch._weight_int4pack_mm(a, packed, group, scales)
    return forms


def indexed_matmul(case: Case, inputs: Tensors) -> Forms:
    """As models do it, an expert at a time, but with the rows sorted beforehand."""
    w = bf16_weights(case, inputs)
    tokens, used = inputs["experts"].shape
    a = inputs["a"].to(w.dtype).expand(tokens, used, -1).flatten(0, 1)
    experts = torch.rand(tokens, len(w), device=a.device).argsort()[:, :used].flatten()
    groups = [(int(e), (experts == e).nonzero()[:, 0]) for e in experts.unique()]
    y = a.new_empty(len(a), w.shape[1])

    def run() -> torch.Tensor:
        for expert, rows in groups:
            y[rows] = a[rows] @ w[expert].T
        return y

    return {"eager": run}


OPERATORS: dict[str, Callable[[Case, Tensors], Forms]] = {
    "sum": reduce,
    "mean": reduce,
    "max": reduce,
    "min": reduce,
    "argmax": arg_reduce,
    "argmin": arg_reduce,
    "softmax": softmax,
    "log_softmax": softmax,
    "add": add,
    "map": elementwise,
    "rms_norm": norm,
    "layer_norm": norm,
    "group_norm": norm,
    "rope": rope,
    "gather": gather,
    "scatter": scatter,
    "top_k": top_k,
    "avg_pool": avg_pool,
    "max_pool": max_pool,
    "conv": conv,
    "vsa_combine": vsa_combine,
    "matmul": matmul,
    "quantized_matmul": quantized_matmul,
    "indexed_matmul": indexed_matmul,
    "attention": attention,
    "block_sparse_attention": sparse_attention,
    "video_sparse_attention": sparse_attention,
}
