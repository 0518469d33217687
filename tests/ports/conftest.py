"""The commands of a build for another system, or on another driver: see scripts/ports."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

RUNNER = shlex.split(os.environ["HONE_RUNNER"])
FOLDERS = {"tune-warm": "tune/warm", "tune-cache": "tune/cache", "tune-bench": "bench"}


class System:
    def __init__(self, folder, build, runner):
        self.folder, self.build, self.runner = folder, build, runner
        self.env = os.environ | {"HONE_CACHE": "cache.db"}

    def start(self, name, *arguments, **env):
        program = self.build / FOLDERS.get(name, "examples") / name
        command = [*self.runner, f"{program}.exe" if self.runner == ["wine"] else program]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*command, *arguments], cwd=self.folder, env=self.env | env, encoding="utf-8", **pipes
        )

    def run(self, name, *arguments, status=0, text="", **env):
        process = self.start(name, *arguments, **env)
        output, self.errors = process.communicate(text, timeout=3600)
        assert process.returncode == status, self.errors
        return output

    def json(self, name, *arguments, **env):
        return json.loads(self.run(name, *arguments, "--json", **env))


@pytest.fixture
def system(tmp_path):
    return System(tmp_path, Path(os.environ["HONE_BUILD_DIR"]), RUNNER)


@pytest.fixture
def linux(tmp_path):
    build = Path(os.environ["HONE_SOURCE_DIR"]) / "build"
    if not (build / "examples/quickstart").exists():
        pytest.skip("./dev build makes this machine's own commands")
    return System(tmp_path, build, [])
