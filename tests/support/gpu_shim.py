"""Builds the shim, a CPU emulation of NVIDIA's driver, and the environment variables that select it."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.support.paths import ROOT

SHIM_DIRECTORY = ROOT / "target/gpu-shim"

#: Set by `scripts/check_gpu.py`, so that tests use the real driver.
USE_REAL_GPU = "KETLEARN_TEST_GPU" in os.environ

needs_shim = pytest.mark.skipif(
    sys.platform != "linux" or USE_REAL_GPU, reason="requires the Linux driver shim"
)


@cache
def build_shim_library(sanitizer=None):
    """Compile the kernels and the driver for the CPU."""
    path = (
        SHIM_DIRECTORY
        / f"{sanitizer or 'default'}-{os.environ.get('PYTEST_XDIST_WORKER', 'main')}"
        / "libcuda.so"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = (
        "-std=c++17 -O1 -g -Wall -Werror -Wno-unknown-pragmas -shared -fPIC -Wl,-soname,libcuda.so".split()
    )
    flags += [f"-fsanitize={sanitizer}"] if sanitizer else []
    subprocess.run(["g++", *flags, ROOT / "crates/gpu/tests/shim/driver.cpp", "-o", path], check=True)
    return path


def make_shim_environment(sanitizer=None, architecture=90, **settings):
    """Return the environment variables with which a process loads the shim and NVRTC."""
    from cuda.pathfinder import load_nvidia_dynamic_lib

    directories = [
        build_shim_library(sanitizer).parent,
        Path(load_nvidia_dynamic_lib("nvrtc").abs_path).parent,
    ]
    variables = {
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, directories)),
        "XDG_CACHE_HOME": str(SHIM_DIRECTORY / "cache"),
        "SHIM_ARCHITECTURE": str(architecture),
    }
    if sanitizer:
        runtime = subprocess.check_output(["g++", f"-print-file-name=lib{sanitizer[0]}san.so"], text=True)
        # ThreadSanitizer cannot observe Rust's thread synchronization, so it checks only the kernels.
        options = "halt_on_error=1 ignore_interceptors_accesses=1"
        variables |= {"LD_PRELOAD": runtime.strip(), "TSAN_OPTIONS": options}
    return os.environ | variables | settings


@cache
def build_engine_tests():
    """Build the Rust tests of the GPU back end, and return the path of the executable."""
    command = "cargo test --locked --workspace --test on_gpu --no-run --message-format json".split()
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT, text=True).splitlines())
    return next(
        message["executable"] for message in messages if message.get("target", {}).get("name") == "on_gpu"
    )
