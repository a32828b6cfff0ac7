"""The metadata of a sparse A, which has an index of two bits for each piece of a row that is kept."""

from __future__ import annotations

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.instructions.matrix.fragments import ELEMENT_BITS, unpacked
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.types import WARP, Array, from_bytes


def piece_bytes(type_: str) -> int:
    """The bytes that one index places."""
    return 2 if ELEMENT_BITS[type_] >= 16 else 1


def from_registers(threads: Threads, kept: Array, metadata: Array, selector: int, type_: str) -> Array:
    """Each warp's A with its zeros. `metadata` has a word for each thread, of which `selector` picks some."""
    piece = piece_bytes(type_)
    lanes = kept.shape[-1] // piece // 8  # of each four, those that have indices
    words = metadata.reshape(*metadata.shape[:-1], -1, 8, 4)[..., selector * lanes : (selector + 1) * lanes]
    indices = unpacked(from_bytes(words, np.uint8), 2)
    # With 16 bits, a word has eight indices of the upper row and then of the lower. Else the lanes alternate rows.
    indices = indices.reshape(*indices.shape[:-1], -1, 2, 16 // piece)
    indices = np.einsum("...gkri->...rgki", indices).reshape(*indices.shape[:-4], 16, -1)
    return _with_zeros(threads, kept, indices, piece)


def from_tensor_memory(thread: Threads, kept: Array, metadata: Array, type_: str) -> Array:
    """A with its zeros. `metadata` has the bytes of each lane, for the one thread that issues the product."""
    piece, indices = piece_bytes(type_), unpacked(metadata, 2)
    if piece == 2:  # of 16 lanes, eight have the first half of K; a word has a row, and then the eighth after it
        halves = indices.reshape(*indices.shape[:-2], -1, 2, 8, 2, 8)
        indices = np.einsum("...kgri->...rgki", halves).reshape(indices.shape)
    return _with_zeros(thread, kept[..., None, :, :], indices, piece)[..., 0, :, :]


def _with_zeros(threads: Threads, kept: Array, indices: Array, piece: int) -> Array:
    if (is_twice := threads.certain(indices[..., ::2] == indices[..., 1::2], "a product", axes=3)).any():
        warp = threads.part(threads.rows >> 5 == threads.rows[is_twice.any(axis=(1, 2)).argmax() * WARP] >> 5)
        message = f"the metadata of {threads.wave.names.threads(warp.rows)[0]} names one position twice{warp.when}"
        threads.report(rules.SPARSE_METADATA, f"{message}; each four bits hold two that differ, as 0x4 does")
    pieces, indices = np.broadcast_arrays(from_bytes(kept, f"u{piece}"), indices)
    dense = np.zeros((*pieces.shape[:-1], 2 * pieces.shape[-1]), pieces.dtype)
    np.put_along_axis(dense, np.arange(pieces.shape[-1]) // 2 * 4 + indices, pieces, axis=-1)
    return dense.view(np.uint8)
