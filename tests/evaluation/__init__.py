"""Tests of model comparison, diagnostics, reports and plots."""
