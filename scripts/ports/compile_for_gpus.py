"""Compiles kernels with AMD's and Intel's compilers. Fails if one does not compile, or spills."""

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
from pathlib import Path

VENDORS = {"amd": ["gfx90a", "gfx942", "gfx1030", "gfx1100"], "intel": ["tgllp", "dg2"]}
WORKLOADS = ["reduce", "softmax", "pool", "combine", "add", "matmul", "attention", "vsa"]
Build = dict[str, str]


def figures(pattern: str, text: str) -> list[int]:
    return [int(found) for found in re.findall(pattern, text)]


def for_amd(tools: Path, target: str, options: str, folder: Path) -> str:
    command = ["clang-19", "-cl-std=CL1.2", "-target", "amdgcn-amd-amdhsa", f"-mcpu={target}"]
    command += [f"--rocm-device-lib-path={tools}/amd/lib/amdgcn/bitcode", "-O3", "-S", "-o-"]
    command += [*options.split(), "kernel.cl"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        return f"does not compile: {done.stderr}"
    # An array that stays in private memory is as slow as a spill.
    spilled = max(figures(r"\.private_segment_fixed_size: *(\d+)", done.stdout))
    return f"spills {spilled} bytes a work-item" if spilled else ""


def for_intel(tools: Path, target: str, options: str, folder: Path) -> str:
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
        return f"does not compile: {done.stdout}{done.stderr}"
    kept = {path.stem.rpartition("_entry_")[2]: path.read_text() for path in listings}
    spilled = max([0, *figures(r"//\.spill size (\d+)", "".join(kept.values()))])
    return f"spills {spilled} bytes a thread" if spilled else ""


def fault_of(tools: Path, target: str, build: Build) -> str:
    """Remembered, since a change to one kernel leaves the rest as they were."""
    source = build["prelude"] + build["source"]
    digest = hashlib.sha256(f"{target} {build['options']} {source}".encode()).hexdigest()
    remembered = tools / "results" / digest
    if not remembered.exists():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "kernel.cl").write_text(source)
            compiler = for_amd if target in VENDORS["amd"] else for_intel
            remembered.write_text(compiler(tools, target, build["options"], Path(folder)))
    return remembered.read_text()


def list_builds(vendor: str, options: argparse.Namespace) -> list[Build]:
    command = ["build/tests/ports/list-builds", f"--vendor={vendor}", *options.workloads]
    listed = subprocess.check_output(command + ["--suggestions"] * options.suggestions, text=True)
    builds = {
        (build["options"], build["prelude"], build["source"]): build
        for build in map(json.loads, listed.splitlines())
        if fnmatch.fnmatch(f"{build['op']}/{build['variant']}", options.variant)
    }
    return list(builds.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder that has the compilers")
    usual = [f"bench/workloads/{name}.json" for name in WORKLOADS]
    parser.add_argument("--workloads", nargs="+", default=usual)
    parser.add_argument("--suggestions", action="store_true", help="not only the defaults")
    parser.add_argument("--variant", default="*", help="a glob of OPERATOR/VARIANT")
    options = parser.parse_args()
    (options.tools / "results").mkdir(exist_ok=True)

    failed = False
    for vendor, targets in VENDORS.items():
        builds = list_builds(vendor, options)
        for target in targets:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                faults = list(pool.map(functools.partial(fault_of, options.tools, target), builds))
            print(f"{target}: {faults.count('')} of {len(builds)} programs are sound", flush=True)
            for build, fault in zip(builds, faults):
                if fault:
                    print("  {case}: {op}/{variant} {knobs}".format(**build), fault)
            failed = failed or any(faults) or not builds
    return failed


if __name__ == "__main__":
    sys.exit(main())
