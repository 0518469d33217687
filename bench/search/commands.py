"""Runs tune-warm and tune-bench, found on PATH, for the benchmarks in this folder."""

import argparse
import json
import subprocess
import sys
from operator import itemgetter
from pathlib import Path
from typing import Any

Case = dict[str, Any]

PASSES = 3
WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, allow_abbrev=False)
    made.add_argument("folder", type=Path, help="an empty folder for caches and workloads")
    return made


def run(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)}: exit status {done.returncode}")
    return done.stdout


def write_workload(path: Path, cases: list[Case]) -> Path:
    path.write_text(json.dumps({"version": 1, "cases": cases}))
    return path


def by_name(result: dict[str, Any]) -> dict[str, Case]:
    return {case["name"]: case for case in result["cases"]}


def warm(cache: Path, *arguments: object) -> dict[str, Case]:
    return by_name(json.loads(run("tune-warm", "--cache", cache, "--json", *arguments)))


def bench(cache: Path, mode: str, *arguments: object) -> dict[str, Case]:
    output = cache.with_suffix(".bench.json")
    run("tune-bench", "--cache", cache, "--mode", mode, "--output-json", output, *arguments)
    return by_name(json.loads(output.read_text()))


def bench_in_turn(caches: list[Path], mode: str, *arguments: object) -> list[dict[str, Case]]:
    """Each cache's best of several passes, which alternate so that drift favours none."""
    passes = [[bench(cache, mode, *arguments) for cache in caches] for _ in range(PASSES)]
    return [
        {name: min((run[name] for run in runs), key=itemgetter("median_us")) for name in runs[0]}
        for runs in zip(*passes, strict=True)
    ]
