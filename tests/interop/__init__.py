"""Tests of the PennyLane, Qiskit, PyTorch and Dask integrations."""
