"""Tests of the CUDA back end."""
