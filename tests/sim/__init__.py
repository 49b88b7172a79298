"""Tests of circuits, programs and the simulator."""
