"""Shows that a frozen cache gives the same bits in five processes, and after export and import."""

import hashlib
import shutil
import sys
from pathlib import Path

import commands

PROCESSES = 5


def digests(cache: Path, mode: str, chosen: list[str]) -> dict[str, str]:
    saved = cache.parent / "saved"
    commands.bench(cache, mode, *chosen, "--iterations=1", "--save", saved)
    found = {
        output.parent.name: hashlib.sha256(output.read_bytes()).hexdigest()
        for output in saved.glob("*/y.npy")
    }
    shutil.rmtree(saved)
    return found


def main() -> None:
    parser = commands.parser(__doc__)
    parser.add_argument("workloads", nargs="+")
    parser.add_argument("--case", action="append", default=[], help="only these cases")
    options = parser.parse_args()
    chosen = [*options.workloads, *(f"--case={name}" for name in options.case)]
    options.folder.mkdir(parents=True, exist_ok=True)
    frozen = options.folder / "frozen.db"
    imported = options.folder / "imported.db"
    export = options.folder / "export.json"

    tuned = commands.warm(frozen, *chosen, "--effort=quick")
    commands.run("tune-cache", "export", export, "--cache", frozen)
    commands.run("tune-cache", "import", export, "--cache", imported)
    runs = [digests(frozen, ("strict", "cached")[i % 2], chosen) for i in range(PROCESSES)]
    runs.append(digests(imported, "strict", chosen))

    different = [name for name in tuned if len({run[name] for run in runs}) > 1]
    for name, case in tuned.items():
        verdict = "DIFFERENT" if name in different else "same"
        print(f"{name:28}{case['variant']:14}{runs[0][name][:16]}  {verdict}")
    sys.exit(1 if different else 0)


if __name__ == "__main__":
    main()
