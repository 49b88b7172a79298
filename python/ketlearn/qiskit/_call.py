"""The jobs of one call from Python: the batching of rows and shots, and recovery from failures."""

import hashlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.stats import multinomial

from ketlearn._devices import OmittedSampler, make_device_error
from ketlearn.errors import DeviceError
from ketlearn.qiskit._job import Job
from ketlearn.qiskit._seeding import reseed_sampler
from ketlearn.qiskit._transpilation import TranspiledCircuit

if TYPE_CHECKING:
    from ketlearn.qiskit._sampler import SamplerDevice

# The bits of each distinct outcome of one row, from bit 0, and its count.
Counts: TypeAlias = tuple[NDArray[np.bool_], NDArray[np.uint64]]

# Jobs whose counts coincide with a lower log-probability than this are taken to repeat the same shots.
_MIN_COINCIDENCE_LOG_PROBABILITY = -25.0


@dataclass
class DeviceCache:
    """What a device retains between calls. The keys are digests of circuits and of jobs."""

    circuits: dict[bytes, TranspiledCircuit] = field(default_factory=dict)
    # The results that failed calls had received. Each replaces one job of a later call.
    saved_results: defaultdict[bytes, deque[list[Counts]]] = field(default_factory=lambda: defaultdict(deque))
    unfinished_jobs: dict[bytes, Job] = field(default_factory=dict)


class SamplerCall:
    """Runs the jobs of one call, such as a ``fit``. The native module calls its public methods."""

    def __init__(self, device: "SamplerDevice", cache: DeviceCache) -> None:
        self._device, self._cache = device, cache
        self._results: list[tuple[bytes, list[Counts]]] = []
        self._job_counts: Counter[bytes] = Counter()

    def sample(
        self, loaded: tuple[bytes, TranspiledCircuit], inputs: NDArray[np.float64], shots: int
    ) -> Iterator[tuple[int, Counts]]:
        """Yield each row's index with its counts, once for each job that includes the row."""
        device, (circuit_digest, transpiled) = self._device, loaded
        job_shots = min(shots, device.max_shots, device.max_executions)
        job_rows = min(device.max_circuits, device.max_executions // job_shots)
        for first_row in range(0, len(inputs), job_rows):
            values = transpiled.compute_values(inputs[first_row : first_row + job_rows])
            remaining_shots, detector = shots, _RepetitionDetector()
            while remaining_shots:
                rows = self._get_counts(
                    circuit_digest, transpiled.circuit, values, min(job_shots, remaining_shots)
                )
                detector.check_counts(rows)
                # A sampler may return fewer shots than were requested.
                remaining_shots -= int(rows[0][1].sum())
                yield from enumerate(rows, first_row)

    def save_results(self) -> None:
        """Cache the results of a failed call, in order, so that a retry does not resubmit completed jobs."""
        for digest, rows in reversed(self._results):
            self._cache.saved_results[digest].appendleft(rows)

    def _get_counts(
        self, circuit_digest: bytes, circuit: Any, values: NDArray[np.float64], shots: int
    ) -> list[Counts]:
        digest = hashlib.sha256(
            circuit_digest + f"{shots} {values.shape}".encode() + values.tobytes()
        ).digest()
        self._job_counts[digest] += 1
        if saved := self._cache.saved_results.pop(digest, None):
            rows = saved.popleft()
            if saved:
                self._cache.saved_results[digest] = saved
        else:
            rows = self._run_job(digest, circuit, values, shots)
        self._results.append((digest, rows))
        return rows

    def _run_job(self, digest: bytes, circuit: Any, values: NDArray[np.float64], shots: int) -> list[Counts]:
        sampler = self._device.sampler
        if isinstance(sampler, OmittedSampler):
            sampler.run([])  # It raises an error that no retry would resolve.
        # Aer would treat rows without any parameter as a single row.
        pubs = [(circuit, values)] if values.size else [(circuit,)] * len(values)
        # It depends only on this call, so that a seeded sampler gives the same call the same result.
        entropy = [int.from_bytes(digest), self._job_counts[digest]]
        job = self._cache.unfinished_jobs.pop(digest, None) or Job()
        try:
            with reseed_sampler(sampler, entropy):
                result = job.wait_for_result(partial(sampler.run, pubs, shots=shots), self._device.retries)
        except BaseException:
            self._cache.unfinished_jobs[digest] = job
            raise
        if job.error is not None:
            if job.handle is not None:
                self._cache.unfinished_jobs[digest] = job
            template = (
                f"{job.description}: {{cause}}. The {len(self._results)} jobs that had finished are saved, "
                "and will not be submitted again if you repeat this call"
            )
            raise make_device_error(template, job.error, sampler)
        rows = _extract_shots(result, circuit, len(values), job.description)
        shots, generator = min(shots, *map(len, rows)), np.random.default_rng(entropy)
        # Twirling rounds the shots up, and orders them by randomization, so the first ones would be biased.
        rows = [row if len(row) == shots else generator.choice(row, shots, replace=False) for row in rows]
        return [_count_outcomes(row, circuit.num_clbits) for row in rows]


class _RepetitionDetector:
    """Detects a sampler that repeats its shots at every job, because of a seed that could not be replaced."""

    def __init__(self) -> None:
        self._previous: list[bytes] = []
        self._log_probability = 0.0

    def check_counts(self, rows: list[Counts]) -> None:
        current = [outcomes.tobytes() + counts.tobytes() for outcomes, counts in rows]
        if current != self._previous:
            self._previous, self._log_probability = current, 0.0
            return
        # No distribution makes these counts more probable than their own frequencies do.
        frequencies = [counts.astype(float) for _, counts in rows]
        self._log_probability += sum(multinomial.logpmf(n, n.sum(), n / n.sum()) for n in frequencies)
        if self._log_probability < _MIN_COINCIDENCE_LOG_PROBABILITY:
            raise DeviceError(
                "the sampler must return independent shots; got the same ones from successive jobs. Remove "
                "its fixed seed, or raise max_shots and max_executions so that one job takes all shots"
            )


def _extract_shots(result: Any, circuit: Any, row_count: int, job_name: str) -> list[NDArray[np.uint8]]:
    """Return the packed shots of each row of a ``PrimitiveResult``."""
    expected = f"the result of {job_name} must have a BitArray of shots for each of {row_count} rows"
    try:
        arrays = [pub_result.data[circuit.cregs[0].name].array for pub_result in result]
    except (AttributeError, KeyError, TypeError) as error:
        raise DeviceError(f"{expected}; got a {type(result).__name__} without one") from error
    rows = [array[index] for array in arrays for index in np.ndindex(array.shape[:-2])]
    if len(rows) != row_count or not all(map(len, rows)):
        raise DeviceError(f"{expected}; got {len(rows)} rows of {sorted(set(map(len, rows)))} shots")
    return rows


def _count_outcomes(shots: NDArray[np.uint8], bit_count: int) -> Counts:
    """Return the counts of one row of a ``BitArray``, which packs each shot as a big-endian integer."""
    byte_count = shots.shape[1]
    keys = np.ascontiguousarray(shots).view(f"V{byte_count}").ravel() if byte_count > 1 else shots[:, 0]
    _, first_indices, counts = np.unique(keys, return_index=True, return_counts=True)
    outcomes = np.unpackbits(shots[first_indices, ::-1], axis=1, count=bit_count, bitorder="little")
    return outcomes.astype(bool), counts.astype(np.uint64)
