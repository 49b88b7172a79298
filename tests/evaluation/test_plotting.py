"""Circuits as SVG, and the plots of models."""

from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import ketlearn as kl
from ketlearn import plot
from ketlearn.cluster import DeltaKMeans
from ketlearn.variational import VariationalClassifier

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_circuit_is_well_formed_svg_with_its_names_as_text():
    circuit = kl.Circuit(3).h(0).cx(0, 2)
    circuit.ry(circuit.inputs(1)[0], 1).channel(kl.Channel([np.eye(2)], name="<b>&\x01"), 2)
    svg = ElementTree.fromstring(circuit._repr_svg_())
    assert [text.text for text in svg.iter(f"{SVG}text")] == ["0", "1", "2", "H", "RY(x[0])", "<b>& "]
    assert len(list(svg.iter(f"{SVG}circle"))) == 2


def test_long_circuit_wraps_and_oversized_circuit_has_no_svg_repr():
    circuit = kl.Circuit(2)
    for _ in range(100):
        circuit.h(0)
    narrow_svg, wide_svg = (ElementTree.fromstring(circuit.to_svg(width)) for width in (40, 1000))
    assert int(narrow_svg.get("width")) < 400 < int(wide_svg.get("width"))
    assert int(narrow_svg.get("height")) > 5 * int(wide_svg.get("height"))
    for _ in range(10_000):
        circuit.h(0)
    assert circuit._repr_svg_() is None


@pytest.fixture(scope="module")
def fitted_model():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": ["a", "b"] * 40, "$x^$": rng.normal(size=80), "z": rng.normal(size=80)})
    y = np.where(X["$x^$"] > 0, "_high", r"$\low$")
    return VariationalClassifier(max_iter=60, early_stopping=True, random_state=0).fit(X, y), X, y


def test_training_curve_has_both_losses(fitted_model):
    training, validation = plot.training_curve(fitted_model[0]).lines
    np.testing.assert_array_equal(training.get_ydata(), fitted_model[0].loss_history_)
    np.testing.assert_array_equal(validation.get_ydata(), fitted_model[0].validation_history_)


def test_decision_boundary_matches_model_and_labels_are_not_mathtext(fitted_model):
    ax = plot.decision_boundary(*fitted_model, columns=["$x^$", "z"], resolution=20)
    ax.figure.canvas.draw()
    regions = ax.collections[0].get_array()
    assert (regions[10, 0], regions[10, -1]) == (0, 1)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"$\low$", "_high"]
    assert ax.get_xlabel() == "$x^$"


def test_clusters_show_each_row_and_centers():
    X = np.random.default_rng(0).normal(size=(50, 3))
    model = DeltaKMeans(3, random_state=0).fit(X)
    *groups, centers = plot.clusters(model, X, columns=(2, 0)).collections
    assert sum(len(group.get_offsets()) for group in groups) == 50
    np.testing.assert_array_equal(centers.get_offsets(), model.cluster_centers_[:, [2, 0]])


def test_gram_matrix_is_grouped_by_label():
    labels = np.array(["$b^$", "a", "$b^$", "a"])
    ax = plot.gram(labels[:, None] == labels, labels)
    ax.figure.canvas.draw()
    np.testing.assert_array_equal(ax.images[0].get_array(), np.kron(np.eye(2), np.ones((2, 2))))


def test_unrecalled_probe_is_masked():
    result = SimpleNamespace(patterns=[[1, 0, 0, 1], [1, 1, 1, 1]], recalled=[True, False])
    tiles = plot.patterns({"probes": [[1, np.nan, 0, 1], [1, 1, 1, 1]], "recalled": result}).images
    assert [np.ma.count_masked(tile.get_array()) for tile in tiles] == [1, 0, 0, 4]
    np.testing.assert_array_equal(tiles[2].get_array(), np.eye(2))


def test_invalid_input_error_names_cause(fitted_model):
    model, X, _ = fitted_model
    for draw, message in [
        (lambda: plot.training_curve(VariationalClassifier()), "must be fitted"),
        (lambda: plot.decision_boundary(model, X, columns=["z", "w"]), "columns must be two of"),
        (lambda: plot.gram(np.eye(3), [0, 1]), "one for each row"),
        (lambda: plot.patterns({"a": [[0, 1]], "b": [[0, 1, 1]]}), "one length"),
    ]:
        with pytest.raises(kl.KetlearnError, match=message):
            draw()
