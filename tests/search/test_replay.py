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


def bowl(values, scale):
    rows = [(a, b, c) for a in values for b in values for c in values]
    return "".join(
        f"{a},{b},{c},{scale * (1 + abs(a - 2) + abs(b - 5) + abs(c - 3))}\n" for a, b, c in rows
    )


def test_a_prior_in_other_units_and_with_other_values_guides_the_search(tmp_path):
    space = "a,b,c,time_ms\n" + bowl(range(1, 8), 1)
    prior = tmp_path / "prior.csv"
    prior.write_text('\ufeff"a", b,c,time\r\n' + bowl(range(8, 1, -1), 50), encoding="utf-8")
    flags = ["--evaluations", "5", "--seeds", "3"]
    assert float(replay(tmp_path, space, *flags).stdout.split()[-1]) < 0.6
    assert float(replay(tmp_path, space, *flags, "--prior", prior).stdout.split()[-1]) == 1


def test_a_prior_with_other_knobs_is_refused(tmp_path):
    prior = tmp_path / "prior.csv"
    prior.write_text("b,a,time_ms\n1,2,3\n")
    done = replay(tmp_path, "a,b,time_ms\n1,2,3\n", "--prior", prior)
    assert (done.returncode, done.stdout) == (2, "")
    assert "has the knobs b,a," in done.stderr
