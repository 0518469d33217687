import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["HONE_BUILD_DIR"])


@pytest.fixture
def run(tmp_path):
    """Runs a built program, with a cache of this test's own."""

    def run_program(program, *arguments, mode="tune", stdin=None, succeeds=True, **settings):
        environment = os.environ | {"HONE_CACHE": str(tmp_path / "cache.db"), "HONE_MODE": mode}
        done = subprocess.run(
            [BUILD / program, *map(str, arguments)],
            env=environment | settings,
            input=stdin,
            capture_output=True,
            cwd=BUILD,
        )
        done.stderr = done.stderr.decode()
        assert done.returncode == (0 if succeeds else 1), done.stderr
        return done

    return run_program
