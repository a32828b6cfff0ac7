"""The 128 bytes of a tensor map. Their layout is opaque on a GPU, so this one is our own."""

from __future__ import annotations

from typing import Any

import numpy as np

from nvvm_lsp.simulator.launch import LaunchError, TensorMap
from nvvm_lsp.simulator.types import TYPES, Array

SIZE = 128
MOST_DIMENSIONS = 5
# The names and codes are those of `tensormap.replace`. Dimensions count from the innermost, and `rank` from 0.
FIELDS = np.dtype(
    [
        ("global_address", "<u8"),
        ("global_stride", "<u8", MOST_DIMENSIONS),  # in bytes, from the second dimension on
        ("global_dim", "<u4", MOST_DIMENSIONS),
        ("box_dim", "<u4", MOST_DIMENSIONS),
        ("element_stride", "<u2", MOST_DIMENSIONS),
        *((name, "u1") for name in ("rank", "elemtype", "interleave_layout", "swizzle_mode", "swizzle_atomicity")),
        ("fill_mode", "u1"),
        ("unused", "u1", 24),
    ]
)
PLACES = {name: (field[0], field[1]) for name, field in dict(FIELDS.fields or ()).items()}  # type and offset
ELEMENT_TYPES = ("u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32", "f64", "bf16", "tf32", "tf32")
SWIZZLES = (0, 32, 64, 128)
_LONGEST_SIDE = 256
CHUNK = 16  # bytes; a swizzle moves these, and rows are made of them


def swizzled(addresses: Array, width: int, piece: int = CHUNK) -> Array:
    """Where the bytes lie under a swizzle of `width` bytes that moves pieces. TMA, wgmma and tcgen05 share it."""
    return addresses ^ (addresses >> 7 & width // piece - 1) * piece if width else addresses


def broken_rule(box: list[int], strides: list[int], element: int, swizzle: int) -> str | None:
    """Why the driver would refuse the map. Sizes count from the innermost; strides are those beyond it, in bytes."""
    if not all(1 <= side <= _LONGEST_SIDE for side in box):
        return f"each side of a box has 1 to {_LONGEST_SIDE} elements, unlike {box[::-1]}"
    if (row := box[0] * element) % CHUNK:
        return f"a row of its box has {row} bytes, which is not a multiple of {CHUNK}"
    if swizzle and row > swizzle:
        return f"a row of its box has {row} bytes, more than its swizzle of {swizzle}"
    if uneven := [stride for stride in strides if stride % CHUNK]:
        return f"its tensor has a stride of {uneven[0]} bytes, which is not a multiple of {CHUNK}"
    return None


def _element_code(dtype: np.dtype[Any]) -> int:
    """A type that tensor maps lack is copied as unsigned integers."""
    names = [name for name in ELEMENT_TYPES if TYPES[name].dtype_name == dtype.name] or [f"u{8 * dtype.itemsize}"]
    return ELEMENT_TYPES.index(names[0])


def encode(tensor_map: TensorMap, address: int) -> bytes:
    array, box = tensor_map.buffer.array, list(tensor_map.box[::-1])
    strides = (np.cumprod(array.shape[:0:-1], dtype=np.int64) * array.itemsize).tolist()
    if len(box) != array.ndim or not 1 <= array.ndim <= MOST_DIMENSIONS:
        why: str | None = f"its box has {len(box)} sizes and its buffer {array.ndim}; both need the same, from 1 to 5"
    elif tensor_map.swizzle not in SWIZZLES:
        why = f"a swizzle has 32, 64 or 128 bytes, not {tensor_map.swizzle}"
    elif array.itemsize > 8:
        why = f"an element has at most 8 bytes, not {array.itemsize}"
    else:
        why = broken_rule(box, strides, array.itemsize, tensor_map.swizzle)
    if why:
        raise LaunchError(f"there is no such tensor map of `{tensor_map.buffer.name}`: {why}")
    fields = np.zeros((), FIELDS)
    fields["global_address"], fields["rank"], fields["elemtype"] = address, array.ndim - 1, _element_code(array.dtype)
    fields["swizzle_mode"], fields["fill_mode"] = SWIZZLES.index(tensor_map.swizzle), tensor_map.fills_with_nan
    fields["global_dim"][: array.ndim], fields["box_dim"][: array.ndim] = array.shape[::-1], box
    fields["global_stride"][: len(strides)], fields["element_stride"] = strides, 1
    return fields.tobytes()
