import json
import os
from pathlib import Path

import numpy as np

SOURCE = Path(os.environ["HONE_SOURCE_DIR"])


def test_a_second_process_makes_no_trial_and_no_source_build(run, tmp_path):
    run("tune/warm/tune-warm", SOURCE / "examples/quickstart.json", "--effort=quick", "--budget=1")
    empty = tmp_path / "driver-cache"
    empty.mkdir()
    served = run("examples/quickstart", POCL_CACHE_DIR=str(empty), CUDA_CACHE_PATH=str(empty))
    assert served.stdout.decode().splitlines() == [
        "the sum of 8000 halves: 4000",
        "256 twos times 256 threes: 1536",
        "2 cache hits, 0 trials, 0 builds from source",
    ]
    assert served.stderr == ""


def test_the_blur_is_tuned_from_its_manifest_and_served_in_the_program(run, tmp_path):
    height, width, radius = 45, 70, 2
    case = {
        "name": "small",
        "op": "example.blur",
        "tensors": {"x": {"shape": [height, width], "dtype": "u8"}},
        "attrs": {"radius": radius},
    }
    workload = tmp_path / "blur.json"
    workload.write_text(json.dumps({"version": 1, "cases": [case]}))
    manifest = ["--manifest", SOURCE / "examples/blur/blur.json"]
    run("tune/warm/tune-warm", workload, *manifest, "--budget=1")
    run("bench/tune-bench", workload, *manifest, "--mode=strict", "--iterations=1")

    image = np.random.default_rng(1).integers(0, 256, (height, width), np.uint8)
    done = run("examples/blur-image", width, height, radius, mode="strict", stdin=image.tobytes())
    side = 2 * radius + 1
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, radius, "edge"), (side, side))
    assert done.stdout == (windows.sum(axis=(2, 3)) // side**2).astype(np.uint8).tobytes()
