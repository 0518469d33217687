"""Measures what buckets cost, on random shapes.

Each shape runs with three winners: its own, that of another random shape in its bucket, and that
of the bucket with one extent doubled or halved. Each kind is tuned into a cache of its own,
at quick effort. Other options go to tune-warm.
"""

import math
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean

import commands

RELATIVES_TRIED = 200

# An operator's tensors and attributes for some extents, and the range of each extent.
Layout = Callable[..., commands.Case]
FAMILIES: list[tuple[str, Layout, list[tuple[int, int]]]] = [
    (
        "sum",
        lambda a, b, c: {"tensors": {"x": [a, b, c]}, "attrs": {"axis": 1}},
        [(8, 128), (256, 8192), (8, 128)],
    ),
    ("softmax", lambda a, b: {"tensors": {"x": [a, b]}}, [(256, 8192), (64, 8192)]),
    ("matmul", lambda m, n, k: {"tensors": {"a": [m, k], "b": [k, n]}}, [(64, 3072)] * 3),
    (
        "max",
        lambda a, b: {"tensors": {"x": [a, b]}, "attrs": {"axis": 1}},
        [(64, 8192), (64, 8192)],
    ),
    (
        "avg_pool",
        lambda c, h, w: {"tensors": {"x": [8, c, h, w]}, "attrs": {"kernel": [3, 3]}},
        [(16, 128), (24, 224), (24, 224)],
    ),
]


@dataclass(frozen=True)
class Shape:
    family: int
    dtype: str
    extents: tuple[int, ...]

    def case(self, name: str) -> commands.Case:
        op, layout, _ = FAMILIES[self.family]
        return {"name": name, "op": op, "dtype": self.dtype, **layout(*self.extents)}

    def __str__(self) -> str:
        return f"{FAMILIES[self.family][0]} {self.dtype} {'x'.join(map(str, self.extents))}"


def draw_shape(family: int, draw: random.Random) -> Shape:
    """Log-uniform extents; half of the shapes have multiples of 8, as most real ones do."""
    step = draw.choice([1, 8])
    sizes = [low * (high / low) ** draw.random() for low, high in FAMILIES[family][2]]
    extents = tuple(math.ceil(size / step) * step for size in sizes)
    return Shape(family, draw.choice(["f32", "f16"]), extents)


def jiggle(shape: Shape, draw: random.Random) -> Shape:
    """Moves each extent by up to a factor of two, keeping its remainder by 8."""
    moves = [round(extent * (2 ** draw.uniform(-1, 1) - 1) / 8) * 8 for extent in shape.extents]
    pairs = zip(shape.extents, moves, strict=True)
    return replace(shape, extents=tuple(max(extent + move, 3) for extent, move in pairs))


def step_aside(shape: Shape, draw: random.Random) -> Shape:
    extents = list(shape.extents)
    axis = draw.randrange(len(extents))
    extents[axis] += round(extents[axis] * draw.choice([-0.5, 1]) / 8) * 8
    return replace(shape, extents=tuple(extents))


def write_shapes(path: Path, shapes: list[Shape]) -> Path:
    return commands.write_workload(path, [shape.case(f"s{i}") for i, shape in enumerate(shapes)])


def choose_relatives(folder: Path, groups: list[list[Shape]], same_key: bool) -> list[Shape]:
    """From each group, the first other shape whose key is, or is not, that of its first."""
    shapes = [shape for group in groups for shape in group]
    workload = write_shapes(folder / "relatives.json", shapes)
    listed = commands.warm(folder / "unused.db", workload, "--dry-run")
    keys = {shape: listed[f"s{i}"]["key"] for i, shape in enumerate(shapes)}
    return [
        next(s for s in others if s != first and (keys[s] == keys[first]) == same_key)
        for first, *others in groups
    ]


def main() -> None:
    parser = commands.parser(__doc__)
    parser.add_argument("--shapes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--together", action="store_true", help="tune the caches at once; set HONE_TIMING_LOCK"
    )
    options, warm_flags = parser.parse_known_args()
    folder = options.folder
    folder.mkdir(parents=True, exist_ok=True)

    draw = random.Random(options.seed)
    shapes = [draw_shape(i % len(FAMILIES), draw) for i in range(options.shapes)]
    near = [[shape, *(jiggle(shape, draw) for _ in range(RELATIVES_TRIED))] for shape in shapes]
    aside = [[shape, *(step_aside(shape, draw) for _ in range(20))] for shape in shapes]
    tuned_on = {
        "exact": shapes,
        "bucket": choose_relatives(folder, near, same_key=True),
        "neighbour": choose_relatives(folder, aside, same_key=False),
    }

    def tune(kind: str) -> Path:
        cache = folder / f"{kind}.db"
        workload = write_shapes(folder / f"{kind}.json", tuned_on[kind])
        commands.warm(cache, workload, "--effort=quick", *warm_flags)
        return cache

    with ThreadPoolExecutor(len(tuned_on) if options.together else 1) as pool:
        caches = list(pool.map(tune, tuned_on))
    exact, bucket, neighbour = commands.bench_in_turn(caches, "cached", folder / "exact.json")
    report(shapes, exact, bucket, neighbour)


def report(
    shapes: list[Shape],
    exact: dict[str, commands.Case],
    bucket: dict[str, commands.Case],
    neighbour: dict[str, commands.Case],
) -> None:
    def speed(timed: dict[str, commands.Case], name: str) -> float:
        return float(exact[name]["median_us"] / timed[name]["median_us"])

    print(f"{'shape':32}{'exact us':>10}{'bucket':>8}{'neighbour':>11}  served by")
    for shape, name in zip(shapes, exact, strict=True):
        speeds = f"{speed(bucket, name):8.3f}{speed(neighbour, name):11.3f}"
        print(f"{shape!s:32}{exact[name]['median_us']:10.1f}{speeds}  {neighbour[name]['origin']}")
    for title, timed in (("the bucket's", bucket), ("a neighbour's", neighbour)):
        print(f"{title} winner: {geometric_mean(speed(timed, name) for name in exact):.3f}")


if __name__ == "__main__":
    main()
