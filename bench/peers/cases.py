"""Cases as tune-bench lists them, so that every side runs what one reader understood."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Operand:
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    alias: str | None


@dataclass(frozen=True)
class Case:
    name: str
    op: str
    dtype: str
    workload: str
    tags: tuple[str, ...]
    attrs: Json
    inputs: dict[str, Operand]
    outputs: dict[str, Operand]


def parse_case(record: Json) -> Case:
    def operands(role: str) -> dict[str, Operand]:
        return {
            name: Operand(
                tensor["dtype"],
                tuple(tensor["shape"]),
                tuple(tensor["strides"]),
                tensor["offset"],
                tensor.get("alias"),
            )
            for name, tensor in record[role].items()
        }

    return Case(
        record["name"],
        record["op"],
        record["dtype"],
        record["workload"],
        tuple(record["tags"]),
        record["attrs"],
        operands("inputs"),
        operands("outputs"),
    )


def output_name(case: Case) -> str:
    """What tune-bench --save calls the result."""
    return "y.out" if "y" in case.inputs else "y"


def dense_twin(sparse: Case, cases: list[Case]) -> Case | None:
    """The case of plain dense attention on a sparse case's q, k and v, if there is one."""
    if sparse.op not in ("video_sparse_attention", "block_sparse_attention"):
        return None
    inputs = {name: sparse.inputs[name] for name in "qkv"}
    for case in cases:
        unmasked = case.attrs.get("causal", "none") == "none"
        if case.op == "attention" and unmasked and case.inputs == inputs:
            return case
    return None
