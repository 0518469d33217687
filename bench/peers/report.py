"""Prints the results of compare.py: each peer's time, and Hone's speed as a ratio to it."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median

from cases import Json

ORDER = [
    "eager",
    "cuda_graph",
    "same_layout",
    "other_layout",
    "compiled",
    "unfused",
    "flash2",
    "cudnn",
]


def is_memory_bound(case: Json) -> bool:
    return not case["op"].endswith(("matmul", "attention"))


def timings_of(document: Json, case: Json) -> dict[str, Json]:
    """Those that succeeded. A wrong result has no time worth reporting."""
    timings = {name: timing for name, timing in case["timings"].items() if "error" not in timing}
    for other in document["cases"]:
        if other["name"] == case["dense_twin"] and "hone" in timings_of(document, other):
            timings["hone_dense"] = other["timings"]["hone"]
    if not case.get("check", {}).get("passed", True):
        timings.pop("hone", None)
    return timings


def ratios_of(timings: dict[str, Json]) -> dict[str, float]:
    if timings.get("hone", {}).get("median_us", 0) <= 0:
        return {}
    ours = timings["hone"]["median_us"]
    return {name: timing["median_us"] / ours for name, timing in timings.items() if name != "hone"}


def groups_of(cases: list[Json]) -> dict[str, list[Json]]:
    """By workload file, with products split by type: f32 does not use tensor cores."""
    groups: dict[str, list[Json]] = {}
    for case in cases:
        kind = (
            (" f32" if case["dtype"] == "f32" else " f16, bf16") if case["op"] == "matmul" else ""
        )
        groups.setdefault(case["workload"] + kind, []).append(case)
    return groups


def geometric_means(document: Json) -> dict[str, dict[str, Json]]:
    groups = groups_of(document["cases"])
    memory_bound = list(filter(is_memory_bound, document["cases"]))
    if len(groups_of(memory_bound)) > 1:
        groups["all memory-bound"] = memory_bound
    means: dict[str, dict[str, Json]] = {}
    for title, cases in groups.items():
        ratios = [ratios_of(timings_of(document, case)) for case in cases]
        means[title] = {}
        for column in in_order({column for ratio in ratios for column in ratio}):
            values = [ratio[column] for ratio in ratios if column in ratio]
            if cases is memory_bound and column not in ("eager", "compiled", "hone_untuned"):
                continue
            means[title][column] = {
                "ratio": geometric_mean(values),
                "worst": min(values),
                "cases": len(values),
                "of": len(cases),
            }
    return means


def in_order(columns: set[str]) -> list[str]:
    return [name for name in ORDER if name in columns] + sorted(columns - set(ORDER))


def copy_gb_per_s(document: Json) -> float:
    ours = document.get("ceiling", {}).get("copy_gb_per_s", 0)
    return max(ours, document.get("torch_copy_gb_per_s", 0))


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def table(rows: list[list[str]]) -> Iterator[str]:
    """The first and last columns are aligned left."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *middle, last in rows:
        cells = [cell.rjust(width) for cell, width in zip(middle, widths[1:], strict=False)]
        yield "  ".join([first.ljust(widths[0]), *cells, last]).rstrip()


def rate_cell(document: Json, case: Json, hone: Json) -> str:
    # With few rows, a product is as long as the reading of its weights.
    streams = case["op"].endswith("_matmul") and 10 * hone["tflop_per_s"] < hone["gb_per_s"]
    if not is_memory_bound(case) and not streams:
        return f"{hone['tflop_per_s']:.3g} TFLOP/s"
    copy = copy_gb_per_s(document)
    return f"{hone['gb_per_s']:.0f} GB/s" + (f" {hone['gb_per_s'] / copy:4.0%}" if copy else "")


def check_cell(case: Json) -> str:
    if "error" not in case.get("check", {}):
        return "-"
    return f"{'' if case['check']['passed'] else 'WRONG '}{case['check']['error']:.0e}"


def case_row(document: Json, case: Json, columns: list[str]) -> list[str]:
    timings = timings_of(document, case)
    ratios, hone = ratios_of(timings), timings.get("hone")
    peers = [
        (f"{timings[name]['median_us']:.1f}" if name in timings else "-")
        + (f" {ratios[name]:5.2f}x" if name in ratios else "")
        for name in columns
    ]
    if not hone:
        return [case["name"], "-", *peers, "-", check_cell(case), ""]
    knobs = ",".join(f"{name}={value}" for name, value in hone["knobs"].items())
    winner = f"{hone['variant']} {knobs} ({hone['origin']})"
    rate = rate_cell(document, case, hone)
    return [case["name"], f"{hone['median_us']:.1f}", *peers, rate, check_cell(case), winner]


def case_tables(document: Json) -> Iterator[str]:
    for title, cases in groups_of(document["cases"]).items():
        columns = in_order(
            {name for case in cases for name in timings_of(document, case)} - {"hone"}
        )
        yield ""
        yield from table(
            [
                [title, "hone us", *columns, "rate, of copy", "error", "variant"],
                *(case_row(document, case, columns) for case in cases),
            ]
        )


def memory_table(document: Json) -> Iterator[str]:
    columns = ["hone", "eager", "unfused"]
    rows = []
    for case in document["cases"]:
        sizes = [case["timings"].get(name, {}).get("scratch_bytes") for name in columns]
        if sizes[-1] is not None:
            cells = ("-" if size is None else f"{size / 2**20:.1f}" for size in sizes)
            rows.append([case["name"], *cells, ""])
    if rows:
        yield ""
        yield from table([["peak MiB beyond the operands", *columns, ""], *rows])


def summary_table(document: Json) -> Iterator[str]:
    rows = [
        [title, column, f"{mean['ratio']:.2f}x", f"{mean['worst']:.2f}x"]
        + [f"{mean['cases']} of {mean['of']}"]
        for title, means in geometric_means(document).items()
        for column, mean in means.items()
    ]
    yield ""
    yield from table([["Hone's speed", "over", "geometric mean", "worst", "cases"], *rows])


def host_latency(document: Json, column: str) -> str:
    timings = (case["timings"].get(column, {}) for case in document["cases"])
    times = [timing["host_us"] for timing in timings if "host_us" in timing]
    return f"{median(times):.1f} us" if times else "-"


def facts(document: Json) -> Iterator[str]:
    yield ""
    yield f"{document['device']}; {document.get('torch', 'no PyTorch')}"
    yield f"{document['trials']} trials and {document['source_builds']} source builds while timing"
    if "tuning" in document:
        yield "tuning: {seconds:.0f} s, {trials} trials, {effort} effort".format(
            **document["tuning"]
        )
    for name, rate in document.get("ceiling", {}).items():
        yield f"ceiling, {name}: {rate:.4g}"
    if "torch_copy_gb_per_s" in document:
        yield f"PyTorch's copy: {document['torch_copy_gb_per_s']:.4g} GB/s"
    if document.get("on_gpu"):
        hone, eager = host_latency(document, "hone"), host_latency(document, "eager")
        yield f"median host time a call: Hone {hone}, PyTorch eager {eager}"
    elif "load" in document:  # threads that spin, as the peers' do, suffer most from other work
        yield f"load average at the start: {document['load']:.1f}; compare only on an idle machine"
    if "openblas" in document:
        yield f"OpenBLAS and its kernels: {printable(document['openblas'])}"
    if "clblast_tuner" in document:
        yield "CLBlast's tuner: {seconds:.0f} s, {tried} tried".format(**document["clblast_tuner"])
    for name, seconds in document.get("first_result_seconds", {}).items():
        yield f"process start to first result, {name}: {seconds:.2f} s"


def troubles(document: Json) -> Iterator[str]:
    yield from document.get("problems", [])
    for case in document["cases"]:
        for column, timing in case["timings"].items():
            if "error" in timing:
                yield f"{case['name']}, {column}: {timing['error'][:400]}"


def render(document: Json) -> str:
    heading = "Times are medians in us. A ratio is the peer's time over Hone's: above 1, Hone wins."
    parts = (case_tables, memory_table, summary_table, facts)
    lines = [heading, *(line for part in parts for line in part(document))]
    return "\n".join(lines + [f"not done: {printable(line)}" for line in troubles(document)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="from compare.py --output-json")
    for path in parser.parse_args().results:
        print(render(json.loads(path.read_text())))


if __name__ == "__main__":
    main()
