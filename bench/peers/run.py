"""`./dev bench`: compare.py, with tuning, every peer, and a folder for the results."""

import sys

import compare
from hone_side import Bench, find_program


def main() -> int:
    parser = compare.make_parser()
    parser.epilog = (
        "Here the defaults are normal tuning and every peer, with the cache, the JSON, the table "
        "and the chart in BUILD/benchmark. A CPU gets only the short cases, and no compiled peer."
    )
    given = compare.parse_options(parser)
    folder = given.build / "benchmark"
    if program := find_program(given.build, "tune-bench"):
        folder.mkdir(exist_ok=True)
        flags = compare.flags_of(given, "device")
        listing, _, _ = Bench(program, given.workloads, flags).run(["--list"])
        on_cpu = listing.get("device_kind") == "cpu"
        picks_cases = given.case or given.workloads != compare.shipped_workloads()
        parser.set_defaults(
            tune="normal",
            tags="short" if on_cpu and not picks_cases else None,
            peers=[peer for peer in compare.PEERS if not (on_cpu and peer == "compiled")],
            cache=str(folder / "cache.db"),
            output_json=folder / "results.json",
            output_text=folder / "results.txt",
            chart=folder / "chart.png",
        )
    return compare.compare(compare.parse_options(parser))


if __name__ == "__main__":
    sys.exit(main())
