"""What the matrix instructions and TMA compute, after the PTX ISA's fragment and shared-memory layouts.

Nothing here comes from nvvm-lsp's lowering, so that a mistake there cannot cancel out.
"""

import ctypes

import numpy as np


def memory(address, count, dtype=np.uint8):
    """A writable view."""
    return np.frombuffer((ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address), dtype)


def ldmatrix(addresses, tiles, transposed):
    """Each lane's registers, from each lane's address."""
    assert all(address % 16 == 0 for address in addresses[: 8 * tiles])
    loaded = np.array([memory(address, 8, np.uint16) for address in addresses[: 8 * tiles]]).reshape(tiles, 8, 8)
    loaded = loaded.transpose(0, 2, 1).copy() if transposed else loaded
    return loaded.view(np.int32).reshape(tiles, 32).T.tolist()


def _tile(registers):
    """The 8 x 8 matrix of which lane l holds the elements 2 * (l % 4) and the next in row l / 4."""
    return np.array(registers, np.float32).reshape(8, 8)


def _multiply(a, b_registers, c_registers):
    b = np.vstack([_tile(register).T for register in b_registers])
    c = np.vstack([_tile(np.transpose(c_registers[:2])), _tile(np.transpose(c_registers[2:]))])
    d = a @ b + c
    return np.hstack([d[:8].reshape(32, 2), d[8:].reshape(32, 2)]).tolist()


def mma_m16n8k16(operands):
    """f16 into f32. Each lane's results, from each lane's operands."""
    registers = list(zip(*operands, strict=True))
    a0, a1, a2, a3 = map(_tile, registers[:4])
    return _multiply(np.block([[a0, a2], [a1, a3]]), registers[4:6], registers[6:])


def sparse_mma_m16n8k16(operands):
    *registers, metadata, selectors = zip(*operands, strict=True)
    kept, a = np.vstack([_tile(register) for register in registers[:2]]), np.zeros((16, 16), np.float32)
    for row in range(16):
        positions = metadata[4 * (row % 8) + selectors[0]] >> 16 * (row // 8)
        for number in range(8):
            a[row, number // 2 * 4 + (positions >> 2 * number & 3)] = kept[row, number]
    return _multiply(a, registers[2:4], registers[4:])


def _swizzled(address):
    return address ^ (address >> 7 & 7) << 4


def tma_load(destination, tensor_map, column, row):
    """Returns the number of bytes."""
    rows, columns = tensor_map.box
    assert destination % 1024 == 0 and columns == 64
    box = tensor_map.tensor[row : row + rows, column : column + columns]
    box = np.pad(box, ((0, rows - box.shape[0]), (0, columns - box.shape[1])))
    memory(destination, box.size, np.float16)[_swizzled(2 * np.arange(box.size)) // 2] = box.ravel()
    return box.nbytes


def _described(descriptor, size, transposed, near):
    """A matrix of `size` (m or n) by 16 elements of f16.

    A descriptor has only the low 18 bits of its address; `near` is any address in shared memory, and gives the rest.
    """
    start, leading, stride = ((descriptor >> bit & 0x3FFF) << 4 for bit in (0, 16, 32))
    assert descriptor >> 46 == 1 << 16, "only the 128-byte swizzle, with no base offset, is emulated"
    start = near + (start - near + (1 << 17)) % (1 << 18) - (1 << 17)
    outer, k = np.arange(size)[:, None], np.arange(16)
    if transposed:
        offsets = outer // 64 * leading + outer % 64 * 2 + k // 8 * stride + k % 8 * 128
    else:
        offsets = outer // 8 * stride + outer % 8 * 128 + k * 2
    addresses = _swizzled(start + offsets)
    first = int(addresses.min())
    return memory(first, (addresses.max() - first) // 2 + 1, np.float16)[(addresses - first) // 2].astype(np.float32)


def wgmma(operands, transposes, near):
    """An m64nNk16 of f16 into f32. Each thread's results, from each thread's sums and two descriptors."""
    [(left, right)] = {tuple(own[-2:]) for own in operands}
    sums = np.array([own[:-2] for own in operands], np.float32)
    d = _described(left, 64, transposes[0], near) @ _described(right, 2 * sums.shape[1], transposes[1], near).T
    thread, register = np.indices(sums.shape)
    rows = thread // 32 * 16 + thread % 32 // 4 + register % 4 // 2 * 8
    columns = register // 4 * 8 + thread % 4 * 2 + register % 2
    return (sums + d[rows, columns]).tolist()
