import os
from pathlib import Path

import pytest

import seas_mm.plugin  # noqa: F401  (before any test module imports mmdet)


@pytest.fixture(scope="session")
def real_data():
    """The folder with `data/` and `protocol/`: other people's data, never committed."""
    if not os.environ.get("SEAS_TEST_DATA"):
        pytest.skip("SEAS_TEST_DATA is not set, so real footage and annotations are absent")
    return Path(os.environ["SEAS_TEST_DATA"])
