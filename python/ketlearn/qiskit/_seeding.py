"""A different seed for each job. A seeded Qiskit sampler restarts its random stream at every job."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from qiskit.primitives import BaseSamplerV2, StatevectorSampler

from ketlearn.qiskit._transpilation import get_backend

# One for each process, since a lock that was held during a fork is never released in the child.
_LOCKS: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


@contextmanager
def reseed_sampler(sampler: Any, job_entropy: Sequence[int]) -> Iterator[None]:
    """Temporarily reseed ``sampler`` with seeds derived from its original seeds and ``job_entropy``.

    The context must last until the job ends, since samplers read their seeds on another thread.
    """
    with _LOCKS[os.getpid()]:
        # A sampler may delegate to another that it holds.
        delegates = [
            attribute
            for attribute in getattr(sampler, "__dict__", {}).values()
            if isinstance(attribute, BaseSamplerV2)
        ]
        if seeds := [(owner, *seed) for owner in [sampler, *delegates] for seed in _find_seeds(owner)]:
            try:
                for owner, seed, set_seed in seeds:
                    generator = np.random.default_rng([abs(int(seed)), *job_entropy])
                    # With an integer, `StatevectorSampler` restarts at every row too.
                    is_per_row = isinstance(owner, StatevectorSampler)
                    set_seed(generator if is_per_row else int(generator.integers(1, 2**31)))
                yield
            finally:
                for _, seed, set_seed in seeds:
                    set_seed(seed)
            return
    yield


def _find_seeds(sampler: Any) -> Iterator[tuple[Any, Callable[[Any], None]]]:
    """Yield each integer seed of a sampler, its options or its back end, and a function that replaces it."""
    options = getattr(sampler, "options", None)
    attributes = getattr(sampler, "__dict__", {})
    dicts = [
        (attributes, "seed"),
        (attributes, "_seed"),
        (getattr(options, "run_options", None), "seed_simulator"),
    ]
    for mapping, key in dicts:
        if isinstance(mapping, dict) and isinstance(mapping.get(key), Integral):
            yield mapping[key], partial(mapping.__setitem__, key)
    for owner in options, getattr(options, "simulator", None), getattr(get_backend(sampler), "options", None):
        if isinstance(seed := getattr(owner, "seed_simulator", None), Integral):
            yield seed, partial(setattr, owner, "seed_simulator")
