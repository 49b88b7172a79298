"""Tests of the quantum algorithms and primitives."""
