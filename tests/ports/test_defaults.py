import os
from pathlib import Path

EVERY_OPERATOR = Path(os.environ["HONE_SOURCE_DIR"]) / "tests/bench/every_operator.json"


def test_every_operators_default_passes_its_check(system):
    table = system.run("tune-bench", EVERY_OPERATOR, "--untuned", "--iterations=1")
    assert table.count(" default ") > 25
    assert system.errors == ""  # a default that is wrong gives way to the next, with a warning
