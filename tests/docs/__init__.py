"""Tests of the documentation, examples, benchmarks and source layout."""
