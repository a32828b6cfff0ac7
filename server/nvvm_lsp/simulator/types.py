"""PTX's types as NumPy's."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
WARP, WARPGROUP = 32, 128


@cache
def dtype_named(name: str) -> np.dtype[Any]:
    """One of NumPy's types, or a small float such as `bfloat16`."""
    if name.startswith(("bfloat", "float8_", "float6_", "float4_")):
        import ml_dtypes  # it takes a second to load, and most kernels have no such type

        found: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
        return found
    return np.dtype(name)


class DataType(NamedTuple):
    """A value has one element for each thread. With `packed`, it has a last axis of that many, lowest bits first."""

    name: str
    dtype_name: str
    size: int  # in bytes
    packed: int = 0

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_named(self.dtype_name)

    @property
    def bits(self) -> int:
        return 8 * self.size

    @property
    def is_signed(self) -> bool:
        return self.name.startswith("s")

    @property
    def is_float(self) -> bool:
        return self.name.startswith(("f", "bf", "tf"))


_KINDS = {"b": "uint", "u": "uint", "s": "int"}
_SCALARS = (
    *(
        DataType(f"{letter}{bits}", f"{kind}{bits}", bits // 8)
        for letter, kind in _KINDS.items()
        for bits in (8, 16, 32, 64)
    ),
    *(DataType(f"f{bits}", f"float{bits}", bits // 8) for bits in (16, 32, 64)),
    DataType("pred", "bool", 1),
    DataType("b128", "V16", 16),
    DataType("bf16", "bfloat16", 2),
    DataType("tf32", "float32", 4),
)
TYPES = {type_.name: type_ for type_ in _SCALARS}
TYPES |= {
    f"{name}x2": DataType(f"{name}x2", TYPES[name].dtype_name, 2 * TYPES[name].size, 2)
    for name in ("u16", "s16", "f16", "bf16", "f32")
}
PRED, B8, B16, B32, B64, B128 = (TYPES[name] for name in ("pred", "b8", "b16", "b32", "b64", "b128"))
S32, S64, F32, F64 = (TYPES[name] for name in ("s32", "s64", "f32", "f64"))
BITS_OF_SIZE = {type_.size: type_ for type_ in (B8, B16, B32, B64, B128)}


def as_bytes(values: Array) -> Array:
    """With a new last axis for the bytes of each element."""
    return np.ascontiguousarray(values)[..., None].view(np.uint8)


def from_bytes(data: Array, dtype: Any) -> Array:
    """The last axis becomes as many elements as it has bytes for."""
    return np.asarray(np.ascontiguousarray(data).view(dtype))
