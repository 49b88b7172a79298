"""Repository paths used by the tests."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
IRIS_PATH = ROOT / "examples/data/iris.csv"
