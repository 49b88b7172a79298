"""Seeded random test data."""

import numpy as np


def draw_normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)
