import os
from pathlib import Path

DEMO = Path(os.environ["HONE_SOURCE_DIR"]) / "examples/quickstart.json"


def test_the_demo_tunes_and_then_runs_strictly_from_stored_binaries(system):
    system.run("tune-warm", "--effort=quick", "--budget=0.5", DEMO)
    assert "matmul" in system.run("tune-cache", "list")
    output = system.run("quickstart", HONE_MODE="strict")
    assert "halves: 4000" in output
    assert "2 cache hits, 0 trials, 0 builds from source" in output
