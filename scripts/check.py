"""Build ketlearn, and run every lint, type check and test. It needs only Rust and Python 3.11 or later.

It installs the package, as a wheel, in an environment of its own, which later runs reuse.
"""

import os
import shutil
import subprocess
import sys
import time
import tomllib
import venv
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, filterfalse
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv-check"
PYTHON = str(ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))

VARIABLES = {
    # The wheel has the profile of the Rust tests, so that the two share compiled dependencies.
    "MATURIN_PEP517_ARGS": "--profile dev",
    # Cargo then builds the native module as maturin does, without Python's shared library.
    "PYO3_BUILD_EXTENSION_MODULE": "1",
    "PYO3_PYTHON": PYTHON,
    # Incremental caches and debug information only slow down a build that runs once.
    "CARGO_INCREMENTAL": "0",
    "CARGO_PROFILE_DEV_DEBUG": "false",
    "PYTHONDONTWRITEBYTECODE": "",
    "RUSTDOCFLAGS": "-D warnings",
    "PATH": os.pathsep.join([str(Path(PYTHON).parent), os.environ.get("PATH", os.defpath)]),
}

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
REQUIREMENTS = ENVIRONMENT / "requirements.txt"

# Compiling every module of torch and the others takes minutes, and the tests import few of them.
FETCH = [f"python -m pip install --quiet --no-compile --requirement {REQUIREMENTS.relative_to(ROOT)}"]
if not shutil.which("chromium") and shutil.which("apt-get") and os.geteuid() == 0:
    FETCH += ["apt-get -qq update", "apt-get -qq install --no-install-recommends chromium fonts-dejavu-core"]
BUILD = ["python -m pip install --quiet --no-deps ."]
RUST_CHECKS = [
    "cargo fmt --all --check",
    "cargo clippy --locked --workspace --all-targets --test on_gpu -- -D warnings",
    "cargo doc --locked --workspace --no-deps",
    "cargo test --locked --workspace --no-fail-fast",
]
PYTHON_CHECKS = [
    "python -m ruff format --check",
    "python -m ruff check",
    "python -m mypy",
    "python -m mypy.stubtest ketlearn._core --allowlist scripts/stubtest-allowlist.txt",
]
PYTHON_TESTS = ["python -m pytest -q --numprocesses 2 --dist loadfile --durations 12"]


def run_command(command: str) -> bool:
    """Run a command in the repository root, and return whether it succeeded. ``python`` is ``PYTHON``."""
    print(f"\n$ {command}", flush=True)
    start = time.monotonic()
    arguments = [PYTHON if word == "python" else word for word in command.split()]
    status = subprocess.run(arguments, cwd=ROOT, env=os.environ | VARIABLES, check=False).returncode
    print(f"{'FAILED' if status else 'ok'} in {time.monotonic() - start:.0f} s: {command}", flush=True)
    return status == 0


def run_concurrently(*sequences: list[str]) -> list[str]:
    """Run each sequence of commands in its own thread, even after a failure, and return those that failed."""
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda commands: list(filterfalse(run_command, commands)), sequences)
        return list(chain.from_iterable(results))


def main() -> None:
    """Install, run every check, and name those that failed."""
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    REQUIREMENTS.write_text("\n".join(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["test"]))
    failed = run_concurrently(FETCH, BUILD)
    failed = failed or run_concurrently(RUST_CHECKS, PYTHON_CHECKS) + run_concurrently(PYTHON_TESTS)
    if failed:
        sys.exit("\nFailed:\n  " + "\n  ".join(failed))
    print("\nAll checks passed.")


if __name__ == "__main__":
    main()
