"""Tunes three outside programs' kernels, unchanged, and prints each gain over its default.

The kernels come from Debian's packages, which are unpacked in the folder and not installed. A
folder that has them needs no network. $HONE_DEVICE chooses the device.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from cases import Json, Outside, for_device

HERE = Path(__file__).resolve().parent
PACKAGES = ["libclblast1", "darktable", "python3-pyfai", "python3-silx"]
# CLBlast's binary package holds its kernels as strings. Each is known by a line that only it has.
CLBLAST_STRINGS = {
    "common.cl": b"#ifndef PRECISION",
    "xgemm_loads.cl": b"#ifndef GEMMK",
    "xgemm.cl": b"void Xgemm(",
}
PASSES = 5
TOLERANCE = 1e-5  # of the norm of the error, over the result's


def run(*command: object, cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{' '.join(words)}: exit status {done.returncode}")
    return done.stdout


def fetch(folder: Path) -> None:
    for package in PACKAGES:
        if not any(folder.glob(f"{package}_*.deb")):
            run("apt-get", "download", package, cwd=folder)
        (archive,) = folder.glob(f"{package}_*.deb")
        run("dpkg-deb", "--extract", archive, folder)
    strings = next(folder.glob("usr/lib/*/libclblast.so.1")).read_bytes().split(b"\0")
    (folder / "clblast").mkdir(exist_ok=True)
    for name, line in CLBLAST_STRINGS.items():
        (source,) = {string for string in strings if line in string}
        (folder / "clblast" / name).write_bytes(source)
    shutil.copytree(HERE / "pyfai", folder / "pyfai", dirs_exist_ok=True)


def ask_device(build: Path, folder: Path) -> Json:
    library = build / "src"
    flags = [f"-I{HERE.parents[1]}/include", f"-L{library}", f"-Wl,-rpath,{library}"]
    libraries = ["-lhone", "-lclblast", "-lOpenCL"]
    run("c++", HERE / "defaults.cpp", *flags, *libraries, "-o", folder / "defaults")
    return json.loads(run(folder / "defaults"))


def write_inputs(outside: Outside, folder: Path) -> list[object]:
    """Puts the program's own settings for this device first, so that they are the default."""
    manifest = json.loads((HERE / f"{outside.name}.json").read_text())
    variant = manifest["variants"][0]
    for name, value in outside.defaults.items():
        others = [] if len(variant["knobs"][name]) == 1 else variant["knobs"][name]
        variant["knobs"][name] = [value, *(other for other in others if other != value)]
    if outside.defaults.get("GEMMK"):
        variant["require"].append("KREG % VWN == 0 && !SA && !SB && !STRM && !STRN")
    case = {"name": outside.name, "op": manifest["operator"], **outside.case}
    paths = [folder / f"{outside.name}{suffix}" for suffix in (".json", ".workload.json", ".db")]
    paths[0].write_text(json.dumps(manifest, indent=1))
    paths[1].write_text(json.dumps({"version": 1, "cases": [case]}))
    return ["--manifest", paths[0], paths[1], "--cache", paths[2]]


def check(outside: Outside, saved: Path) -> None:
    arrays = {path.stem: np.load(path).astype(np.float64) for path in saved.glob("*.npy")}
    for name, expected in outside.expected(arrays).items():
        error = np.linalg.norm(arrays[name] - expected) / np.linalg.norm(expected)
        if not error < TOLERANCE:
            sys.exit(f"{outside.name}: {name} is off by {error:.2g} of its norm")


def measure(outside: Outside, build: Path, folder: Path, seconds: float) -> str:
    inputs = write_inputs(outside, folder)
    for stale in folder.glob(f"{outside.name}.db*"):
        stale.unlink()
    run(build / "tune/warm/tune-warm", *inputs, "--effort=normal", f"--budget={seconds}")

    serve = [build / "bench/tune-bench", *inputs, "--mode=strict"]
    run(*serve, "--iterations=1", "--save", folder / "saved")
    check(outside, folder / "saved" / outside.name)

    output = folder / f"{outside.name}.times.json"
    passes = []
    for _ in range(PASSES):
        run(*serve, "--untuned", "--tuned", "--output-json", output)
        passes.append({row["choice"]: row for row in json.loads(output.read_text())["cases"]})
    gains = [rows["untuned"]["median_us"] / rows["tuned"]["median_us"] for rows in passes]
    default, tuned = (
        statistics.median(rows[choice]["median_us"] for rows in passes) / 1e3
        for choice in ("untuned", "tuned")
    )
    winner = passes[0]["tuned"]
    knobs = " ".join(f"{name}={value}" for name, value in winner["knobs"].items())
    return (
        f"| {outside.name} | {default:.3g} | {tuned:.3g} | {statistics.median(gains):.2f} "
        f"({min(gains):.2f} to {max(gains):.2f}) | {winner['variant']} {knobs} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path, help="for the packages, the data and the caches")
    parser.add_argument("--build", type=Path, default=Path("build"), help="Hone's build folder")
    parser.add_argument("--seconds", type=float, default=60, help="of tuning for each kernel")
    parser.add_argument("--only", choices=["clblast", "darktable", "pyfai"])
    parser.add_argument("--fetch-only", action="store_true", help="to measure on another machine")
    arguments = parser.parse_args()
    folder, build = arguments.folder.resolve(), arguments.build.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    fetch(folder)
    if arguments.fetch_only:
        return
    rows = [
        measure(outside, build, folder, arguments.seconds)
        for outside in for_device(ask_device(build, folder), folder)
        if arguments.only in (None, outside.name)
    ]
    print("| kernel | default, ms | tuned, ms | gain | winner |\n|---|---|---|---|---|")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
