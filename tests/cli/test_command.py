"""The installed command, and compatibility of its files with the Python API."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ketlearn as kl
from ketlearn.variational import VariationalClassifier
from tests.support.cli import INSTALLED_COMMAND, run_installed_command
from tests.support.paths import IRIS_PATH


def test_cli_and_python_model_files_are_interchangeable(tmp_path):
    X = pd.read_csv(IRIS_PATH)
    y = X.pop("species")
    VariationalClassifier(random_state=7).fit(X, y).save(tmp_path / "python")
    run_installed_command(
        "fit", IRIS_PATH, "--target=species", "--seed=7", "--test-size=0", "--output", tmp_path / "command"
    )
    assert (tmp_path / "command").read_bytes() == (tmp_path / "python").read_bytes()

    predictions = run_installed_command("predict", tmp_path / "python", IRIS_PATH).stdout.split()
    assert predictions == ["species", *kl.load(tmp_path / "command").predict(X)]


def test_failure_sets_exit_status():
    result = run_installed_command("fit", IRIS_PATH, "--target", "kind")
    assert result.returncode == 1
    assert 'no column "kind"' in result.stderr


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "i8", "i4", "i2", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_npy_input_matches_csv_input(dtype, order, tmp_path):
    rows = np.random.default_rng(0).integers(100, size=(30, 3))
    np.save(tmp_path / "rows.npy", np.asarray(rows, dtype, order))
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",")
    binary, text = (
        run_installed_command("cluster", tmp_path / name, "-k3").stdout for name in ("rows.npy", "rows.csv")
    )
    assert binary == text
    assert len(binary.split()) == 31


@pytest.mark.parametrize(
    ("array", "corrupt", "message"),
    [
        (np.zeros((2, 2, 2)), bytes, "3 axes"),
        (np.array([["a"]]), bytes, "plain real numbers"),
        (np.array([[{}]]), bytes, "NumPy array"),
        (np.zeros(2, "f8,i4"), bytes, "plain real numbers"),
        (np.zeros((9, 9)), lambda data: data[:-8], "damaged"),
        (
            np.zeros((9, 9)),
            lambda data: data.replace(b"(9, 9), }" + b" " * 12, b"(9999999999999, 9), }"),
            "too short",
        ),
    ],
)
def test_invalid_npy_file_is_rejected(array, corrupt, message, tmp_path):
    path = tmp_path / "rows.npy"
    np.save(path, array)
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(kl.DataError, match=message):
        kl.compare(path, 0)


@pytest.mark.skipif(os.name == "nt", reason="requires a pseudo-terminal and POSIX signals")
def test_terminal_shows_progress_and_interrupt_writes_no_file(tmp_path):
    master_fd, slave_fd = os.openpty()
    arguments = ["fit", IRIS_PATH, "-t", "species", "--max-iter", "10000000", "-o", tmp_path / "model"]
    with subprocess.Popen(
        [INSTALLED_COMMAND, *arguments], stderr=slave_fd, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(slave_fd)
        output = b""
        while b"training loss" not in output:
            output += os.read(master_fd, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == -signal.SIGINT
    os.close(master_fd)
    assert not list(tmp_path.iterdir())


def test_package_import_loads_no_heavy_dependencies():
    code = "import sys, ketlearn.__main__; print(*{'numpy', 'sklearn', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
