"""The measurement process: ``python -m benchmarks.worker [MODULE ...]``, with pickles on stdin and stdout.

It imports those modules once, and forks for each request. Every implementation thus runs in a separate
process with fresh thread pools, and its timing excludes the imports.
"""

import ctypes
import gc
import multiprocessing
import os
import pickle
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.registry import Implementation, Implementations, Step, UnsupportedError
from benchmarks.registry import Measurement as Measurement

# A first call longer than this is dominated by work, so it is not repeated unless the peer JIT-compiles.
LONG_CALL_SECONDS = 3

# Larger results are subsampled to about this many evenly spaced entries.
COMPARED_ENTRIES = 5000


class Request(NamedTuple):
    """One implementation, called ``once`` or for ``seconds``. ``check_result`` returns its result too."""

    factory: Callable[[], Implementations]
    name: str
    seconds: float
    timeout: float
    once: bool = False
    check_result: bool = True


class Response(NamedTuple):
    """A measurement, and each implementation's environment and whether it JIT-compiles."""

    measurement: Measurement
    implementations: dict[str, tuple[str, bool]]


def read_memory_status(field: str) -> int:
    """Return a memory field of /proc/self/status, in bytes."""
    return 1024 * int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0])


def flatten_result(result: Any) -> list[list[complex]]:
    """Return a step's result as lists of complex numbers."""
    arrays = map(np.ravel, result if isinstance(result, tuple) else [result])
    return [array[:: array.size // COMPARED_ENTRIES | 1].astype(complex).tolist() for array in arrays]


def as_implementation(implementation: Step | Implementation) -> Implementation:
    """Wrap a `Step` in an `Implementation`. An `Implementation` is returned unchanged."""
    return (
        implementation
        if isinstance(implementation, Implementation)
        else Implementation(lambda: implementation)
    )


def measure_median_time(step: Step, seconds: float) -> float:
    """Call ``step`` repeatedly for about ``seconds``, and return the median time."""
    times, end = list[float](), time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(
    implementation: Implementation, seconds: float, once: bool = False, check_result: bool = True
) -> Measurement:
    """Prepare an implementation, measure the peak memory of a warm-up call, and time later calls."""
    setup_start = time.perf_counter()
    step = implementation.prepare()
    if isinstance(step, Measurement):
        return step
    # Return freed memory to the OS, so that reusing it raises the RSS. Writing 5 resets the peak RSS.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    baseline_rss, start = read_memory_status("RssAnon"), time.perf_counter()
    result = step()
    warmup_end = time.perf_counter()
    min_seconds, peak_bytes = (
        warmup_end - start,
        read_memory_status("VmHWM")
        - read_memory_status("RssFile")
        - read_memory_status("RssShmem")
        - baseline_rss,
    )
    result = flatten_result(result) if check_result else []
    if not once and (implementation.compiles or min_seconds < LONG_CALL_SECONDS):
        min_seconds = measure_median_time(step, seconds / 2)
        # On small inputs, BLAS and OpenMP are often faster with one thread.
        with threadpool_limits(1):
            min_seconds = min(min_seconds, measure_median_time(step, seconds / 2))
    return Measurement(min_seconds, warmup_end - setup_start, max(peak_bytes, 0), result)


def respond(request: Request, directory: str, pipe: Connection) -> None:
    """Send the response to ``request`` through ``pipe``, or an error message."""
    os.chdir(directory)
    try:
        implementations = {
            name: as_implementation(implementation) for name, implementation in request.factory().items()
        }
        measurement = measure(
            implementations[request.name], request.seconds, request.once, request.check_result
        )
        pipe.send(
            (
                measurement,
                {
                    name: (implementation.environment, implementation.compiles)
                    for name, implementation in implementations.items()
                },
            )
        )
    except UnsupportedError as reason:
        pipe.send(f"skipped: {reason}")
    except Exception as error:
        frame = [
            frame for frame in traceback.extract_tb(error.__traceback__) if "benchmarks" in frame.filename
        ][-1]
        pipe.send(f"FAILED at {Path(frame.filename).name}:{frame.lineno}: {error!r:.300}")


def respond_in_fork(request: Request) -> Any:
    """Run `respond` in a forked process, and return the response."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    with reader, TemporaryDirectory() as directory:
        child = multiprocessing.get_context("fork").Process(target=respond, args=(request, directory, writer))
        child.start()
        writer.close()
        try:
            return reader.recv() if reader.poll(request.timeout) else f"timed out after {request.timeout:g} s"
        except EOFError:
            return "FAILED: the process exited without a response"
        finally:
            child.kill()
            child.join()


def serve() -> None:
    """Serve requests until stdin is closed."""
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    for module in sys.argv[1:]:
        import_module(module)
    while requests.peek(1):
        request = Request(*pickle.load(requests))
        # Garbage collection in the child would copy every page that holds library objects.
        gc.freeze()
        pickle.dump(respond_in_fork(request), responses)
        responses.flush()


if __name__ == "__main__":
    serve()
    # Skip interpreter shutdown, which takes seconds and makes some libraries print warnings.
    os._exit(0)
