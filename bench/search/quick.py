"""Compares quick effort with a very long search: the time that it takes, and its winner's speed.

Each starts from an empty cache of its own, and tune-bench then times both winners. Where the quick
one is the faster, its speed counts as 1. A rerun in the same folder does only what remains.
Other options go to the quick tune-warm.
"""

from pathlib import Path
from statistics import geometric_mean

import commands

CASES = [
    "sum_elongated",
    "sum_short_axis",
    "softmax_square_f16",
    "log_softmax_vocab_A0",
    "pool2d_3x3",
    "square_f32_N1024",
    "odd_f16",
    "square_large_bf16",
    "decode_f16_M16",
    "attention_ragged",
]


def main() -> None:
    parser = commands.parser(__doc__)
    parser.add_argument("--long", type=float, default=300, help="seconds for each long search")
    parser.add_argument("--jobs", type=int, default=1, help="long searches at once")
    parser.add_argument("--case", action="append", help="only these cases")
    parser.add_argument("--workloads", type=Path, default=commands.WORKLOADS)
    options, quick_flags = parser.parse_known_args()
    names = options.case or CASES
    files = sorted(options.workloads.glob("*.json"))
    chosen = [*files, *(f"--case={name}" for name in names)]

    options.folder.mkdir(parents=True, exist_ok=True)
    quick_cache = options.folder / "quick.db"
    long_cache = options.folder / "long.db"
    tuned = commands.warm(quick_cache, *chosen, "--effort=quick", *quick_flags)
    long_search = ["--effort=exhaustive", f"--budget={options.long}", f"--jobs={options.jobs}"]
    commands.warm(long_cache, *chosen, *long_search)

    quick, long = commands.bench_in_turn([quick_cache, long_cache], "strict", *chosen)
    ratios = {name: min(1, long[name]["median_us"] / quick[name]["median_us"]) for name in names}
    print(f"{'case':24}{'tuned in':>10}{'quick us':>11}{'long us':>11}{'speed':>8}")
    for name in names:
        times = f"{quick[name]['median_us']:11.1f}{long[name]['median_us']:11.1f}"
        print(f"{name:24}{tuned[name]['seconds']:8.2f} s{times}{ratios[name]:8.3f}")
    print(f"longest quick search: {max(case['seconds'] for case in tuned.values()):.2f} s")
    print(f"geometric mean: {geometric_mean(ratios.values()):.3f}")


if __name__ == "__main__":
    main()
