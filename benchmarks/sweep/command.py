"""The CLI, compared with an equivalent Python script. Both times include interpreter startup."""

import csv
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.circuits import make_fixed_circuit, make_rng
from benchmarks.libraries import import_lazily, pd
from benchmarks.processes import make_cli_implementation, make_script_implementation
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from benchmarks.sweep._estimators import make_blobs, make_raw_table
from benchmarks.sweep.graphs import draw_edges
from ketlearn import _core
from ketlearn.variational import VariationalClassifier

COMMAND = "command"

# The common prefix of the scripts that train on table.csv.
READ_TABLE_CODE = """
    import pandas as pd
    from sklearn import linear_model, model_selection, neighbors, neural_network, preprocessing, svm
    X = pd.read_csv("table.csv")
    y, X = X.pop("kind"), pd.get_dummies(X)
    X = preprocessing.scale(X.fillna(X.median()))
"""


def _write_numeric_table(row_count: int) -> tuple[Any, Any]:
    X, y = make_blobs(row_count, 7)
    frame = pd.DataFrame(X.round(4)).add_prefix("x")
    frame.to_csv("table.csv", index=False)
    return frame, y


@register_job(
    "command.fit",
    "{} rows",
    307,
    make_baseline_rule("a classical network and an RBF model", 2),
    interface=COMMAND,
    smoke_size=40,
)
def benchmark_command_fit(row_count: int) -> Implementations:
    """Fit a default model and its baseline to a raw table."""
    make_raw_table(row_count).to_csv("table.csv", index=False)
    code = """
    X, X_test, y, y_test = model_selection.train_test_split(X, y, stratify=y)
    print([model.fit(X, y).score(X_test, y_test) for model in (neural_network.MLPClassifier(16), svm.SVC())])
    """
    return {
        KETLEARN: make_cli_implementation("fit table.csv --target kind --output model"),
        "scikit-learn": make_script_implementation(READ_TABLE_CODE + code),
    }


@register_job(
    "command.compare",
    "{} rows, 2 folds, 2 settings",
    41,
    make_baseline_rule("only the three classical models"),
    interface=COMMAND,
)
def benchmark_command_compare(row_count: int) -> Implementations:
    """Compare models on a raw table, and write the report."""
    make_raw_table(row_count).to_csv("table.csv", index=False)
    code = """
    classes = linear_model.LogisticRegression, svm.SVC, neighbors.KNeighborsClassifier
    for cls, name in zip(classes, ["C", "C", "n_neighbors"]):
        search = model_selection.GridSearchCV(cls(), {name: [1, 3]}, cv=2)
        print(model_selection.cross_val_score(search, X, y, cv=2))
    """
    line = "compare table.csv --target kind --n-folds 2 --budget 2 --n-qubits 3 --report report.html"
    return {
        KETLEARN: make_cli_implementation(line),
        "scikit-learn": make_script_implementation(READ_TABLE_CODE + code),
    }


@register_job(
    "command.predict", "{} rows", 9007, make_baseline_rule("a classical network", 2), interface=COMMAND
)
def benchmark_command_predict(row_count: int) -> Implementations:
    """Apply a saved model."""
    X, y = _write_numeric_table(row_count)
    VariationalClassifier(max_iter=3, random_state=1).fit(X[:99], y[:99]).save("model")
    Path("pickled").write_bytes(pickle.dumps(MLPClassifier(16, max_iter=3).fit(X[:99], y[:99])))
    code = """
    import pickle, sys, pandas as pd
    model = pickle.load(open("pickled", "rb"))
    pd.Series(model.predict(pd.read_csv("table.csv"))).to_csv(sys.stdout, index=False)
    """
    return {
        KETLEARN: make_cli_implementation("predict model table.csv"),
        "scikit-learn": make_script_implementation(code),
    }


@register_job("command.cluster", "{} rows", 7001, make_baseline_rule("exact k-means", 2), interface=COMMAND)
def benchmark_command_cluster(row_count: int) -> Implementations:
    """Cluster rows with q-means and with its exact baseline."""
    _write_numeric_table(row_count)
    code = """
    import sys, pandas as pd
    from sklearn.cluster import KMeans
    pd.Series(KMeans(5).fit_predict(pd.read_csv("table.csv"))).to_csv(sys.stdout, index=False)
    """
    return {
        KETLEARN: make_cli_implementation("cluster table.csv -k 5"),
        "scikit-learn": make_script_implementation(code),
    }


@register_job(
    "command.pagerank",
    "{} nodes, 7 edges each",
    151,
    make_baseline_rule("the classical ranks"),
    interface=COMMAND,
)
def benchmark_command_pagerank(node_count: int) -> Implementations:
    """Rank the nodes of an edge list, with the default steps."""
    pd.DataFrame(np.transpose(draw_edges(node_count)), columns=["source", "target"]).to_csv(
        "edges.csv", index=False
    )
    code = """
    import csv, networkx
    print(networkx.pagerank(networkx.MultiDiGraph(map(tuple, list(csv.reader(open("edges.csv")))[1:]))))
    """
    return {
        KETLEARN: make_cli_implementation("pagerank edges.csv"),
        "NetworkX": make_script_implementation(code),
    }


@register_job(
    "command.run",
    "{} layers, 17 qubits, 5,003 shots",
    3,
    make_peer_rule(0.1),
    interface=COMMAND,
    smoke_size=1,
)
def benchmark_command_run(layer_count: int) -> Implementations:
    """Count the outcomes of an OpenQASM file."""
    Path("circuit.qasm").write_text(make_fixed_circuit(17, layer_count).measure(3).to_qasm(2))
    code = """
    from qiskit import QuantumCircuit
    from qiskit_aer import AerSimulator
    circuit = QuantumCircuit.from_qasm_file("circuit.qasm")
    counts = AerSimulator().run(circuit, shots=5003).result().get_counts()
    print("c,count", *(f"{key},{count}" for key, count in counts.items()), sep="\\n")
    """

    def parse_counts(text: str) -> list[int]:
        return [int(count) for _, count in sorted(list(csv.reader(text.splitlines()))[1:])]

    return {
        KETLEARN: make_cli_implementation("run circuit.qasm --shots 5003", parse_counts),
        "Aer": make_script_implementation(code, parse_counts),
    }


@register_job(
    "command.export",
    "{} layers, 7 qubits",
    29,
    make_baseline_rule("the same circuit, from QPY", 2),
    interface=COMMAND,
    smoke_size=2,
)
def benchmark_command_export(layer_count: int) -> Implementations:
    """Write a saved model's circuit as OpenQASM 3."""
    model = VariationalClassifier(7, n_layers=layer_count, max_iter=1, random_state=1).fit(*make_blobs(12, 7))
    model.save("model")
    code = """
    from qiskit import qasm3, qpy
    print(qasm3.dumps(qpy.load(open("circuit.qpy", "rb"))[0]))
    """

    def export_from_qpy() -> Any:
        with Path("circuit.qpy").open("wb") as file:
            import_lazily("qiskit.qpy").dump(model.circuit_.to_qiskit(), file)
        return make_script_implementation(code).prepare()

    return {KETLEARN: make_cli_implementation("export model"), "Qiskit": Implementation(export_from_qpy)}


def _compare_readers(table: Any) -> Implementations:
    """Return in-process timings of the table reader that every subcommand uses."""
    table.to_csv("table.csv", index=False)
    return {
        KETLEARN: lambda: _core.Table.read("table.csv", None),
        "pandas": lambda: pd.read_csv("table.csv"),
        "Polars": lambda: import_lazily("polars").read_csv("table.csv"),
    }


READER_RULE = make_baseline_rule("its native table type", 2)


@register_job("", "{} rows, 7 long decimals", 7001, READER_RULE, interface=COMMAND)
def benchmark_read_numbers(row_count: int) -> Implementations:
    """Read a CSV file of numbers."""
    return _compare_readers(pd.DataFrame(make_rng().normal(size=(row_count, 7))).add_prefix("x"))


@register_job("", "{} rows of ids, text, numbers and missing values", 11_003, READER_RULE, interface=COMMAND)
def benchmark_read_mixed(row_count: int) -> Implementations:
    """Read a CSV file with text."""
    return _compare_readers(
        make_raw_table(row_count).assign(id=np.char.add("A", np.arange(row_count).astype(str)))
    )
