"""Programs under threads, forks, signals and memory limits."""

import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ketlearn as kl
from tests.support.paths import ROOT

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork or signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def make_layered_program(qubit_count, layer_count, row_count, **options):
    """Return a program, with inputs and weights for it."""
    c = kl.Circuit(qubit_count)
    for qubit, symbol in enumerate(c.inputs(qubit_count)):
        c.ry(symbol, qubit)
    for layer in c.weights((layer_count, qubit_count, 3)):
        for qubit, angles in enumerate(layer):
            c.rot(*angles, qubit)
        for qubit in range(qubit_count):
            c.cx(qubit, (qubit + 1) % qubit_count)
    rng = np.random.default_rng(0)
    program = c.compile([kl.Z(qubit) for qubit in range(qubit_count)], **options)
    return program, rng.normal(size=(row_count, qubit_count)), rng.normal(size=(layer_count, qubit_count, 3))


def run_step(program, x, w):
    values, pullback = program.vjp(x, w)
    return np.concatenate([array.ravel() for array in (values, *pullback(values))])


def run_in_subprocess(code):
    """Run ``code`` in a new interpreter with this module's helpers, and return the words of its stdout."""
    preamble = (
        "import os, signal, sys\n"
        "from tests.sim.test_process import get_peak_rss_mib, kl, make_layered_program, run_step\n"
    )
    command = [sys.executable, "-c", preamble + textwrap.dedent(code)]
    return subprocess.check_output(command, cwd=ROOT, text=True, timeout=120).split()


def get_peak_rss_mib():
    """Return this process's peak resident memory in MiB. Unlike getrusage, this excludes the parent's."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("qubit_count", "row_count"), [(8, 301), (15, 1)])
def test_results_are_bitwise_independent_of_thread_count(dtype, qubit_count, row_count):
    serial, parallel = (
        run_step(*make_layered_program(qubit_count, 2, row_count, dtype=dtype, threads=thread_count))
        for thread_count in (1, 2)
    )
    assert_array_equal(serial, parallel)


def test_python_threads_can_share_program():
    program, x, w = make_layered_program(8, 2, 100)
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(lambda shift: run_step(program, x + shift, w), range(8)))
    assert_array_equal(actual, [run_step(program, x + shift, w) for shift in range(8)])


@linux_only
def test_short_soak_run_passes():
    script = ROOT / "scripts/soak.py"
    output = subprocess.check_output([sys.executable, script, "--seconds", "2"], text=True, timeout=300)
    assert int(re.search(r"([\d,]+) checked calls", output)[1].replace(",", "")) > 10


@posix_only
def test_fork_after_threaded_run_gives_same_values():
    code = """
        arguments = make_layered_program(10, 2, 256, threads=2)
        expected = run_step(*arguments)
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(int((run_step(*arguments) != expected).any()))
        print(os.wait()[1])
    """
    assert run_in_subprocess(code) == ["0"]


@posix_only
@pytest.mark.parametrize("thread_count", [1, 2])
def test_program_is_usable_after_interrupt(thread_count):
    # The call would take hours. The timer is a Python thread, so this also checks that the GIL is released.
    code = f"""
        import threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        program, x, w = make_layered_program(16, 100, 200_000, threads={thread_count})
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            program(x, w)
        except KeyboardInterrupt:
            print("stopped", program(x[:0], w).shape[1])
    """
    assert run_in_subprocess(code) == ["stopped", "16"]


@linux_only
def test_memory_does_not_grow_over_ten_thousand_steps():
    code = """
        arguments = make_layered_program(4, 2, 64, dtype="float32")
        for steps in (500, 10_000):
            for _ in range(steps):
                run_step(*arguments)
            print(get_peak_rss_mib())
    """
    warmup_memory, final_memory = map(float, run_in_subprocess(code))
    assert final_memory - warmup_memory < 0.5


@linux_only
def test_state_is_returned_to_numpy_without_copy():
    code = """
        program = kl.Circuit(23).h(0).cx(0, 22).compile(kl.State(), dtype="float32")
        print(get_peak_rss_mib(), program().nbytes / 2**20, get_peak_rss_mib())
    """
    initial_memory, size, final_memory = map(float, run_in_subprocess(code))
    assert final_memory - initial_memory < 1.5 * size


def test_state_too_large_for_memory_is_rejected():
    with pytest.raises(kl.TooLargeError, match=r"needs .* of memory") as error_info:
        kl.Circuit(45).h(0).compile(kl.State())()
    assert isinstance(error_info.value, MemoryError)


@linux_only
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_process_memory_rlimits_are_respected(limit):
    code = f"""
        import resource
        resource.setrlimit(resource.{limit}, (2**31, 2**31))
        try:
            kl.Circuit(27).h(0).compile(kl.State())()
        except kl.TooLargeError:
            print("rejected")
    """
    assert run_in_subprocess(code) == ["rejected"]
