"""What a launch takes, on a GPU or in the emulator.

A NumPy array stands for a pointer to its data, which the kernel may change. An `int` is an i64, and a NumPy scalar
has its own width.
"""

from typing import NamedTuple

import numpy as np


class TensorMap(NamedTuple):
    """A tiled map of a contiguous 2-D f16 tensor, with the 128-byte swizzle."""

    tensor: np.ndarray
    box: tuple[int, int]  # rows and columns


def small_integers(seed, *shape, dtype=np.float16):
    """Their products and sums are exact in any order, so that a result can be compared for equality."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)
