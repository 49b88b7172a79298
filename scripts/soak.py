"""Soak-test ketlearn under a memory limit, and check every result. It needs Linux.

Threads share programs and fitted models, and some of their calls raise errors partway. Meanwhile the main
thread trains, forks, and receives SIGINT during long calls. Every result must be bitwise equal to the one
computed at startup.
"""

import argparse
import faulthandler
import itertools
import os
import pickle
import random
import resource
import signal
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

import ketlearn as kl
from ketlearn import templates
from ketlearn.cluster import QMeans
from ketlearn.kernel import QuantumSVC
from ketlearn.neighbors import QuantumKNeighborsClassifier
from ketlearn.variational import VariationalClassifier

THREAD_COUNT = 3

#: The memory limit in MiB, in addition to the usage at startup.
MEMORY_LIMIT_MIB = 768

#: The maximum growth of resident memory in MiB, from the third quarter of the run to the last.
MAX_GROWTH_MIB = 16

#: The timeout in seconds of one main-thread iteration. A forked child gets half of it.
TIMEOUT_SECONDS = 120

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (400, 4))
y = X[:, 0] * X[:, 1] + X[:, 2] > 0

Job = Callable[[], Any]


def make_layered_program(qubit_count: int, layer_count: int, **options: Any) -> tuple[kl.Program, Any]:
    """Return a program of four inputs between -1 and 1, and weights for it."""
    circuit = kl.Circuit(qubit_count)
    for qubit, symbol in zip(range(qubit_count), itertools.cycle(circuit.inputs(4))):
        circuit.ry(kl.arccos(symbol), qubit)
    templates.hardware_efficient(circuit, n_layers=layer_count)
    (shape,) = circuit.weight_shapes.values()
    readout = [kl.Z(0) @ kl.Z(qubit_count // 2) @ kl.X(qubit_count - 1)]
    return circuit.compile(readout, **options), np.random.default_rng(qubit_count).normal(size=shape)


def run_step(program: kl.Program, weights: Any, rows: Any) -> Any:
    """Return a program's values and gradients, concatenated."""
    values, pullback = program.vjp(rows, weights, seed=1)
    return np.concatenate([array.ravel() for array in (values, *pullback(values))])


def get_error_name(job: Job) -> str:
    """Return the name of the exception class that ``job`` raises."""
    try:
        job()
    except kl.KetlearnError as error:
        return type(error).__name__
    raise AssertionError("expected a KetlearnError, but the call succeeded")


def make_jobs() -> dict[str, Job]:
    """Return deterministic calls, by name."""
    small_case, deep_case, wide_case = (
        make_layered_program(5, 3, dtype="float32"),
        make_layered_program(14, 8),
        make_layered_program(22, 3),
    )
    noisy, sampled = (
        make_layered_program(4, 2, noise=kl.NoiseModel().add(kl.Channel.depolarizing(0.02))),
        make_layered_program(4, 1, shots=100),
    )
    unfitted = VariationalClassifier(max_iter=5, random_state=0)
    classifier, svc = clone(unfitted).fit(X, y), QuantumSVC(random_state=0).fit(X[:60], y[:60])
    clusters, neighbors = (
        QMeans(3, random_state=0).fit(X),
        QuantumKNeighborsClassifier(random_state=0).fit(X, y),
    )
    invalid_rows = np.vstack([X] * 5 + [np.full((1, 4), 2.0)])
    return {
        "small": lambda: run_step(*small_case, X),
        "deep": lambda: run_step(*deep_case, X[:2]),
        "circuit cut": lambda: run_step(*wide_case, X[:2]),
        "noisy": lambda: run_step(*noisy, X[:20]),
        "shots": lambda: run_step(*sampled, X[:8]),
        "first call of a copy": lambda: run_step(pickle.loads(pickle.dumps(small_case[0])), small_case[1], X),
        "abandoned pullback": lambda: small_case[0].vjp(X, small_case[1])[0],
        "classifier": lambda: classifier.predict_proba(X),
        "fit": lambda: clone(unfitted).fit(X, y).loss_history_,
        "support vectors": lambda: svc.decision_function(X),
        "clusters": lambda: clusters.predict(X),
        "neighbors": lambda: neighbors.predict(X[:50]),
        "invalid last row": lambda: get_error_name(lambda: run_step(*small_case, invalid_rows)),
        "wrong columns": lambda: get_error_name(lambda: small_case[0](X[:, :3], small_case[1])),
        "memory limit exceeded": lambda: get_error_name(lambda: kl.Circuit(28).h(0).compile(kl.State())()),
    }


def read_memory_mib(field: str) -> float:
    """Return a memory field of /proc/self/status, in MiB."""
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


class SoakTest:
    """The jobs, their expected results, and the model that is trained concurrently."""

    def __init__(self) -> None:
        self.jobs = make_jobs()
        resource.setrlimit(
            resource.RLIMIT_DATA, (int(read_memory_mib("VmData") + MEMORY_LIMIT_MIB) << 20,) * 2
        )
        self.expected = {name: job() for name, job in self.jobs.items()}
        self.program, true_weights = make_layered_program(6, 2)
        self.targets, self.weights = (
            self.program(X, true_weights),
            true_weights + RNG.normal(0, 0.1, true_weights.shape),
        )
        deep_program, weights = make_layered_program(14, 200)
        self.long_jobs = [
            lambda: deep_program(np.tile(X, (100, 1)), weights),
            lambda: VariationalClassifier(8, max_iter=10**6).fit(X, y),
        ]
        self.done = threading.Event()

    def check_job(self, name: str) -> None:
        """Run a job, and assert that it returns the expected result."""
        np.testing.assert_array_equal(self.jobs[name](), self.expected[name], err_msg=name)

    def run_worker(self, seed: int) -> int:
        """Check random jobs until ``done`` is set, and return the number of checks."""
        random_choice, count = random.Random(seed).choice, 0
        while not self.done.is_set():
            self.check_job(random_choice(list(self.jobs)))
            count += 1
        return count

    def train(self, steps: int) -> float:
        """Take some steps of gradient descent, and return the last loss."""
        for _ in range(steps):
            values, pullback = self.program.vjp(X, self.weights)
            self.weights -= pullback(2 * (values - self.targets) / len(X))[1]
        return float(np.mean((values - self.targets) ** 2))

    def check_in_fork(self) -> None:
        """Check some jobs in a child, which has none of this process's threads."""
        if (child := os.fork()) == 0:
            signal.alarm(TIMEOUT_SECONDS // 2)
            try:
                for name in random.sample(list(self.jobs), 3):
                    self.check_job(name)
                os._exit(0)
            finally:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        if status := os.waitpid(child, 0)[1]:
            raise AssertionError(f"a forked child ended with status {os.waitstatus_to_exitcode(status)}")

    def measure_interrupt_latency(self, job: Job) -> float:
        """Send SIGINT during a long-running job, and return the latency until it stops, in seconds."""
        delay = random.uniform(0.02, 0.15)
        signal_time = time.monotonic() + delay
        try:
            threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
            job()
        except KeyboardInterrupt:
            return time.monotonic() - signal_time
        raise AssertionError("the job finished before SIGINT was sent")


def main() -> None:
    """Run the soak test, print a summary, and exit with an error if a check failed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="the duration (default: 600)")
    seconds, soak = parser.parse_args().seconds, SoakTest()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    losses, memory, latencies, counts = [soak.train(1)], [], [], Counter[str]()
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        workers, end = (
            [pool.submit(soak.run_worker, seed) for seed in range(THREAD_COUNT)],
            time.monotonic() + seconds,
        )
        try:
            for job in itertools.cycle(soak.long_jobs):
                faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True)
                losses.append(soak.train(50))
                soak.check_in_fork()
                latencies.append(soak.measure_interrupt_latency(job))
                memory.append(read_memory_mib("VmRSS"))
                counts.update({"training steps": 50, "forks": 1, "interrupts": 1})
                if (time.monotonic() > end and len(memory) >= 4) or any(worker.done() for worker in workers):
                    break
        finally:
            soak.done.set()
        counts["checked calls in threads"] = sum(worker.result() for worker in workers)
    quarters = [statistics.median(part) for part in np.array_split(memory, 4)]
    print(", ".join(f"{count:,} {name}" for name, count in counts.items()))
    print(
        f"Maximum SIGINT latency: {max(latencies):.2f} s. "
        f"The loss fell from {losses[0]:.1e} to {losses[-1]:.1e}."
    )
    print("Median MiB in each quarter:", ", ".join(f"{size:.0f}" for size in quarters))
    if not losses[-1] < losses[0] / 2:
        sys.exit("training did not converge")
    if quarters[3] > quarters[2] + MAX_GROWTH_MIB:
        sys.exit(f"resident memory grew from {quarters[2]:.0f} to {quarters[3]:.0f} MiB")


if __name__ == "__main__":
    main()
