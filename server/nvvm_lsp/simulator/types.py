"""PTX's types as NumPy's."""

from __future__ import annotations

from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
WARP, WARPGROUP = 32, 128


class DataType(NamedTuple):
    """A value has one element for each thread. With `packed`, it has a last axis of that many, lowest bits first."""

    name: str
    dtype: np.dtype[Any]
    packed: int = 0

    @property
    def size(self) -> int:
        """In bytes."""
        return self.dtype.itemsize * (self.packed or 1)

    @property
    def bits(self) -> int:
        return 8 * self.size

    @property
    def is_signed(self) -> bool:
        return self.dtype.kind == "i"

    @property
    def is_float(self) -> bool:
        return self.name.startswith(("f", "bf", "tf"))


_SCALARS: dict[str, Any] = {
    "pred": np.bool_,
    **{f"{letter}{8 * size}": f"{kind}{size}" for letter, kind in ("bu", "uu", "si") for size in (1, 2, 4, 8)},
    "b128": "V16",
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "tf32": np.float32,
    "f32": np.float32,
    "f64": np.float64,
}
TYPES = {name: DataType(name, np.dtype(dtype)) for name, dtype in _SCALARS.items()}
TYPES |= {f"{name}x2": DataType(f"{name}x2", TYPES[name].dtype, 2) for name in ("u16", "s16", "f16", "bf16", "f32")}
PRED, B8, B16, B32, B64, B128 = (TYPES[name] for name in ("pred", "b8", "b16", "b32", "b64", "b128"))
S32, S64, F32, F64 = (TYPES[name] for name in ("s32", "s64", "f32", "f64"))
BITS_OF_SIZE = {type_.size: type_ for type_ in (B8, B16, B32, B64, B128)}


def as_bytes(values: Array) -> Array:
    """With a new last axis for the bytes of each element."""
    return np.ascontiguousarray(values)[..., None].view(np.uint8)


def from_bytes(data: Array, dtype: Any) -> Array:
    """The last axis becomes as many elements as it has bytes for."""
    return np.ascontiguousarray(data).view(dtype)
