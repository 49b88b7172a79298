"""Tests of the estimators and their model files."""
