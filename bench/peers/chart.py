"""Draws the results of compare.py: a dot for each case, and a mark for each geometric mean."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

from cases import Json
from report import groups_of, ratios_of, timings_of

PEERS = {
    "eager": "PyTorch",
    "flash2": "FlashAttention-2",
    "cudnn": "cuDNN",
    "torch_dense": "PyTorch, dense",
    "clblast": "CLBlast",
    "openblas": "OpenBLAS",
}


def rows_of(documents: list[Json]) -> dict[str, list[float]]:
    rows: dict[str, list[float]] = {}
    for document in documents:
        for title, cases in groups_of(document["cases"]).items():
            ratios = [ratios_of(timings_of(document, case)) for case in cases]
            for column, peer in PEERS.items():
                if values := [ratio[column] for ratio in ratios if column in ratio]:
                    rows.setdefault(f"{title}  vs {peer}", []).extend(values)
    return rows


def draw(documents: list[Json], path: Path) -> None:
    from matplotlib.figure import Figure  # optional, so imported only when a chart is wanted

    rows = rows_of(documents)
    figure = Figure(figsize=(8, 1.3 + 0.36 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="0.3", linewidth=1)
    for line, ratios in enumerate(rows.values()):
        mean = geometric_mean(ratios)
        colours = ["#1b6ca8" if ratio >= 1 else "#c8553d" for ratio in ratios]
        axes.scatter(ratios, [line] * len(ratios), s=22, c=colours, alpha=0.55, linewidths=0)
        axes.scatter([mean], [line], s=260, marker="|", c="black", linewidths=2)
        axes.text(1.01, line, f"{mean:.2f}x", va="center", transform=axes.get_yaxis_transform())
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.3g}x")
    axes.set_yticks(range(len(rows)), list(rows), parse_math=False)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.grid(axis="x", color="0.9")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Hone's speed over the peer's: each case, and the geometric mean")
    axes.set_title(documents[0]["device"], loc="left", parse_math=False)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="from compare.py --output-json")
    parser.add_argument("--output", type=Path, required=True, help="a .png or .svg file")
    options = parser.parse_args()
    draw([json.loads(path.read_text()) for path in options.results], options.output)


if __name__ == "__main__":
    main()
