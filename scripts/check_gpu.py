"""Run the Rust engine tests, the Python tests and the benchmark on this machine's GPU, offline.

``--prepare`` builds the required artifacts into ``dist/gpu``, on any host of the same platform.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
BUILD_DIRECTORY = ROOT / "dist/gpu"
PIP = [sys.executable, "-m", "pip", "--quiet"]

FIND_NVRTC = "from cuda.pathfinder import load_nvidia_dynamic_lib as load; print(load('nvrtc').abs_path)"


def build_artifacts() -> None:
    """Build the wheel and the Rust tests, and download cuda-pathfinder, which locates NVRTC."""
    shutil.rmtree(BUILD_DIRECTORY, ignore_errors=True)
    subprocess.run(
        [*PIP, "wheel", "--no-deps", "--wheel-dir", BUILD_DIRECTORY, ROOT, "cuda-pathfinder"], check=True
    )
    command = "cargo test --release --workspace --test on_gpu --no-run --message-format json"
    messages = map(json.loads, subprocess.check_output(command.split(), cwd=ROOT, text=True).splitlines())
    suite = next(message for message in messages if message.get("target", {}).get("name") == "on_gpu")
    shutil.copy(suite["executable"], BUILD_DIRECTORY / "on_gpu")


def run_suites() -> None:
    """Run every suite, continuing after failures, and report those that failed."""
    if not (BUILD_DIRECTORY / "on_gpu").exists():
        sys.exit(f"{BUILD_DIRECTORY} is empty; first run this script with --prepare")
    with TemporaryDirectory() as packages:
        wheels = map(str, BUILD_DIRECTORY.glob("*.whl"))
        subprocess.run(
            [*PIP, "install", "--no-index", "--no-deps", "--target", packages, *wheels], check=True
        )
        variables = os.environ | {
            "PYTHONPATH": packages,
            "KETLEARN_TEST_GPU": "1",
            "KETLEARN_TEST_SEEDS": "10",
        }
        nvrtc = Path(subprocess.check_output([sys.executable, "-c", FIND_NVRTC], env=variables, text=True))
        directories = [str(nvrtc.parent), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(directories)
        suites = {
            "the Rust engine tests": [str(BUILD_DIRECTORY / "on_gpu")],
            "the Python tests": [sys.executable, "-m", "pytest", "-q", "tests/gpu/test_gpu.py"],
            "the benchmark": [sys.executable, "-m", "benchmarks.gpu"],
        }
        failed = [
            name
            for name, command in suites.items()
            if subprocess.run(command, cwd=ROOT, env=variables, check=False).returncode
        ]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prepare", action="store_true", help="build without running")
    build_artifacts() if parser.parse_args().prepare else run_suites()
