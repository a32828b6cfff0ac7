"""Operands as functions that read or write them for a set of threads."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from nvvm_lsp.simulator.machine.special_registers import special_register
from nvvm_lsp.simulator.memory.layout import RANK_SHIFT
from nvvm_lsp.simulator.ptx.scopes import Place, Register, Scope
from nvvm_lsp.simulator.ptx.step import Step
from nvvm_lsp.simulator.ptx.tree import Name, Number, Operand
from nvvm_lsp.simulator.types import B64, BITS_OF_SIZE, F32, F64, PRED, Array, DataType

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.threads import Threads

Reader = Callable[["Threads"], Array]
Writer = Callable[["Threads", Array], None]
SINK = Name("_")


class UnsupportedError(Exception):
    """The simulator does not model this. The message goes on from "`opcode` cannot be simulated: "."""


def number_bits(number: Number, type_: DataType) -> int:
    """The bit pattern of a literal as a value of the type."""
    value: Any = number.value
    if number.float_bits and type_.is_float and not type_.packed and number.float_bits != type_.bits:
        written = F32 if number.float_bits == F32.bits else F64
        value = float(np.array(value, BITS_OF_SIZE[written.size].dtype).view(written.dtype))
    if isinstance(value, float):
        dtype = type_.dtype if type_.is_float else F64.dtype if type_.size == F64.size else F32.dtype
        value = int.from_bytes(np.array(value, dtype).tobytes(), "little")
    return int(value != 0) if type_ is PRED else int(value) % (1 << type_.bits)


def _typed(read: Reader, size: int, type_: DataType) -> Reader:
    """From unsigned integers of `size` bytes, of which a narrower type takes the low bits."""
    dtype, unsigned = type_.dtype, BITS_OF_SIZE[type_.size].dtype
    if size != type_.size:
        return _typed(lambda threads: read(threads).astype(unsigned), type_.size, type_)
    if type_.packed:
        return lambda threads: np.ascontiguousarray(read(threads))[..., None].view(dtype)
    return read if dtype == unsigned else lambda threads: read(threads).view(dtype)


def _constant(bits: int, type_: DataType) -> Reader:
    data = bits.to_bytes(type_.size, "little")
    one = np.frombuffer(data, PRED.dtype if type_ is PRED else BITS_OF_SIZE[type_.size].dtype)
    key = (data, type_ is PRED)

    def read(threads: Threads) -> Array:
        constants = threads.wave.constants
        if key not in constants:
            constants[key] = one.repeat(threads.wave.size)
        return constants[key][: threads.size]

    return read if type_ is PRED else _typed(read, type_.size, type_)


def _address_of(place: Place, offset: int) -> Reader:
    address = _constant((place.address + offset) % (1 << B64.bits), B64)
    if place.space != "shared":
        return address
    return lambda threads: address(threads) + (threads.of(threads.wave.rank) << RANK_SHIFT).view(np.uint64)


def reader(operand: Operand, type_: DataType, scope: Scope, step: Step) -> Reader:
    if isinstance(operand, Number):
        return _constant(number_bits(operand, type_), type_)
    if not isinstance(operand, Name):
        raise UnsupportedError("an operand has a form that is not modelled")
    found = scope.find(operand.text)
    if isinstance(found, Place):
        return _typed(_address_of(found, operand.offset), B64.size, type_)
    if found is None:
        if (special := special_register(operand.text)) is None:
            raise UnsupportedError(f"`{operand.text}` is not declared, or is a register that is not modelled")
        return (lambda threads: special(threads) != 0) if type_ is PRED else _typed(special, B64.size, type_)
    number = found.number
    step.reads.append(number)

    def read(threads: Threads) -> Array:
        return threads.read(number)

    if type_ is PRED:
        truth = (lambda threads: read(threads) != 0) if found.size else read
        return (lambda threads: ~truth(threads)) if operand.inverted else truth
    typed = _typed(read, found.size, type_)
    if not operand.offset:
        return typed
    added = _constant(operand.offset % (1 << type_.bits), type_)
    return lambda threads: typed(threads) + added(threads)


def address_reader(base: Operand, scope: Scope, step: Step) -> Reader:
    found = scope.find(base.text) if isinstance(base, Name) else None
    if not (isinstance(base, Name) and isinstance(found, Register)):
        fixed = reader(base, B64, scope, step)
        return lambda threads: fixed(threads).view(np.int64)
    number, is_wide = found.number, found.size == B64.size
    step.reads.append(number)
    # A sum in 32 bits wraps, which compilers rely on.
    offset = np.uint64(base.offset % (1 << 64)) if is_wide else np.uint32(base.offset % (1 << 32))

    def read(threads: Threads) -> Array:
        address = threads.read(number)
        if address.ndim == 2:
            address = threads.certain(address, "an address", is_fatal=True)
        if offset:
            address = address + offset
        return address.view(np.int64) if is_wide else address.astype(np.int64)

    return read


def _discard(_threads: Threads, _values: Array) -> None:
    pass


def writer(operand: Operand, type_: DataType, scope: Scope, step: Step) -> Writer:
    if operand == SINK:
        return _discard
    found = scope.find(operand.text) if isinstance(operand, Name) else None
    if not isinstance(found, Register):
        raise UnsupportedError("its result goes to something other than a declared register")
    number, dtype, is_packed = found.number, type_.dtype, type_.packed
    step.writes.append(number)
    held = BITS_OF_SIZE[found.size].dtype if found.size else PRED.dtype
    # An unsigned view is widened with zeros, and a signed one with its sign.
    own = dtype if type_ is PRED or (type_.is_signed and not is_packed) else BITS_OF_SIZE[type_.size].dtype
    is_resized = own.itemsize != held.itemsize or (type_ is PRED) == bool(found.size)

    def write(threads: Threads, values: Array) -> None:
        if values.dtype != dtype:
            values = values.astype(dtype)
        values = np.ascontiguousarray(values).view(own)[..., 0] if is_packed else values.view(own)
        threads.write(number, values.astype(held) if is_resized else values.view(held))

    return write
