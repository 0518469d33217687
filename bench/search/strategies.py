"""Ranks Kernel Tuner's strategies in simulation on recorded spaces, by search-replay's score."""

import argparse
import csv
import json
import random
import statistics
import tempfile
import warnings
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np

STRATEGIES = [
    "bayes_opt",
    "diff_evo",
    "dual_annealing",
    "genetic_algorithm",
    "greedy_ils",
    "greedy_mls",
    "pso",
    "simulated_annealing",
]


class Space:
    """A recorded space, as a cache file of Kernel Tuner's."""

    def __init__(self, path: Path, cache: Path) -> None:
        header, *rows = filter(None, csv.reader(path.read_text("utf-8-sig").splitlines()))
        names = header[:-1]
        self.times = {tuple(map(int, row[:-1])): float(row[-1] or "inf") for row in rows}
        self.knobs = {name: sorted(set(values)) for name, values in zip(names, zip(*self.times))}
        self.cache = cache
        failure = {"time": "RuntimeFailedConfig", "__error__": "RuntimeFailedConfig"}
        results = {
            ",".join(map(str, point)): dict(zip(names, point))
            | ({"time": time} if time < np.inf else failure)
            for point, time in self.times.items()
        }
        fields = {"device_name": "recorded", "kernel_name": "k", "tune_params_keys": names}
        cache.write_text(json.dumps(fields | {"cache": results}, indent=0))

    def score(self, strategy: str, evaluations: int, seed: int) -> float:
        random.seed(seed)
        np.random.seed(seed)
        points = frozenset(self.times)

        def has_row(*given: Any) -> bool:
            """It is given the values, or a dict of them."""
            is_dict = isinstance(given[0], dict)
            return (tuple(given[0][name] for name in self.knobs) if is_dict else given) in points

        _, found = kernel_tuner.tune_kernel(
            "k",
            "kernel void k() {}",
            1,
            [],
            self.knobs,
            restrictions=has_row,
            lang="OpenCL",
            cache=self.cache,
            simulation_mode=True,
            strategy=strategy,
            strategy_options={"max_fevals": evaluations},
            quiet=True,
        )
        return min(self.times.values()) / found["best_config"]["time"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", type=Path, nargs="+", metavar="SPACE.csv")
    parser.add_argument(
        "--evaluations", type=int, default=100, help="about what fits in a live run"
    )
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        spaces = [Space(path, Path(folder, f"{at}.json")) for at, path in enumerate(options.spaces)]
        for strategy in STRATEGIES:
            scores = [
                statistics.mean(
                    space.score(strategy, options.evaluations, seed) for space in spaces
                )
                for seed in range(options.seeds)
            ]
            error = np.std(scores, ddof=1) / np.sqrt(options.seeds)
            print(f"{strategy:20} {np.mean(scores):.3f} ({error:.3f})", flush=True)


if __name__ == "__main__":
    main()
