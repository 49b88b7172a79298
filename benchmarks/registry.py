"""A job maps a size to its implementations: ketlearn's and its peers'.

The job's factory runs once per implementation, in that implementation's environment and in an empty working
directory. It must therefore generate its data from seeds, and defer specific setup to `Implementation`.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

# The timed call. It returns the array, or tuple of arrays, on which implementations must agree.
Step: TypeAlias = Callable[[], Any]

KETLEARN = "ketlearn"


class Measurement(NamedTuple):
    """Median call time, time to the first result, peak memory, and the result."""

    seconds: float
    first_seconds: float
    peak_bytes: int
    result: list[list[complex]]


class Implementation(NamedTuple):
    """A step with setup or its own environment. For a subprocess, ``prepare`` returns the measurement."""

    prepare: Callable[[], Step | Measurement]
    # A key of `benchmarks.environments.PACKAGES`, or `KETLEARN`.
    environment: str = "main"
    compiles: bool = False


Implementations: TypeAlias = Mapping[str, Step | Implementation]


class Rule(NamedTuple):
    """The target speedup, the relative tolerance of results, and how a baseline differs from ketlearn."""

    target: float | None
    tolerance: float | None
    baseline_description: str = ""


def make_peer_rule(tolerance: float = 1e-8, target: float = 2) -> Rule:
    """Return the rule for peers that compute the same result as ketlearn."""
    return Rule(target, tolerance)


def make_baseline_rule(
    baseline_description: str, target: float | None = None, tolerance: float | None = None
) -> Rule:
    """Return the rule for a baseline that computes something else, such as the classical algorithm."""
    return Rule(target, tolerance, baseline_description)


class Job(NamedTuple):
    """A benchmark, which is one row of the report."""

    name: str
    factory: Callable[[Any], Implementations]
    # A format string that describes a size.
    label: str
    sizes: tuple[Any, ...]
    # The size used by smoke tests.
    smoke_size: Any
    rule: Rule
    # The public names and subcommands that it times.
    covers: tuple[str, ...] = ()
    interface: str = "Python"
    # The expected exponent of time as a function of size, or None if the sizes are not a scaling series.
    growth_exponent: int | None = None
    # Whether one call is sufficient, as for a job that measures only memory.
    once: bool = False

    @property
    def family(self) -> str:
        """The name of the module that defines the job."""
        return self.factory.__module__.rpartition(".")[2]


JOBS: dict[str, Job] = {}


def get_job_name(factory: Callable[[Any], Implementations]) -> str:
    """Return the job name of a factory: ``benchmark_train_deep`` gives ``train-deep``."""
    return factory.__name__.removeprefix("benchmark_").replace("_", "-")


def register_job(
    covers: str,
    label: str,
    base_size: int,
    rule: Rule,
    *,
    smoke_size: int = 20,
    growth_exponent: int = 1,
    interface: str = "Python",
) -> Callable[[Callable[[int], Implementations]], Callable[[int], Implementations]]:
    """Register a ``benchmark_*`` function as a job, at ``base_size`` and at ten times ``base_size``."""

    def register_factory(factory: Callable[[int], Implementations]) -> Callable[[int], Implementations]:
        name, sizes = get_job_name(factory), (base_size, 10 * base_size)
        add_job(
            Job(
                name,
                factory,
                label,
                sizes,
                min(base_size, smoke_size),
                rule,
                tuple(covers.split()),
                interface,
                growth_exponent,
            )
        )
        return factory

    return register_factory


def add_job(new_job: Job) -> None:
    """Register a job."""
    if JOBS.setdefault(new_job.name, new_job) is not new_job:
        raise ValueError(f"two jobs are named {new_job.name}")


class UnsupportedError(Exception):
    """A peer cannot run this job, or the comparison would be unfair. The message gives the reason."""
