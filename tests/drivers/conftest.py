import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

BUILD = Path(os.environ["HONE_BUILD_DIR"])


class App:
    def __init__(self, process):
        self.process = process

    def ask(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        return self.process.stdout.readline().strip()

    def end(self, line=""):
        _, errors = self.process.communicate(line, timeout=120)
        assert self.process.returncode == 0, errors
        return errors


class Machine:
    """The commands and an application, on the CPU, under a driver that may pose as another."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        folders = [
            str(BUILD / part) for part in ("tune/warm", "tune/cache", "bench", "tests/drivers")
        ]
        self.env = os.environ | {
            "PATH": os.pathsep.join([*folders, os.environ["PATH"]]),
            "LD_PRELOAD": str(BUILD / "tests/drivers/libpose.so"),
            "HONE_CACHE": "cache.db",
            "HONE_DEVICE": "cpu",
        }

    def start(self, *command, **env):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.processes.append(
            subprocess.Popen(
                command, cwd=self.folder, env=self.env | env, text=True, errors="replace", **pipes
            )
        )
        return self.processes[-1]

    def run(self, *command, status=0, given="", **env):
        process = self.start(*command, **env)
        out, self.errors = process.communicate(given, timeout=600)
        assert process.returncode == status, self.errors
        return out

    def json(self, *command, **more):
        return json.loads(self.run(*command, "--json", **more))

    def app(self, mode, **env):
        return App(self.start("driven-app", HONE_MODE=mode, **env))

    def sum(self, mode, shape="64 1000", **env):
        return self.run("driven-app", given=f"sum {shape}\n", HONE_MODE=mode, **env).strip()

    def workload(self, *cases):
        named = [{"name": f"case{at}", **case} for at, case in enumerate(cases)]
        (self.folder / "w.json").write_text(json.dumps({"version": 1, "cases": named}))
        return "w.json"

    def warm_sum(self, *flags, shape=(64, 1000), **env):
        case = {"op": "sum", "tensors": {"x": shape}, "attrs": {"axis": 1}}
        return self.json("tune-warm", self.workload(case), *(flags or ["--budget=0.1"]), **env)[
            "cases"
        ][0]

    def sql(self, query):
        with closing(sqlite3.connect(self.folder / "cache.db")) as cache:
            return cache.execute(query).fetchall()


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path)
    yield made
    for process in made.processes:
        process.kill()
        process.wait()
