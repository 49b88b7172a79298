"""Fixtures that conftest.py makes available to every test."""

import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def external_data_directory():
    if "KETLEARN_TEST_DATA" not in os.environ:
        pytest.skip("KETLEARN_TEST_DATA is not set")
    return Path(os.environ["KETLEARN_TEST_DATA"]).resolve()
