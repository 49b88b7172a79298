"""Golden model files stay readable. scripts/generate_golden_models.py adds new ones."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors import safe_open

from ketlearn import _core
from scripts.generate_golden_models import (
    GOLDEN_DIRECTORY,
    VERSION,
    compute_output,
    get_model_factories,
    load_golden_model,
)
from tests.support.discovery import discover_exported_classes

GOLDEN_PATHS = sorted(GOLDEN_DIRECTORY.glob("*.safetensors"))
CURRENT_VERSION_PATHS = [path for path in GOLDEN_PATHS if path.name.startswith(f"{VERSION}-")]


def read_expected(path):
    return json.loads(path.with_suffix(".json").read_text("utf-8"))


def read_layout(path):
    with safe_open(path, "np") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.offset_keys()}
        return json.loads(file.metadata()["ketlearn"]), shapes


@pytest.mark.parametrize("path", GOLDEN_PATHS, ids=lambda path: path.stem)
def test_golden_model_loads_and_reproduces_outputs(path):
    model, golden = load_golden_model(path), read_expected(path)
    assert type(model).__name__ == golden["estimator"]
    assert {name: model.get_params()[name] for name in golden["parameters"]} == golden["parameters"]
    assert golden["answers"]
    for method, expected in golden["answers"].items():
        actual = compute_output(model, method)
        if np.array(expected).dtype == float:
            assert_allclose(actual, expected, rtol=0, atol=1e-4)
        else:
            assert actual == expected


@pytest.mark.parametrize("path", CURRENT_VERSION_PATHS, ids=lambda path: path.stem)
def test_layout_changes_only_with_version(path, tmp_path):
    load_golden_model(path).save(tmp_path / "resaved")
    assert read_layout(tmp_path / "resaved") == read_layout(path)


def test_every_estimator_has_golden_model():
    hint = "add a factory to scripts/generate_golden_models.py and run it"
    assert {read_layout(path)[0]["kind"] for path in CURRENT_VERSION_PATHS} >= set(
        _core.Model.list_kinds()[0]
    ), hint
    saved = {cls.__name__ for cls in discover_exported_classes() if hasattr(cls, "save")}
    assert {read_expected(path)["estimator"] for path in CURRENT_VERSION_PATHS} == saved, hint
    assert {path.stem for path in CURRENT_VERSION_PATHS} == {
        f"{VERSION}-{name}" for name in get_model_factories()
    }, hint
