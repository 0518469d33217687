"""Hone decodes every quantised format to the very floats that ggml's own Python package gives.

tune-bench checks each result against Hone's reference, so this checks both of Hone's decoders.
"""

import os
from pathlib import Path

import numpy as np
import pytest

PYTHON = Path(os.environ["HONE_SOURCE_DIR"]) / ".venv/bin/python"
FORMATS = "q4_0 q4_1 q5_0 q5_1 q8_0 q2_k q3_k q4_k q5_k q6_k iq4_nl mxfp4".split()

# Random bytes have scales of every size. Rows with a weight that is not finite are left out.
WRITE_BLOCKS = """
import sys, gguf, numpy as np
for name in sys.argv[1:]:
    kind = gguf.GGMLQuantizationType[name.upper()]
    row_bytes = 3 * gguf.GGML_QUANT_SIZES[kind][1]
    blocks = np.random.default_rng(1).integers(0, 256, (600, row_bytes), np.uint8)
    weights = gguf.dequantize(blocks, kind)
    finite = np.isfinite(weights).all(1)
    np.save(name, blocks[finite][:400])
    np.save(name + "_right", weights[finite][:400])
"""


@pytest.mark.skipif(not PYTHON.exists(), reason="./dev test installs gguf in .venv")
def test_decoded_weights_equal_those_of_gguf(folder):
    folder.run(PYTHON, "-c", WRITE_BLOCKS, *FORMATS)
    np.save(folder.path / "rows.npy", np.arange(400, dtype=np.int32))

    def case(name):
        shape = np.load(folder.path / f"{name}.npy").shape
        tensors = {
            "x": {"shape": shape, "dtype": "u8", "file": f"{name}.npy"},
            "rows": {"shape": [400], "dtype": "i32", "file": "rows.npy"},
        }
        return {"name": name, "op": "gather", "tensors": tensors, "attrs": {"format": name}}

    folder.write(*map(case, FORMATS))
    folder.bench("--save=out", "--iterations=1")
    for name in FORMATS:
        right = np.load(folder.path / f"{name}_right.npy")
        np.testing.assert_array_equal(np.load(folder.path / f"out/{name}/y.npy"), right, name)
