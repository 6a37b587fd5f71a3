"""The lengths of Lévy flights. The teaching notebook imports this module by name."""

import math

import numpy as np


def levy_steps(rng: np.random.Generator, size: int, exponent: float = 1.5) -> np.ndarray:
    """Symmetric steps whose tail falls as |s| ** -(1 + exponent), by Mantegna's algorithm."""
    above = math.gamma(1 + exponent) * math.sin(math.pi * exponent / 2)
    below = math.gamma((1 + exponent) / 2) * exponent * 2 ** ((exponent - 1) / 2)
    u, v = rng.standard_normal((2, size))
    return u * (above / below / np.abs(v)) ** (1 / exponent)
