"""Runs tune-cache on caches made from exports, so that no device is needed."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

TUNE_CACHE = Path(os.environ["HONE_BUILD_DIR"]) / "tune/cache/tune-cache"
BINARY = b"not real code".hex() + ":356bd975a28ece7e"


def id_of(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Export:
    """An export under construction."""

    def __init__(self):
        tables = ["devices", "keys", "problems", "trials", "searches", "misses", "binaries"]
        self.tables = {name: [] for name in tables}

    def add(self, table, **row):
        if row not in self.tables[table]:
            self.tables[table].append(row)

    def key(self, op="sum", rows=8, length=64, device="Acme 100"):
        key = id_of(op, rows, length, device)
        self.add(
            "devices",
            id=id_of(device),
            vendor="Acme",
            architecture="a1",
            name=device,
            compute_units=100,
            kind="gpu",
        )
        self.add(
            "keys",
            id=key,
            device=id_of(device),
            op=op,
            revision=0,
            bucket=f"type=f32 rows={rows} length={length}",
            family="type=f32 rows=* length=*",
            family_id=id_of(op),
            extents=f"{rows},{length}",
            magnitude=rows * length,
        )
        text = json.dumps({"op": op, "tensors": {"x": [rows, length]}})
        size = rows * length
        self.add("problems", key=key, id=key, text=text, operations=size, bytes=4 * size)
        return key

    def trial(self, key, variant, median_us, knobs="", won=False, **changes):
        run = {"key": key, "driver": "2.0", "problem": key, "origin": "offline"}
        run |= {"variant": variant, "source": id_of(variant), "knobs": knobs, "date_ms": 10**12}
        run |= {name: value for name, value in changes.items() if name in run}
        trial = {"status": "passed", "median_us": median_us, "cost": median_us, "samples": 5}
        trial |= {"role": "candidate", "reason": ""}
        self.add("trials", **(run | trial | changes))
        if won:
            self.add("searches", **run, effort="normal", covered=run["source"], seconds=2)

    def binary(self, variant, **changes):
        row = {"device": id_of("Acme 100"), "driver": "2.0", "source": id_of(variant), "date_ms": 1}
        self.add("binaries", **(row | changes), program=id_of(changes), data=BINARY)

    def tuned(self, median_us=10, variant="split", knobs="GROUP=64", **key_fields):
        key = self.key(**key_fields)
        self.trial(key, "plain", 40, role="default")
        self.trial(key, variant, median_us, knobs, won=True)
        return key

    def text(self):
        return json.dumps({"format": "hone-cache", "version": 1, **self.tables}, indent=1)


class Shell:
    """tune-cache in an empty folder, where the cache is cache.db unless another is named."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, cache="cache.db", status=0, stdin=None):
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder), "HONE_CACHE": ""}
        command = [TUNE_CACHE, *arguments, *(["--cache", cache] if cache is not None else [])]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def load(self, export, cache="cache.db"):
        self.run("import", "-", "--binaries", cache=cache, stdin=export.text())

    def files(self):
        return {path.name: path.is_file() and path.read_bytes() for path in self.folder.iterdir()}


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture
def new_export():
    return Export


@pytest.fixture
def export():
    return Export()
