"""Command-line options of the benchmarks."""

import argparse
import os
from pathlib import Path

from benchmarks.environments import ROOT


def parse_arguments() -> argparse.Namespace:
    """Parse the command-line options."""
    parser = argparse.ArgumentParser(
        "python3 -m benchmarks", description="Time every feature against its peers and print the ratios."
    )
    add = parser.add_argument
    add("jobs", nargs="*", help="jobs, families, interfaces, or patterns such as 'hhl*' (default: the sweep)")
    add("--list", action="store_true", help="list the jobs without running them")
    add("--skip", action="append", default=[], metavar="JOBS", help="exclude these jobs; may be repeated")
    add("--quick", action="store_true", help="run each job at a minimal size, as a smoke test")
    add("--alone", action="store_true", help="time ketlearn only")
    add("--peer", action="append", help="run only peers whose name contains this text; may be repeated")
    add("--exhaustive", action="store_true", help="also run peers that were slower at smaller sizes")
    add("--markdown", type=Path, metavar="FILE", help="also write the table to this file")
    add("--seconds", type=float, default=0.2, help="duration of each measurement (default: 0.2)")
    add("--timeout", type=float, default=120, help="timeout in seconds per measurement (default: 120)")
    add("--installed", action="store_true", help="time this interpreter's ketlearn, and do not build it")
    add("--rust", type=Path, metavar="FILE", help="time this build of the Rust example, and do not build it")
    add(
        "--environments",
        type=lambda text: Path(text).resolve(),
        default=os.environ.get("KETLEARN_BENCHMARK_ENVIRONMENTS", ROOT / ".venv-benchmarks"),
        help="the directory of the virtual environments "
        "(default: $KETLEARN_BENCHMARK_ENVIRONMENTS or .venv-benchmarks)",
    )
    return parser.parse_args()
