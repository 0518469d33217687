"""Times Hone beside whichever peers are present, in one run and by one method.

Hone's outputs are checked against PyTorch's in double precision. docs/benchmarks.md has the method.
"""

import argparse
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import chart
import first_result
import report
import torch_side
from cases import Case, output_name, parse_case
from hone_side import Bench, Deadline, find_program
from results import Results
from slices import choose_slices

ROOT = Path(__file__).resolve().parent.parent.parent
PEERS = ["torch", "compiled", "untuned", "clblast", "openblas", "ceiling", "first-result"]
MOST_CASES_A_PROCESS = 200


def peer_list(text: str) -> list[str]:
    names = PEERS if text == "all" else [name for name in text.split(",") if name]
    if unknown := set(names) - set(PEERS):
        raise argparse.ArgumentTypeError(f"{', '.join(unknown)} is not among {', '.join(PEERS)}")
    return names


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help="by default, bench/workloads/*.json")
    add("--tags", help="as for tune-bench")
    add("--case", action="append", default=[], metavar="GLOB", help="as for tune-bench")
    add("--device", help="as for tune-bench")
    add("--cache", help="as for tune-bench")
    add("--mode", help="as for tune-bench")
    add("--build", type=Path, default=ROOT / "build", help="the folder that has the programs")
    add("--peers", type=peer_list, default=["torch"], help=f"all, or some of {','.join(PEERS)}")
    add("--tune", choices=["quick", "normal", "exhaustive"], help="run tune-warm first")
    add("--variant", metavar="NAME,..", help="time these variants too")
    add("--knobs", action="append", default=[], help="with one --variant; may be repeated")
    add("--no-tuned", action="store_true", help="the first --variant stands for Hone")
    add("--clblast-parameters", type=Path, metavar="FILE", help="from clblast_tune.py")
    add("--sustained", action="store_true", help="as for tune-bench; on a GPU, adds CUDA graphs")
    add("--no-check", action="store_true", help="rely on tune-bench's own check")
    add(
        "--jobs", type=int, default=4, help="processes that tune or prepare cases at once, on a GPU"
    )
    add("--time-limit", type=float, metavar="SECONDS", help="then report what is done")
    add("--output-json", type=Path, metavar="FILE")
    add("--output-text", type=Path, metavar="FILE", help="a copy of the tables")
    add("--chart", type=Path, metavar="FILE", help="a .png or .svg; needs matplotlib")
    return parser


def shipped_workloads() -> list[str]:
    return sorted(map(str, (ROOT / "bench/workloads").glob("*.json")))


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_intermixed_args()
    if (options.no_tuned or options.knobs) and not options.variant:
        parser.error("--no-tuned and --knobs need --variant")
    if options.jobs < 1:
        parser.error(f"--jobs is {options.jobs}; it must be at least 1")
    for path in (options.output_json, options.output_text, options.chart):
        if path and not path.parent.is_dir():
            parser.error(f"cannot write {path}: there is no folder {path.parent}")
    options.workloads = options.workloads or shipped_workloads()
    return options


def flags_of(options: argparse.Namespace, *names: str) -> list[str]:
    flags = []
    for name in names:
        value = getattr(options, name)
        flags += [
            f"--{name}={one}" for one in (value if isinstance(value, list) else [value]) if one
        ]
    return flags


def saved_folder(scratch: Path, name: str) -> Path:
    """Where tune-bench --save puts a case."""
    escaped = name.replace("%", "%25").replace("/", "%2F")
    return scratch / "saved" / ("%2E" + escaped[1:] if escaped[0] == "." else escaped)


class Comparison:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.problems: list[str] = []
        self.deadline = Deadline(options.time_limit)
        program = find_program(options.build, "tune-bench")
        if not program:
            raise ValueError(
                f"there is no tune-bench in {options.build}; build it, or give --build"
            )
        flags = flags_of(options, "cache") + ["--sustained"] * options.sustained
        self.bench = Bench(program, options.workloads, flags, self.deadline)

        listing, _, ending = self.bench.run(["--list", *flags_of(options, "tags", "case")])
        if not listing:
            raise ValueError(ending)
        self.cases = [parse_case(record) for record in listing["cases"]]
        self.on_gpu = listing["device_kind"] == "gpu"
        self.jobs = options.jobs if self.on_gpu else 1
        self.cache_bytes = listing["device_cache_bytes"]
        self.results = Results(options.output_json, listing["device"], self.cases)
        self.results.note(on_gpu=self.on_gpu, problems=self.problems, load=os.getloadavg()[0])
        self.results.note(sustained=options.sustained)
        self.with_torch = bool({"torch", "compiled"} & set(options.peers))
        if self.with_torch and not find_spec("torch"):
            self.problems.append("PyTorch is not installed, so it is neither timed nor checked")
            self.with_torch = False
        self.checks = self.with_torch and not options.no_check

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.problems.append(f"{what}: {error}")

    def program(self, name: str) -> Path:
        if path := find_program(self.options.build, name):
            return path
        raise FileNotFoundError(f"{name} is not built")

    def tune(self) -> None:
        flags = flags_of(self.options, "cache", "tags", "case")
        command = [self.program("tune-warm"), *self.options.workloads, *flags, "--json"]
        command += [f"--effort={self.options.tune}", f"--jobs={self.jobs}"]
        done = subprocess.run(command, stdout=subprocess.PIPE, timeout=self.options.time_limit)
        summary = json.loads(done.stdout)
        facts = {"seconds": summary["seconds"], "trials": summary["trials"]}
        self.results.note(tuning=facts | {"effort": self.options.tune})

    def hone_flags(self) -> list[str]:
        options = self.options
        flags = flags_of(options, "mode", "variant", "knobs")
        flags += [] if options.no_tuned else ["--tuned"]
        flags += ["--untuned"] if "untuned" in options.peers and not options.no_tuned else []
        if self.checks:
            path = self.scratch / "slices.json"
            path.write_text(json.dumps({case.name: choose_slices(case) for case in self.cases}))
            flags += [f"--save={self.scratch / 'saved'}", f"--save-slices={path}"]
        return flags

    def hone_column(self, choice: str | None) -> str:
        main = "tuned"
        if self.options.no_tuned:
            main = ":".join([self.options.variant.split(",")[0], *self.options.knobs[:1]])
        return "hone" if choice in (main, None) else f"hone_{choice}"

    def time_hone(self, cases: list[Case], flags: list[str]) -> None:
        for document in self.bench.measure([case.name for case in cases], flags):
            self.results.add_bench(document, self.hone_column)

    def time_library(self, column: str, library: str, **variables: str) -> None:
        """The libraries run as variants of matmul, and so are checked and timed as Hone is."""
        names = [case.name for case in self.cases if (case.op, case.dtype) == ("matmul", "f32")]
        with self.surviving(column):
            flags = [f"--variant=peer.{library}", "--mode=cached", "--cache=:memory:"]
            flags.append(f"--plugin={self.program(f'peer-{library}.so')}")
            for document in replace(self.bench, environment=variables).measure(names, flags):
                self.results.add_bench(document, lambda _: column)

    def time_openblas(self) -> None:
        """An old OpenBLAS takes a new CPU for a much older one, so a current one is used."""
        package = find_spec("scipy_openblas32")
        if package is None or package.origin is None:
            self.results.note(
                openblas="the system's; pip install scipy-openblas32 for a current one"
            )
            self.time_library("openblas", "openblas")
            return
        path = next(Path(package.origin).parent.glob("lib/libscipy_openblas*.so"))
        configuration = ctypes.CDLL(str(path)).scipy_openblas_get_config
        configuration.restype = ctypes.c_char_p
        self.results.note(openblas=configuration().decode())
        self.time_library("openblas", "openblas", HONE_PEER_OPENBLAS=str(path))

    def time_tuned_clblast(self) -> None:
        with self.surviving("clblast_tuned"):
            tuned = json.loads(self.options.clblast_parameters.read_text())
            self.results.note(clblast_tuner=tuned)
            variables = {"HONE_PEER_XGEMM": tuned["best_parameters"]}
            self.time_library("clblast_tuned", "clblast", **variables)

    def measure_ceiling(self) -> None:
        smallest = min(self.cases, key=lambda case: len(choose_slices(case)))
        flags = ["--ceiling", "--untuned", "--cache=:memory:", f"--case={smallest.name}"]
        document, _, ending = self.bench.run(flags)
        if "ceiling" in document:
            self.results.note(ceiling=document["ceiling"])
        else:
            self.problems.append(f"ceiling: {ending}")

    def other_tasks(self) -> Iterator[Callable[[], None]]:
        peers = self.options.peers
        if "ceiling" in peers:
            yield self.measure_ceiling
        if "clblast" in peers:
            yield lambda: self.time_library("clblast", "clblast")
        if self.options.clblast_parameters:
            yield self.time_tuned_clblast
        if "openblas" in peers and not self.on_gpu:
            yield self.time_openblas

    def in_time(self, cases: list[Case], what: str) -> Iterator[Case]:
        for done, case in enumerate(cases):
            if self.deadline.has_passed():
                self.problems.append(f"{what}: out of time with {len(cases) - done} cases left")
                return
            yield case

    def time_torch(self) -> None:
        setting = torch_side.Setting(
            self.on_gpu, self.cache_bytes, "compiled" in self.options.peers, self.options.sustained
        )
        with self.surviving("PyTorch"), torch_side.started(setting, self.cases, self.jobs) as work:
            facts, timings = work
            self.results.note(**facts.result())
            for case, timing in zip(self.in_time(self.cases, "PyTorch"), timings, strict=False):
                with self.surviving(f"{case.name}, PyTorch"):
                    self.results.add_timings(case.name, timing.result())

    def check(self, case: Case) -> bool:
        """False if tune-bench has not saved the case yet. It saves the output last."""
        import torch_check

        folder = saved_folder(self.scratch, case.name)
        if not (folder / f"{output_name(case)}.npy").exists():
            return False
        with self.surviving(f"{case.name}, check"):
            self.results.add_check(case.name, torch_check.check(case, folder))
        shutil.rmtree(folder)
        return True

    def check_as_saved(self, shares: list[Future[None]]) -> None:
        waiting, running = self.cases, True
        while waiting and running and not self.deadline.has_passed():
            running = bool(wait(shares, timeout=0.1).not_done)
            waiting = [case for case in self.in_time(waiting, "checks") if not self.check(case)]

    def start_hone(self, pool: ThreadPoolExecutor) -> list[Future[None]]:
        shares = min(max(self.jobs, len(self.cases) // MOST_CASES_A_PROCESS + 1), len(self.cases))
        flags = self.hone_flags()
        return [pool.submit(self.time_hone, self.cases[i::shares], flags) for i in range(shares)]

    def time_all(self, pool: ThreadPoolExecutor) -> None:
        others = [pool.submit(self.time_torch)] if self.with_torch else []
        shares = self.start_hone(pool)
        others += [pool.submit(task) for task in self.other_tasks()]
        if not self.on_gpu:  # a check would take the cores from a timing
            wait(shares + others)
        if self.checks:
            self.check_as_saved(shares)
        for task in shares + others:
            task.result()

    def run(self) -> None:
        if self.options.tune:
            with self.surviving("tuning"):
                self.tune()
        with ThreadPoolExecutor(self.jobs + (self.on_gpu and self.with_torch)) as pool:
            try:
                self.time_all(pool)
            finally:
                self.deadline.end_now()  # after an interruption, no worker may start again
        if "first-result" in self.options.peers:
            with self.surviving("first result"):
                seconds = first_result.measure(self.program("first-result"))
                self.results.note(first_result_seconds=seconds)

    def succeeded(self) -> bool:
        """Hone has a time for each case, and each result that should be checked is right."""
        return "interrupted" not in self.problems and all(
            "median_us" in record["timings"].get("hone", {})
            and record.get("check", {}).get("passed", not self.checks)
            for record in self.results.records.values()
        )


def write_report(options: argparse.Namespace, results: Results) -> None:
    results.note(geometric_means=report.geometric_means(results.document))
    text = report.render(results.document)
    print(text, flush=True)
    if options.output_text:
        options.output_text.write_text(text + "\n")
    if options.chart and find_spec("matplotlib"):
        chart.draw([results.document], options.chart)
        print(f"The chart is in {options.chart}", file=sys.stderr)
    elif options.chart:
        print("There is no chart, because matplotlib is not installed", file=sys.stderr)


def compare(options: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="hone-bench-") as scratch:
        os.environ.setdefault("HONE_TIMING_LOCK", f"{scratch}/turns")
        if options.device:
            os.environ["HONE_DEVICE"] = options.device
        try:
            comparison = Comparison(options, Path(scratch))
        except ValueError as error:
            print(f"compare.py: {error}", file=sys.stderr)
            return 2
        try:
            comparison.run()
        except KeyboardInterrupt:
            comparison.problems.append("interrupted")
        finally:
            write_report(options, comparison.results)
    return 0 if comparison.succeeded() else 1


if __name__ == "__main__":
    sys.exit(compare(parse_options(make_parser())))
