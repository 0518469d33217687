import json
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["HONE_BUILD_DIR"])
FOLDERS = {"tune-warm": "tune/warm", "tune-cache": "tune/cache", "tune-bench": "bench"}


class Script:
    """Runs the commands in a folder as a user's script would, with none of Hone's variables set."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, line, status=0, **variables):
        command, *arguments = line.split()
        inherited = {name: value for name, value in os.environ.items() if "HONE_" not in name}
        done = subprocess.run(
            [BUILD / FOLDERS[command] / command, *arguments],
            cwd=self.folder,
            env=inherited | {"HONE_CACHE": ":memory:"} | variables,
            text=True,
            capture_output=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, line, **options):
        return json.loads(self.run(line, **options).stdout)


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return Script(tmp_path_factory.mktemp("script"))
