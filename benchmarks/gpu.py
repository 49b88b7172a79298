"""Time a float32 training step on a GPU, in ketlearn and in each peer that this interpreter has.

Run it as ``python -m benchmarks.gpu``. It installs nothing.
"""

import argparse
import sys
import time
from dataclasses import replace
from importlib import import_module

import ketlearn as kl
from benchmarks.compare import (
    DisagreementError,
    NoTimingError,
    measure_training_step,
    print_measurement,
    results_agree,
)
from benchmarks.jobs import Case, make_layered_case
from benchmarks.translate import translate
from benchmarks.worker import Measurement
from ketlearn import _core

# Qubits, layers and rows.
SIZES = [(8, 4, 256), (12, 4, 256), (16, 4, 64), (20, 4, 16), (24, 4, 4)]
PEERS = ["pennylane_jax", "tensorcircuit", "flagquantum", "lightning", "batched_torch"]


def time_peer(name: str, case: Case, reference: Measurement, arguments: argparse.Namespace) -> float:
    """Print and return a peer's time."""
    problem = translate(case.problem, import_module(f"benchmarks.peers.{name}").GATES)
    measurement = measure_training_step(
        sys.executable, name, case._replace(problem=problem), arguments, compiles=True
    )
    if not results_agree(reference.result, measurement.result, problem):
        raise DisagreementError("DISAGREES with ketlearn")
    print_measurement(name, measurement, f"{measurement.seconds / reference.seconds:.1f}x")
    return measurement.seconds


def measure_copy_bandwidth() -> float:
    """Return the GPU's memory bandwidth in bytes per second (read plus write), from a tensor copy."""
    import torch

    source = torch.zeros(1 << 28, device="cuda")
    copy = source.clone()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(20):
        copy.copy_(source)
    torch.cuda.synchronize()
    return 20 * 2 * int(source.nbytes) / (time.perf_counter() - start)


def main() -> None:
    """Print the times per size, and the memory traffic of the last. Exit with 1 if a peer disagrees."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="how long to repeat each measurement")
    parser.add_argument("--timeout", type=float, default=60, help="timeout in seconds per peer and size")
    arguments, peers, all_agree = parser.parse_args(), list(PEERS), True
    for size in SIZES:
        case = make_layered_case(*size, "float32")
        case = case._replace(problem=replace(case.problem, device="cuda"))
        print(f"  {case.label}", flush=True)
        reference, times = measure_training_step(sys.executable, "ketlearn_runner", case, arguments), {}
        print_measurement("ketlearn", reference, "")
        for name in tuple(peers):
            try:
                times[name] = time_peer(name, case, reference, arguments)
            except NoTimingError as reason:
                print(f"    {name:<19}{reason}", flush=True)
                all_agree &= not isinstance(reason, DisagreementError)
                peers.remove(name)
        if times:
            fastest_peer = min(times, key=times.__getitem__)
            print(f"    {times[fastest_peer] / reference.seconds:.1f}x the fastest, {fastest_peer}")
    program = kl.Circuit.from_json(case.problem.circuit).compile([kl.Z(0)], dtype="float32", device="cuda")
    bandwidth = _core.ResidentCall.estimate_traffic(program) * len(case.problem.targets) / reference.seconds
    print(
        f"{case.label}: {bandwidth / 1e9:.0f} GB/s, "
        f"{bandwidth / measure_copy_bandwidth():.0%} of the copy bandwidth"
    )
    sys.exit(0 if all_agree else "a peer disagreed with ketlearn")


if __name__ == "__main__":
    main()
