"""Run each job in ketlearn and in each peer, check that the results agree, and print the time ratios."""

import os
import pickle
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import ketlearn
from benchmarks import environments, options, peers, report, sweep
from benchmarks.jobs import Case
from benchmarks.problem import Problem
from benchmarks.processes import RUST_PROGRAM_VARIABLE
from benchmarks.registry import JOBS, KETLEARN, Job, Measurement, Rule
from benchmarks.report import Row, Timing
from benchmarks.worker import Request, Response

# A JIT-compiling peer is skipped at larger sizes once it is this many times slower than the fastest peer.
# Such peers scale worse with circuit size, and their compilation would dominate the run time.
MAX_JIT_SLOWDOWN = 3

# With at least this many jobs, preloading every library is faster than importing each on demand.
PRELOAD_MIN_JOBS = 6


class NoTimingError(Exception):
    """An implementation produced no valid timing. The message gives the reason."""


class DisagreementError(NoTimingError):
    """A peer's result differs from ketlearn's."""


def compute_relative_error(expected: list[list[complex]], actual: list[list[complex]]) -> float:
    """Return the maximum distance between corresponding arrays, relative to the norm in ``expected``."""
    if list(map(len, expected)) != list(map(len, actual)):
        return np.inf
    errors = [
        np.linalg.norm(np.subtract(a, b)) / np.linalg.norm(a) for a, b in zip(expected, actual, strict=True)
    ]
    return float(np.max(errors))


def results_agree(
    expected: list[list[complex]], actual: list[list[complex]], criterion: Problem | Rule
) -> bool:
    """Return whether the relative error is within ``criterion.tolerance``."""
    return criterion.tolerance is None or compute_relative_error(expected, actual) <= criterion.tolerance


@contextmanager
def start_worker(python: str, modules: Sequence[str] = ()) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a worker process that can import this ketlearn, which also builds the peers' circuits."""
    with TemporaryDirectory() as directory:
        Path(directory, "ketlearn").symlink_to(Path(ketlearn.__file__).parent)
        variables = {"PYTHONPATH": f"{environments.ROOT}{os.pathsep}{directory}", "PYTHONWARNINGS": "ignore"}
        command, pipe = [python, "-m", "benchmarks.worker", *modules], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | variables) as worker:
            yield worker


def send_request(worker: "subprocess.Popen[bytes]", request: Request) -> Response:
    """Send ``request`` to ``worker`` and return its response."""
    assert worker.stdin
    assert worker.stdout
    pickle.dump(tuple(request), worker.stdin)
    worker.stdin.flush()
    if isinstance(response := pickle.load(worker.stdout), str):
        raise NoTimingError(response)
    return Response(*response)


def measure_training_step(
    python: str, module: str, case: Case, arguments: Namespace, compiles: bool = False
) -> Measurement:
    """Measure the training step of one `benchmarks.peers` module under the interpreter ``python``."""
    factory = partial(peers.make_single_implementation, module, case.problem, compiles)
    with start_worker(python) as worker:
        return send_request(
            worker, Request(factory, module, arguments.seconds, arguments.timeout)
        ).measurement


def print_measurement(name: str, measurement: Measurement, suffix: str) -> None:
    """Print one implementation's timing."""
    seconds, first_seconds = report.format_duration(measurement.seconds), measurement.first_seconds
    print(f"    {name:<28}{seconds:>10}   set-up {first_seconds:6.2f} s   {suffix}", flush=True)


class Session(ExitStack):
    """The worker processes of one run, started lazily for each environment."""

    def __init__(self, arguments: Namespace, preload: bool) -> None:
        super().__init__()
        self.arguments, self.preload = arguments, preload
        self.workers: dict[str, subprocess.Popen[bytes]] = {}
        self.failures: list[str] = []

    def measure(self, job: Job, size: object, name: str, environment: str) -> Response:
        """Measure the implementation ``name`` of ``job`` at ``size``."""
        if environment not in self.workers:
            directory = self.arguments.environments
            python = (
                sys.executable
                if environment == KETLEARN
                else environments.install_peers(directory, environment)
            )
            if python is None:
                raise NoTimingError("FAILED: the environment could not be installed")
            modules = environments.PRELOADED[environment] if self.preload else []
            self.workers[environment] = self.enter_context(start_worker(python, modules))
        seconds, check_result = (
            0 if self.arguments.quick else self.arguments.seconds,
            job.rule.tolerance is not None,
        )
        request = Request(
            partial(job.factory, size), name, seconds, self.arguments.timeout, job.once, check_result
        )
        return send_request(self.workers[environment], request)

    def report_missing_timing(self, job: Job, name: str, reason: NoTimingError) -> None:
        """Print ``reason`` for the missing timing of ``name``, and append failures to ``self.failures``."""
        print(f"    {name:<28}{reason}", flush=True)
        if name == KETLEARN or str(reason).startswith(("FAILED", "DISAGREES")):
            self.failures.append(f"{job.name}, {name}: {reason}")

    def time_peers(
        self, job: Job, size: object, ketlearn_response: Response, previous_times: dict[str, float]
    ) -> dict[str, float]:
        """Return each agreeing peer's time. ``previous_times`` has its last time, or inf if dropped."""
        peer_filters = [part.lower() for part in self.arguments.peer or [""]]
        names = [
            name
            for name in ketlearn_response.implementations
            if name != KETLEARN and any(part in name.lower() for part in peer_filters)
        ]
        times: dict[str, float] = {}
        for name in sorted(names, key=lambda name: previous_times.get(name, 0)):
            # Skip a peer whose time at a smaller size already exceeds the best time at this size.
            if (
                previous_times.get(name, 0) >= min(times.values(), default=np.inf)
                and not self.arguments.exhaustive
            ):
                continue
            try:
                peer_measurement = self.measure(
                    job, size, name, ketlearn_response.implementations[name][0]
                ).measurement
                if not results_agree(ketlearn_response.measurement.result, peer_measurement.result, job.rule):
                    error = compute_relative_error(
                        ketlearn_response.measurement.result, peer_measurement.result
                    )
                    raise DisagreementError(f"DISAGREES by {error:.2g}")
            except NoTimingError as reason:
                self.report_missing_timing(job, name, reason)
                previous_times[name] = np.inf
            else:
                previous_times[name] = times[name] = peer_measurement.seconds
                print_measurement(
                    name,
                    peer_measurement,
                    report.format_ratio(peer_measurement.seconds / ketlearn_response.measurement.seconds)
                    + "x",
                )
        for name, seconds in times.items():
            if ketlearn_response.implementations[name][1] and seconds > MAX_JIT_SLOWDOWN * min(
                times.values()
            ):
                previous_times[name] = np.inf
        return times

    def time_job(self, job: Job) -> Row:
        """Measure a job at each of its sizes."""
        row, previous_times = Row(job, []), dict[str, float]()
        for size in [job.smoke_size] if self.arguments.quick else job.sizes:
            print(f"{job.name}: {job.label.format(report.format_size(size))}", flush=True)
            try:
                response = self.measure(job, size, KETLEARN, KETLEARN)
            except NoTimingError as reason:
                self.report_missing_timing(job, KETLEARN, reason)
                break
            print_measurement(
                KETLEARN, response.measurement, f"peak {response.measurement.peak_bytes / 2**20:.1f} MiB"
            )
            times = {} if self.arguments.alone else self.time_peers(job, size, response, previous_times)
            fastest_peer = min(times, key=times.__getitem__, default="")
            row.timings.append(
                Timing(
                    size, response.measurement, fastest_peer, times.get(fastest_peer), bool(previous_times)
                )
            )
        return row


def select_jobs(patterns: Sequence[str]) -> list[Job]:
    """Return the jobs whose name, family or interface matches one of ``patterns``."""
    selected: dict[str, Job] = {}
    for pattern in patterns:
        matches = {
            name: job
            for name, job in JOBS.items()
            if fnmatch(name, pattern) or pattern in (job.family, job.interface.lower())
        }
        if not matches:
            sys.exit(f"no job, family or interface is named {pattern!r}; --list names them")
        selected |= matches
    return list(selected.values())


def main() -> None:
    """Run the selected jobs. The exit status is 1 if an implementation failed or disagreed."""
    arguments, start = options.parse_arguments(), time.monotonic()
    sweep.load_jobs()
    jobs = select_jobs(arguments.jobs or (["*"] if arguments.list else sweep.FAMILIES))
    jobs = [job for job in jobs if job not in select_jobs(arguments.skip)]
    if arguments.list:
        print(*(f"{job.family:<13}{job.name:<26}{job.factory.__doc__}" for job in jobs), sep="\n")
        return
    if any(job.interface == "Rust" for job in jobs):
        os.environ[RUST_PROGRAM_VARIABLE] = (
            str(arguments.rust.resolve()) if arguments.rust else environments.build_rust_program()
        )
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(arguments.environments / "jax-cache"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    with Session(arguments, preload=len(jobs) >= PRELOAD_MIN_JOBS) as session:
        rows = [row for row in map(session.time_job, jobs) if row.timings]
    print(f"\n{report.format_text(rows)}\nThe run took {time.monotonic() - start:.0f} s.")
    if arguments.markdown:
        arguments.markdown.write_text(report.format_markdown(rows), encoding="utf-8")
    sys.exit("\n".join(session.failures) or 0)


if __name__ == "__main__":
    main()
