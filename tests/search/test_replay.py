import os
import subprocess
from pathlib import Path

import pytest

REPLAY = Path(os.environ["HONE_BUILD_DIR"]) / "bench/search/search-replay"


def replay(tmp_path, text, *flags):
    space = tmp_path / "space.csv"
    space.write_bytes(text.encode())
    return subprocess.run([REPLAY, space, *flags], capture_output=True, text=True, check=False)


def test_enough_evaluations_find_the_optimum(tmp_path):
    rows = "a,b,time_ms\r\n1,1,4\r\n1,2,\r\n2,2,2\r\n4,1,8\r\n"
    done = replay(tmp_path, rows, "--evaluations", "4", "--seeds", "5")
    assert float(done.stdout.splitlines()[-1]) == 1


def test_a_failure_uses_up_an_evaluation(tmp_path):
    done = replay(tmp_path, "a,time_ms\n1,\n2,3\n", "--evaluations", "1", "--seeds", "200")
    assert 0.35 < float(done.stdout.splitlines()[-1]) < 0.65


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a,time_ms\n1,2\nx,3\n", "space.csv:3: a knob must be"),
        ("a,time_ms\n1,2,3\n", "space.csv:2: a row must have as many fields"),
        ("a,time_ms\n1,-2\n", "space.csv:2: the time must be"),
        ("a,time_ms\n1,2\n1,3\n", "space.csv:3: a combination"),
        ("a,time_ms\n1,\n", "at least one row must have a time"),
    ],
)
def test_a_bad_space_is_refused_with_its_line(tmp_path, text, complaint):
    done = replay(tmp_path, text)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
