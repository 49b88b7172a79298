"""The training step of an arbitrary circuit in each simulator, in its fastest configuration.

Each module defines ``make_training_step``, and ``GATES``, the ketlearn gates that it supports natively.
The simulator is imported inside that function, so the module can be imported in any environment.
"""

import os
from functools import partial
from importlib import import_module
from typing import NamedTuple

from benchmarks.problem import Problem
from benchmarks.registry import KETLEARN, Implementation, Implementations, Step, UnsupportedError
from benchmarks.translate import translate

THREADS = len(os.sched_getaffinity(0))


class Peer(NamedTuple):
    """A peer's module and environment, whether it JIT-compiles, and whether it stores a state per gate."""

    module: str
    environment: str = "main"
    compiles: bool = False
    stores_states: bool = False


PEERS = {
    "PennyLane on JAX": Peer("pennylane_jax", compiles=True, stores_states=True),
    "TensorCircuit": Peer("tensorcircuit", compiles=True, stores_states=True),
    "Lightning": Peer("lightning"),
    "Qulacs": Peer("qulacs"),
    "FlagQuantum": Peer("flagquantum", "flag", stores_states=True),
    "MindQuantum": Peer("mindquantum", "mind"),
}


def make_training_implementations(problem: Problem, *names: str) -> Implementations:
    """Return the training step in ketlearn and in the peers ``names``."""
    ketlearn_implementation = Implementation(partial(_load_training_step, "ketlearn_runner", problem))
    return {KETLEARN: ketlearn_implementation} | {
        name: make_peer_implementation(name, problem) for name in names
    }


def make_peer_implementation(name: str, problem: Problem) -> Implementation:
    """Return one peer's training step."""
    peer = PEERS[name]

    def prepare_step() -> Step:
        native = translate(problem, import_module(f"benchmarks.peers.{peer.module}").GATES)
        required_bytes = len(native.gates) * len(native.targets) * native.state_bytes
        if (
            peer.stores_states
            and required_bytes > os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2
        ):
            raise UnsupportedError(f"storing one state per gate needs {required_bytes / 2**30:.0f} GiB")
        return _load_training_step(peer.module, native)

    return Implementation(prepare_step, peer.environment, peer.compiles)


def make_single_implementation(module: str, problem: Problem, compiles: bool) -> Implementations:
    """Return the implementation in ``module``, for a problem already translated to its gates."""
    return {module: Implementation(partial(_load_training_step, module, problem), compiles=compiles)}


def _load_training_step(module: str, problem: Problem) -> Step:
    step: Step = import_module(f"benchmarks.peers.{module}").make_training_step(problem)
    return step
