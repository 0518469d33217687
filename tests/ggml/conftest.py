import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def hone(tmp_path_factory):
    """The environment in which llama.cpp loads the back end. One cache spares the tests checks."""
    build = Path(os.environ["HONE_BUILD_DIR"])
    return {
        "HONE_DEVICE": "cpu",
        **os.environ,
        "GGML_BACKEND_PATH": str(build / "integrations/ggml/libggml-hone.so"),
        "HONE_CACHE": str(tmp_path_factory.mktemp("cache") / "cache.db"),
    }
