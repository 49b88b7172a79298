"""Tests of the table and edge-list readers."""
