import json
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["HONE_BUILD_DIR"])
LAUNCHER_PREFIXES = ("OMPI_", "PMI_", "SLURM_")


class Commands:
    """The commands, on the CPU, in a folder with a workload for the faulty plugin."""

    def __init__(self, folder):
        self.folder = folder
        self.plugin = ["--plugin", str(BUILD / "tests/tuner/libfaulty.so")]
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(LAUNCHER_PREFIXES)}
        folders = [str(BUILD / part) for part in ("tune/warm", "tune/cache", "bench")]
        self.env["PATH"] = os.pathsep.join([*folders, self.env["PATH"]])
        self.env.update(HONE_CACHE="cache.db", HONE_DEVICE="cpu", FAULTY_VARIANTS="right")
        self.write_workload(100, 1000)

    def write_workload(self, *lengths, name="work.json", op="faulty.double"):
        cases = [{"name": f"n{n}", "op": op, "tensors": {"x": [n]}} for n in lengths]
        (self.folder / name).write_text(json.dumps({"version": 1, "cases": cases}))

    def start(self, *command, **env):
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.env | env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def run(self, *command, status=0, **env):
        process = self.start(*command, **env)
        out, self.errors = process.communicate(timeout=300)
        assert process.returncode == status, self.errors
        return out

    def warm_command(self, *flags):
        return ["tune-warm", *self.plugin, "--json", *flags]

    def warm(self, *flags, status=0, **env):
        return json.loads(self.run(*self.warm_command(*flags), status=status, **env))

    def stored_ids(self, cache="cache.db"):
        listed = json.loads(self.run("tune-cache", "list", "--json", "--cache", cache))
        return sorted(entry["id"] for entry in listed)


@pytest.fixture
def hone(tmp_path):
    return Commands(tmp_path)
