"""The results table, sorted with missed targets first."""

import platform
import statistics
from collections.abc import Iterable
from typing import NamedTuple

from benchmarks.peers import THREADS
from benchmarks.registry import Job, Measurement

COLUMN_HEADERS = [
    *["Job", "Interface", "Sizes", "ketlearn", "Beside", "Its time"],
    *["Ratio", "Target", "Met", "Peak MiB", "Growth"],
]

# Growth is flagged if it exceeds the expected growth by this factor.
MAX_GROWTH_FACTOR = 1.5


class Timing(NamedTuple):
    """One size of a job, with its fastest peer if any finished."""

    size: object
    measurement: Measurement
    peer: str
    peer_seconds: float | None
    # False if no peer was run, as with `--alone`.
    has_attempted_peers: bool = False


class Row(NamedTuple):
    """A job and its timings, smallest first."""

    job: Job
    timings: list[Timing]

    @property
    def ratios(self) -> list[float]:
        """The fastest peer's time divided by ketlearn's, for each size."""
        return [
            timing.peer_seconds / timing.measurement.seconds for timing in self.timings if timing.peer_seconds
        ]

    @property
    def is_met(self) -> bool | None:
        """Whether every size reached the target, or None if there is no target or no peer was run."""
        if self.job.rule.target is None:
            return None
        if not self.ratios:
            return False if any(timing.has_attempted_peers for timing in self.timings) else None
        return len(self.ratios) == len(self.timings) and min(self.ratios) >= self.job.rule.target

    def get_sort_key(self) -> tuple[int, float]:
        """Return the sort key: missed targets, then rows without a target, then met targets."""
        min_relative_ratio = min(self.ratios, default=float("inf")) / (self.job.rule.target or 1)
        return [False, None, True].index(self.is_met), min_relative_ratio

    def format_cells(self) -> list[str]:
        """Return one cell for each of `COLUMN_HEADERS`."""
        job, timings, ratios = self.job, self.timings, self.ratios
        peers = _join_values(dict.fromkeys(timing.peer for timing in timings if timing.peer))
        mean = f", mean {format_ratio(statistics.geometric_mean(ratios))}" if len(ratios) > 2 else ""
        return [
            job.name,
            job.interface,
            job.label.format(_join_values(format_size(timing.size) for timing in timings)),
            _join_values(format_duration(timing.measurement.seconds) for timing in timings),
            f"{peers} ({job.rule.baseline_description})"
            if peers and job.rule.baseline_description
            else peers,
            _join_values(format_duration(timing.peer_seconds) for timing in timings if timing.peer_seconds),
            _join_values(map(format_ratio, ratios)) + mean,
            "" if job.rule.target is None else f"{job.rule.target:.2g}",
            {True: "yes", False: "NO", None: ""}[self.is_met],
            _join_values(f"{timing.measurement.peak_bytes / 2**20:.0f}" for timing in timings),
            self._format_growth(),
        ]

    def _format_growth(self) -> str:
        if self.job.growth_exponent is None or len(self.timings) != 2:
            return ""
        growth, expected_growth = (
            self.timings[1].measurement.seconds / self.timings[0].measurement.seconds,
            10**self.job.growth_exponent,
        )
        return f"{format_ratio(growth)} of {expected_growth}" + (
            " !" if growth > MAX_GROWTH_FACTOR * expected_growth else ""
        )


def format_duration(seconds: float) -> str:
    """Format a duration to three significant digits."""
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{scale * seconds:.3g} {unit}"


def format_ratio(value: float) -> str:
    """Format a ratio to at least two significant digits."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def format_size(value: object) -> str:
    """Format a size, which is an integer or a tuple of integers."""
    return "x".join(map(str, value)) if isinstance(value, tuple) else f"{value:,}"


def format_text(rows: list[Row]) -> str:
    """Format the table as aligned text, with the wide columns last."""
    table = [[cells[k] for k in (0, 1, 6, 7, 8, 3, 5, 9, 10, 2, 4)] for cells in _build_table(rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return "\n".join([*lines, "", _format_summary(rows)])


def format_markdown(rows: list[Row]) -> str:
    """Format the table as the manual's Markdown page."""
    header, *body = (f"| {' | '.join(cells)} |" for cells in _build_table(rows))
    machine = f"{THREADS} {platform.machine()} cores"
    source = f"One run on {machine}. [Benchmarks](benchmarks.md#the-sweep) has the command and the method."
    return "\n".join(
        [
            "# The sweep",
            "",
            source,
            "",
            _format_summary(rows),
            "",
            header,
            "|---" * len(COLUMN_HEADERS) + "|",
            *body,
            "",
        ]
    )


def _build_table(rows: list[Row]) -> list[list[str]]:
    return [COLUMN_HEADERS, *(row.format_cells() for row in sorted(rows, key=Row.get_sort_key))]


def _format_summary(rows: list[Row]) -> str:
    target_statuses = [row.is_met for row in rows]
    met_count, missed_count, untargeted_count = map(target_statuses.count, (True, False, None))
    return f"Targets met: {met_count}. Missed: {missed_count}. Without one: {untargeted_count}."


def _join_values(parts: Iterable[str]) -> str:
    return " / ".join(parts)
