"""Benchmarks of ketlearn against other simulators. Run ``python3 -m benchmarks --help``."""
