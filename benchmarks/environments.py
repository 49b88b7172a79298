"""Virtual environments for ketlearn and for the peers, some of whose requirements conflict."""

import json
import os
import subprocess
import venv
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

PACKAGES = {
    "main": {
        "dwave-samplers": "1.8.0",
        "jax": "0.10.2",
        "matplotlib": "3.11.2",
        "pandas": "3.1.2",
        "pennylane": "0.45.1",
        "pennylane-lightning": "0.45.0",
        "pgmpy": "1.1.2",
        "polars": "2.2.0",
        "qiskit": "2.6.3",
        "qiskit-aer": "0.18.4",
        "qiskit-qasm3-import": "0.6.0",
        "qulacs": "0.6.14",
        "qutip": "5.3.1",
        "scikit-learn": "1.9.1",
        "tensorcircuit-ng": "1.11.0",
        "torch": "2.16.0",
    },
    "cirq": {"cirq-core": "1.7.0", "qsimcirq": "0.22.1", "scikit-learn": "1.9.1"},
    "flag": {"flagquantum": "0.3.1", "numpy": "2.4.6", "threadpoolctl": "3.8.0"},
    "mind": {"mindquantum": "0.12.0", "threadpoolctl": "3.8.0"},
}

# Modules that each environment's worker preloads when many jobs are run.
_COMMON = ["matplotlib.figure", "pandas", "pennylane", "qiskit.circuit.library", "qiskit_aer", "torch"]
PRELOADED = {
    "ketlearn": [
        *_COMMON,
        "jax",
        "ketlearn.pennylane",
        "ketlearn.qiskit",
        "ketlearn.torch",
        "ketlearn.transfer",
    ],
    "main": [*_COMMON, "jax", "qulacs", "qutip"],
    "cirq": ["qsimcirq"],
    "flag": ["flagquantum"],
    "mind": ["mindquantum"],
}


def install_ketlearn(directory: Path) -> str:
    """Install a release build of ketlearn in its environment, and return the interpreter's path."""
    python = _ensure_interpreter(directory / "ketlearn")
    print("Building ketlearn", flush=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", f"{ROOT}[test]"], check=True)
    return python


def build_rust_program() -> str:
    """Build the Rust timing example in release mode, and return the executable's path."""
    command = (
        "cargo build --release --package ketlearn --example timing --message-format json-render-diagnostics"
    )
    messages = subprocess.check_output(command.split(), cwd=ROOT).splitlines()
    return str(next(filter(None, (json.loads(line).get("executable") for line in messages))))


@cache
def install_peers(directory: Path, name: str) -> str | None:
    """Install ``PACKAGES[name]`` and return the interpreter's path, or None if installation fails."""
    python, packages = _ensure_interpreter(directory / name), PACKAGES[name]
    probe = (
        f"from importlib.metadata import version; assert {{p: version(p) for p in {packages}}} == {packages}"
    )
    if subprocess.run([python, "-c", probe], capture_output=True, check=False).returncode == 0:
        return python
    requirements = [f"{package}=={version}" for package, version in packages.items()]
    print("Installing", *requirements, flush=True)
    status = subprocess.run(
        [python, "-m", "pip", "install", "--quiet", *requirements], check=False
    ).returncode
    return None if status else python


def _ensure_interpreter(environment: Path) -> str:
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(environment, with_pip=True, symlinks=os.name != "nt")
    return str(python)
