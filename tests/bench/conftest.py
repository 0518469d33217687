import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = Path(os.environ["HONE_BUILD_DIR"])
SOURCE = Path(os.environ["HONE_SOURCE_DIR"])
sys.path.insert(0, str(SOURCE / "bench/peers"))


class Folder:
    """A scratch folder with one workload, w.json."""

    def __init__(self, path):
        self.path = path

    def write(self, *cases):
        (self.path / "w.json").write_text(json.dumps({"version": 1, "cases": cases}))

    def read(self, name):
        return json.loads((self.path / name).read_text())

    def run(self, *command, status=0):
        environment = os.environ | {"HONE_MODE": "cached", "HONE_CACHE": ":memory:"}
        done = subprocess.run(
            command, cwd=self.path, env=environment, text=True, capture_output=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def bench(self, *flags, status=0):
        return self.run(BUILD / "bench/tune-bench", "w.json", *flags, status=status)

    def compare(self, *flags, status=0):
        script = SOURCE / "bench/peers/compare.py"
        flags = ("--build", BUILD, "--output-json=peers.json", *flags)
        return self.run(sys.executable, script, "w.json", *flags, status=status)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
