"""Picks a slice of each operand such that the slices form a whole, smaller problem.

Checking that problem needs megabytes of files where the case itself would need gigabytes.
"""

from math import prod

from cases import Case

MOST_ELEMENTS = 1 << 18

# For each axis of each operand: the name of the free index that runs along it, or None.
Labels = dict[str, list[str | None]]


def batch_labels(rank: int) -> list[str | None]:
    """Counted from the end, as broadcasting does."""
    return [f"batch{rank - axis}" for axis in range(rank)]


def along_kept_axes(case: Case, rank: int) -> list[str | None]:
    given = case.attrs.get("axis", -1 if "softmax" in case.op else [])
    axes = (given if isinstance(given, list) else [given]) or range(rank)
    spent = {axis % max(rank, 1) for axis in axes}
    return [None if axis in spent else f"axis{axis}" for axis in range(rank)]


def operand_labels(case: Case, name: str, rank: int) -> list[str | None]:
    if case.op in ("add", "map"):
        return batch_labels(rank)
    if case.op in ("rms_norm", "layer_norm", "top_k") or name in ("rows", "frequencies"):
        return [*batch_labels(rank - 1), None][:rank]
    if case.op in ("gather", "scatter"):
        return [*batch_labels(rank - 2), None, None if "format" in case.attrs else "column"]
    if name in ("kv_lengths", "sinks"):
        return ["head" if name == "sinks" else "batch"]
    if case.op == "indexed_matmul":
        rows: list[str | None] = ["token", None, None if name == "a" else "n"]
        return {"w": [None, "n", None], "experts": rows[:2]}.get(name, rows[3 - rank :])
    if case.op == "rope":
        axes: list[str | None] = (
            ["batch", "token"] if name == "positions" else ["batch", "head", "token", None]
        )
        return axes[len(axes) - rank :]
    if case.op.endswith("matmul"):
        matrix = {"a": ["m", None], "b": [None, "n"], "w": ["n", None]}.get(name, ["m", "n"])
        return [*batch_labels(rank - 2), *matrix[max(2 - rank, 0) :]]
    if case.op == "vsa_combine":
        return ["batch", "head", "row", None]
    if case.op == "conv":
        has_batches = name not in ("w", "bias") and rank == len(case.inputs["x"].shape)
        return ["batch" if has_batches else None, *[None] * (rank - 1)][:rank]
    if case.op.endswith("_pool"):
        return ["batch", "channel", *[None] * (rank - 2)]
    if case.op.endswith("attention"):
        full: list[str | None] = ["batch", "head", None, None]
        return full[4 - rank :]
    return along_kept_axes(case, rank)


def spread(extent: int, count: int) -> tuple[int, int]:
    """A start and a step that end on the last position. An odd step visits every lane of a tile."""
    step = max((extent - 1) // (count - 1), 1) if count > 1 else 1
    step -= step > 1 and step % 2 == 0
    return extent - 1 - step * (count - 1), step


def last_group(case: Case, shapes: dict[str, tuple[int, ...]]) -> dict[str, list[list[int]]]:
    """A group's channels are neighbours, so these cannot be spread."""
    batches, channels, *rest = shapes["x"]
    width = channels // case.attrs["groups"]
    group = [channels - width, width, 1]
    whole = [[batches - 1, 1, 1], group, *([0, extent, 1] for extent in rest)]
    return {name: whole if name in "xy" else [group] for name in shapes}


def choose_slices(case: Case) -> dict[str, list[list[int]]]:
    """For tune-bench --save-slices. Empty if the case is small enough to save whole."""
    shapes = {name: tensor.shape for name, tensor in (case.inputs | case.outputs).items()}
    if any(0 in shape for shape in shapes.values()):
        return {}
    if case.op == "group_norm":
        return last_group(case, shapes)
    labels = {name: operand_labels(case, name, len(shape)) for name, shape in shapes.items()}

    # Grouped heads and coarse rows give one index two extents: the smaller one counts.
    extents: dict[str, int] = {}
    for name, shape in shapes.items():
        for label, extent in zip(labels[name], shape, strict=True):
            if label and extent > 1:
                extents[label] = min(extent, extents.get(label, extent))
    counts = dict(extents)

    def triple(label: str | None, extent: int) -> list[int]:
        if label is None or extent == 1 or counts[label] == extents[label]:
            return [0, extent, 1]
        start, step = spread(extents[label], counts[label])
        group = extent // extents[label]
        return [start * group + group - 1, counts[label], step * group]

    while True:
        slices = {name: list(map(triple, labels[name], shape)) for name, shape in shapes.items()}
        largest = max(prod(count for _, count, _ in axes) for axes in slices.values())
        if largest <= MOST_ELEMENTS or max(counts.values(), default=1) == 1:
            return slices if counts != extents else {}
        widest = max(counts, key=counts.__getitem__)
        counts[widest] //= 2
