import json
import os
from pathlib import Path

EVERY_OPERATOR = Path(os.environ["HONE_SOURCE_DIR"]) / "tests/bench/every_operator.json"


def test_every_operators_default_passes_its_check(system):
    flags = ["--untuned", "--iterations=1", "--output-json=-"]
    results = json.loads(system.run("tune-bench", EVERY_OPERATOR, *flags))
    assert len(results["cases"]) > 25
    assert system.errors == ""  # a default that is wrong gives way to the next, with a warning
