"""Write a small golden model file for each estimator to tests/golden_models, with its expected outputs.

Every later release must load these files and reproduce the outputs, so existing files are never replaced.
Run it after adding an entry to `get_model_factories`, or after incrementing the format version.
"""

import json
import subprocess
import sys
import warnings
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_clusterer
from sklearn.utils import get_tags

import ketlearn as kl
from ketlearn import _core, boltzmann, cluster, deep, kernel, linalg, memory, neighbors, neuron, variational
from ketlearn.transfer import TransferClassifier

GOLDEN_DIRECTORY = Path(__file__).resolve().parent.parent / "tests/golden_models"
ROWS_PATH = GOLDEN_DIRECTORY / "rows.csv"
VERSION = f"v{_core.Model.list_kinds()[1]}"

# Enough shots that outputs stay within the test's tolerance if a later release changes the sampler.
SHOTS = 10**15

PATTERNS, PROBES = [[0, 0, 1, 1], [0, 1, 0, 1]], [[0, 0, 1, 1], [0, 1, 0, np.nan]]
QUBIT_STATES = np.array([[1, 0], [0.6, 0.8j]])
PAIR_STATES = np.array([[1, 0, 0, 0], [0.6, 0, 0, 0.8j], [0, 0, 1, 0], [0, 0.8, 0.6, 0]])


def get_model_factories() -> dict[str, Callable[[], Any]]:
    """Return a fitting function per name. Options that add file sections get additional entries."""
    mixed = pd.read_csv(ROWS_PATH)
    numbers = mixed[["a", "b", "c"]]
    labels, target = np.array(list("xyz") * 8), numbers["a"] ** 2
    # This table has target-encoded categories, and more features than a kernel has qubits.
    repeated_table = pd.concat([mixed] * 6, ignore_index=True)
    repeated_table.loc[24:, "colour"] = [f"c{row % 16 if row < 64 else row}" for row in range(120)]
    noise = kl.NoiseModel().add(kl.Channel.depolarizing(0.01), "ry")
    readout_noise = copy(noise).add_readout_error(0.02)
    custom_circuit = kl.Circuit(2)
    x, w = custom_circuit.inputs(3), custom_circuit.weights(2)
    custom_circuit.ry(kl.sin(x[0]) * w[0], 0).rzz(x[1] + x[2], 0, 1).unitary(np.eye(2), 1).rx(
        w[1], 1, controls=0
    )
    factories: dict[str, Callable[[], Any]] = {}

    def add_model(model: Any, *data: Any, case: str = "", fit_method: str = "fit") -> None:
        name = type(model).__name__ + (case and f"-{case}")
        factories[name] = partial(getattr(model.set_params(random_state=0), fit_method), *data)

    classifier = partial(variational.VariationalClassifier, max_iter=3)
    add_model(classifier(early_stopping=True, validation_fraction=0.3), mixed, labels)
    add_model(classifier(2, shots=SHOTS, noise=readout_noise, reduce="pca"), mixed, labels, case="noisy")
    add_model(classifier(), kl.States(PAIR_STATES), [True, False, True, False], case="states")
    for architecture in ("dressed", "amplitude", "linear"):
        add_model(classifier(architecture=architecture), mixed, labels, case=architecture)
    add_model(
        variational.VariationalRegressor(architecture=custom_circuit),
        numbers,
        target,
        fit_method="partial_fit",
    )
    add_model(deep.ConvPoolClassifier(max_iter=3), mixed, labels)

    add_model(kernel.QuantumSVC(n_qubits=3, class_weight={"x": 2}), mixed, labels)
    add_model(
        kernel.QuantumSVC(kernel.ProjectedKernel("zz", shots=SHOTS), n_qubits=3), numbers, labels, case="zz"
    )
    add_model(
        kernel.QuantumSVC(kernel.FidelityKernel("amplitude", shots=SHOTS)), numbers, labels, case="amplitude"
    )
    add_model(
        kernel.QuantumKernelRidge(kernel.FidelityKernel(custom_circuit, weights=[1, 2], noise=noise)),
        numbers,
        target,
    )
    add_model(kernel.QuantumKernelRidge("rbf"), mixed, target, case="rbf")
    add_model(kernel.QuantumSVC("projected"), repeated_table, np.tile(labels, 6), case="registers")
    add_model(classifier(), repeated_table, np.tile(labels, 6), case="wide")

    for name in cluster.__all__:
        add_model(getattr(cluster, name)(3), numbers)
    factories["QMeans-command"] = fit_clustering_with_cli
    add_model(neighbors.QuantumKNeighborsClassifier(epsilon=1e-9), mixed, labels)
    add_model(linalg.LeastSquaresQSVM(shots=SHOTS), mixed, labels)
    add_model(linalg.LeastSquaresQSVM("poly", shots=None), numbers, target > 0.5, case="poly")
    add_model(linalg.QuantumPCA(2), numbers)
    add_model(boltzmann.BoltzmannMachine(1, max_iter=3), numbers)
    wiring = [deep.BellPair(1, 2), [0, 1], deep.Dephase([1])]
    add_model(deep.UnitaryNetwork(wiring, [0], max_iter=3), QUBIT_STATES, QUBIT_STATES[::-1])

    for cls in (getattr(memory, name) for name in memory.__all__):
        if hasattr(cls, "fit"):
            add_model(cls(solver="density") if hasattr(cls, "solver") else cls(), PATTERNS)
    altaisky = neuron.AltaiskyPerceptron(max_iter=3, activation=[[0, 1j], [1 + 0j, 0]])
    factories["AltaiskyPerceptron"] = lambda: altaisky.fit(QUBIT_STATES, QUBIT_STATES)
    add_model(neuron.DotArray(max_iter=3), PAIR_STATES, [0, 1, 0, 1])
    for cls in (getattr(neuron, name) for name in neuron.__all__):
        if hasattr(cls, "fit") and get_tags(cls()).input_tags.two_d_array:
            fast_parameters = {"max_iter": 3} if hasattr(cls, "max_iter") else {}
            add_model(cls(**fast_parameters), numbers[["a", "b"]], (numbers["a"] > 0).astype(int))

    factories["TransferClassifier"] = lambda: TransferClassifier(
        factories["VariationalClassifier"](), classifier(), cut=1, random_state=0
    ).fit(mixed, labels)
    factories["TransferClassifier-module"] = lambda: TransferClassifier(
        make_backbone(), classifier(), random_state=0
    ).fit(numbers, labels)
    return factories


def fit_clustering_with_cli() -> Any:
    """Return a clustering model of the raw table, which only the CLI can fit."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "model")
        command = [sys.executable, "-m", "ketlearn", "cluster", str(ROWS_PATH), "-k3", "--save", str(path)]
        subprocess.run(command, check=True, capture_output=True)
        return kl.load(path)


def make_backbone() -> Any:
    """Return a classical backbone, whose random weights are replaced when a file is loaded."""
    import torch

    return torch.nn.Linear(3, 2)


def load_golden_model(path: Path) -> Any:
    """Load the estimator in a golden file."""
    return TransferClassifier.load(path, make_backbone()) if path.stem.endswith("-module") else kl.load(path)


def get_inputs(model: Any) -> Any:
    """Return the inputs on which ``model`` is evaluated. The golden outputs depend on them."""
    rows = pd.read_csv(ROWS_PATH).head(6)
    if isinstance(model, TransferClassifier):
        return rows if hasattr(model.backbone, "fit") else rows[["a", "b", "c"]]
    if hasattr(model, "feature_names_in_"):
        return rows[model.feature_names_in_]
    if hasattr(model, "recall"):
        return PROBES
    one_qubit = isinstance(model, deep.UnitaryNetwork | neuron.AltaiskyPerceptron)
    return kl.States(QUBIT_STATES if one_qubit else PAIR_STATES)


def compute_output(model: Any, method: str) -> Any:
    """Return a method's result as nested lists, with complex numbers as real and imaginary parts."""
    result = np.ascontiguousarray(getattr(model, method)(get_inputs(model)))
    return (result.view(float) if result.dtype == complex else result).tolist()


def build_expected(model: Any) -> dict[str, Any]:
    """Return the content of the JSON sidecar: the class name, the scalar parameters and the outputs."""
    preferred_methods = ["predict_proba", "decision_function", "transform", "score_samples", "probabilities"]
    methods = [method for method in preferred_methods if hasattr(model, method)][:1]
    # Cluster labels are sampled with the same noise as the fit, so they are not recorded.
    methods += ["predict"] if hasattr(model, "predict") and not is_clusterer(model) else []
    parameters = model.get_params().items()
    return {
        "estimator": type(model).__name__,
        "parameters": {name: value for name, value in parameters if isinstance(value, str | int | float)},
        "answers": {method: compute_output(model, method) for method in methods},
    }


def main() -> None:
    """Add the files that are missing."""
    warnings.simplefilter("ignore")
    for name, fit in get_model_factories().items():
        path = GOLDEN_DIRECTORY / f"{VERSION}-{name}.safetensors"
        if not path.exists():
            model = fit()
            path.with_suffix(".json").write_text(json.dumps(build_expected(model)) + "\n", encoding="utf-8")
            model.save(path)
            print(f"wrote {path.name}")


if __name__ == "__main__":
    main()
