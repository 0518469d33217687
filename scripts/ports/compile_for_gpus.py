"""Compiles kernels with AMD's and Intel's compilers.

It fails if one does not compile, spills, or lacks an instruction that it is there to use; and if
a default leaves too few waves resident.
"""

import argparse
import fnmatch
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

TARGETS = ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200", "tgllp", "dg2"]
WORKLOADS = ["reduce", "softmax", "pool", "combine", "add", "matmul", "attention", "vsa"]
# A variant's assembly must match, on every target whose host code accepts it.
INSTRUCTIONS = {
    "matrix": r"v_mfma|v_wmma|dpas\.",
    "tiled_half": r"v_dot2|v_dual_dot2",
    "stream_int8": r"v_dot4|dp4a",
}
FEWEST_WAVES = 2  # on a SIMD, so that one can compute while another waits
Build = dict[str, str]


@dataclass
class Report:
    errors: str = ""
    spilled_bytes: int = 0  # or those of arrays that stay in memory, which is as slow
    waves: int = 0  # that fit on a SIMD
    instructions: list[str] = field(default_factory=list)  # the variants whose own it has


def figures(pattern: str, text: str) -> list[int]:
    return [int(found) for found in re.findall(pattern, text)]


def instructions_in(assembly: str) -> list[str]:
    return [variant for variant, pattern in INSTRUCTIONS.items() if re.search(pattern, assembly)]


def for_amd(tools: Path, target: str, options: str, folder: Path) -> Report:
    command = ["clang-19", "-cl-std=CL1.2", "-target", "amdgcn-amd-amdhsa", f"-mcpu={target}"]
    command += [f"--rocm-device-lib-path={tools}/amd/lib/amdgcn/bitcode", "-O3", "-S", "-o-"]
    command += [*options.split(), "kernel.cl"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        return Report(done.stderr)
    spilled = max(figures(r"\.private_segment_fixed_size: *(\d+)", done.stdout))
    waves = min(figures(r"; Occupancy: (\d+)", done.stdout))
    return Report("", spilled, waves, instructions_in(done.stdout))


def for_intel(tools: Path, target: str, options: str, folder: Path) -> Report:
    command = [f"{tools}/intel/usr/bin/ocloc", "compile", "-file", "kernel.cl", "-device", target]
    env = os.environ | {
        "LD_LIBRARY_PATH": f"{tools}/intel/usr/lib/x86_64-linux-gnu",
        "IGC_ShaderDumpEnable": "1",
        "IGC_DumpToCurrentDir": "1",
    }
    command += ["-options", options]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    # The compiler tries several widths, and keeps each kernel's last.
    listings = sorted(folder.glob("*.asm"), key=lambda path: path.stat().st_mtime_ns)
    if done.returncode or not listings:
        return Report(done.stdout + done.stderr)
    kept = {path.stem.rpartition("_entry_")[2]: path.read_text() for path in listings}
    assembly = "".join(kept.values())
    layouts = "".join(path.read_text() for path in folder.glob("*.cos"))
    spilled = max(
        [
            0,
            *figures(
                r"(?://\.spill size|PrivateMemorySize=|ScratchSpace =) (\d+)", assembly + layouts
            ),
        ]
    )
    waves = 4 if "numGRF=256" in assembly else 7
    return Report("", spilled, waves, instructions_in(assembly))


def report_of(tools: Path, target: str, build: Build) -> Report:
    """Remembered, since a change to one kernel leaves the rest as they were."""
    source = build["prelude"] + build["source"]
    digest = hashlib.sha256(f"{target} {build['options']} {source}".encode()).hexdigest()
    remembered = tools / "results" / f"{digest}.json"
    if not remembered.exists():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "kernel.cl").write_text(source)
            compiler = for_amd if target.startswith("gfx") else for_intel
            report = compiler(tools, target, build["options"], Path(folder))
            remembered.write_text(json.dumps(asdict(report)))
    return Report(**json.loads(remembered.read_text()))


def fault_of(tools: Path, target: str, build: Build) -> str:
    report = report_of(tools, target, build)
    if report.errors:
        return f"does not compile: {report.errors}"
    # Attention's last resort has an array as long as any head.
    if report.spilled_bytes and "attention_plain" not in build["source"]:
        return f"spills {report.spilled_bytes} bytes"
    # Intel has no instruction for a pair of halves.
    is_excused = build["variant"] == "tiled_half" and not target.startswith("gfx")
    if build["variant"] in INSTRUCTIONS.keys() - report.instructions and not is_excused:
        return f"lacks {INSTRUCTIONS[build['variant']]}"
    if is_default(build) and report.waves < FEWEST_WAVES:
        return f"has an occupancy of {report.waves}"
    return ""


def is_default(build: Build) -> bool:
    return build["role"] == "default"


def list_builds(target: str, options: argparse.Namespace) -> list[Build]:
    command = ["build/tests/ports/list-builds", f"--target={target}", *options.workloads]
    listed = subprocess.check_output([*command, "--suggestions"], text=True)
    builds = {
        (build["options"], build["prelude"], build["source"]): build
        for build in sorted(map(json.loads, listed.splitlines()), key=is_default)
        if fnmatch.fnmatch(f"{build['op']}/{build['variant']}", options.variant)
    }
    return list(builds.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder that has the compilers")
    usual = [f"bench/workloads/{name}.json" for name in WORKLOADS]
    parser.add_argument("--workloads", nargs="+", default=usual)
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    parser.add_argument("--variant", default="*", help="a glob of OPERATOR/VARIANT")
    options = parser.parse_args()
    (options.tools / "results").mkdir(exist_ok=True)

    failed = False
    compiled = 0
    for target in options.targets:
        builds = list_builds(target, options)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            faults = list(pool.map(functools.partial(fault_of, options.tools, target), builds))
        print(f"{target}: {faults.count('')} of {len(builds)} programs are sound", flush=True)
        for build, fault in zip(builds, faults):
            if fault:
                print("  {case}: {op}/{variant} {knobs}".format(**build), fault)
        failed = failed or any(faults)
        compiled += len(builds)
    return failed or not compiled


if __name__ == "__main__":
    sys.exit(main())
