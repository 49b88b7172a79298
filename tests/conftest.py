import os
import signal

from tests.support.fixtures import external_data_directory, rng

__all__ = ["external_data_directory", "rng"]

# Background jobs inherit an ignored SIGINT, which would make the interrupt tests hang.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Without this, scikit-learn skips one of its estimator checks. SciPy reads it when it is first imported.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

# Use a non-interactive matplotlib back end.
os.environ["MPLBACKEND"] = "agg"


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="run every case of the differential tests")
