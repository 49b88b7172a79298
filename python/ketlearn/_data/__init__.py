"""Conversion of arrays and data frames to native tables."""
