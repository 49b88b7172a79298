"""Implementations that run as subprocesses: the CLI, Python scripts and the Rust example."""

import json
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.registry import Implementation, Measurement
from benchmarks.worker import flatten_result

# The environment variable with the path of the built Rust example.
RUST_PROGRAM_VARIABLE = "KETLEARN_BENCHMARK_RUST"

# On Linux a child inherits its parent's peak RSS, so a minimal interpreter launches it.
_LAUNCHER = """
import resource, subprocess, sys, time
times = []
while sum(times) < 0.3:
    start = time.perf_counter()
    with open("output", "wb") as output:
        subprocess.run(sys.argv[1:], stdout=output, check=True)
    times.append(time.perf_counter() - start)
print(sorted(times)[len(times) // 2], times[0], 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure_process(arguments: list[str], parse_output: Callable[[str], Any] | None = None) -> Measurement:
    """Measure a subprocess's wall time. ``parse_output`` extracts the result from its stdout."""
    run = subprocess.run([sys.executable, "-S", "-c", _LAUNCHER, *arguments], capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(run.stderr.rpartition("Traceback")[0][-250:])
    seconds, first, peak = map(float, run.stdout.split())
    return Measurement(
        seconds,
        first,
        int(peak),
        flatten_result(parse_output(Path("output").read_text())) if parse_output else [],
    )


def make_cli_implementation(line: str, parse_output: Callable[[str], Any] | None = None) -> Implementation:
    """Return an implementation that runs the installed command with the arguments in ``line``."""
    return Implementation(
        lambda: measure_process(
            [str(Path(sys.executable).with_name("ketlearn")), *line.split()], parse_output
        )
    )


def make_script_implementation(code: str, parse_output: Callable[[str], Any] | None = None) -> Implementation:
    """Return an implementation that runs ``code`` in a new Python interpreter."""
    return Implementation(
        lambda: measure_process([sys.executable, "-c", textwrap.dedent(code)], parse_output)
    )


def make_rust_implementation(task: str, **arguments: Any) -> Implementation:
    """Return an implementation that runs ``task`` in the self-timing Rust example, ``timing.rs``."""

    def prepare_step() -> Measurement:
        Path("task.json").write_text(json.dumps({task: arguments}, default=lambda array: array.tolist()))
        fields = json.loads(subprocess.check_output([os.environ[RUST_PROGRAM_VARIABLE], "task.json"]))
        return Measurement(**fields | {"result": flatten_result(tuple(fields["result"]))})

    return Implementation(prepare_step)
