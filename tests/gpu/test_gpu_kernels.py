"""CUDA kernels without a GPU: NVRTC compiles them, and the Rust engine tests run them on the shim."""

import re
import subprocess
import sys

import pytest

from tests.support.gpu_shim import ROOT, SHIM_DIRECTORY, build_engine_tests, make_shim_environment, needs_shim

pytestmark = needs_shim

BARRIERS = [
    f"{path.name}:{number}"
    for path in sorted(ROOT.glob("crates/gpu/cuda/*.cu"))
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if "__syncthreads()" in line
]


def run_engine_tests(variables, *arguments):
    # The shim serializes launches, so more test threads give no speedup.
    command = [build_engine_tests(), "--test-threads=1", *arguments]
    variables |= {"OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


def assert_passes(result, min_passed):
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-6000:]
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) >= min_passed


@pytest.mark.parametrize("architecture", [80, 90])
@pytest.mark.parametrize(("dtype", "name"), [("float32", "float"), ("float64", "double")])
def test_nvrtc_compiles_every_kernel(architecture, dtype, name):
    cubin_pattern = f"cache/ketlearn/sm_{architecture}-{name}-*.cubin"
    for path in SHIM_DIRECTORY.glob(cubin_pattern):
        path.write_bytes(path.read_bytes()[:1000])
    code = f"import ketlearn as kl; kl.Circuit(1).compile(kl.State(), dtype={dtype!r}, device='cuda')"
    subprocess.run(
        [sys.executable, "-c", code], env=make_shim_environment(architecture=architecture), check=True
    )
    latest_cubin = max(SHIM_DIRECTORY.glob(cubin_pattern), key=lambda path: path.stat().st_mtime).read_bytes()
    assert all(f"{kernel}_{name}".encode() in latest_cubin for kernel in ("run", "sum_rows", "products"))
    assert len(latest_cubin) > 100_000


def test_rust_engine_tests_pass():
    # The statistical tests use thousands of rows, which is too slow on the shim.
    test_filters = ["device::", "each_function", "an_input", "decomposed", "differentiates_density"]
    assert_passes(
        run_engine_tests(make_shim_environment(KETLEARN_TEST_SEEDS="2"), *test_filters), min_passed=15
    )


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitizer_reports_no_errors(sanitizer):
    assert_passes(
        run_engine_tests(make_shim_environment(sanitizer, KETLEARN_TEST_SEEDS="1"), "device::"),
        min_passed=10,
    )


@pytest.mark.parametrize("barrier", BARRIERS)
def test_thread_sanitizer_detects_each_removed_barrier(barrier):
    test = "inner_products" if barrier.startswith("gram") else "barriers_synchronize"
    result = run_engine_tests(make_shim_environment("thread", SHIM_SKIP_BARRIER=barrier), test)
    assert result.returncode != 0
    assert re.search(r"SUMMARY: ThreadSanitizer: data race \S+\.cu:", result.stderr), result.stderr[-3000:]
