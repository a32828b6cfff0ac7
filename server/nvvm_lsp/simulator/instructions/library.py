"""The functions that a kernel calls but does not define: those of the driver, and libdevice where it is not linked."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.memory import access
from nvvm_lsp.simulator.numbers import libdevice
from nvvm_lsp.simulator.ptx.scopes import Place, Register
from nvvm_lsp.simulator.ptx.tree import Function
from nvvm_lsp.simulator.types import BITS_OF_SIZE, Array, as_bytes, from_bytes

MOST_OUTPUT = 1 << 20  # characters; CUDA's buffer has as many bytes
HEAP_BYTES = 8 << 20  # CUDA's default
_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d{0,4})(?:\.(\*|\d{0,4}))?(hh|h|ll|l|z|j|t|L)?([diouxXcspeEfFgGaA%])")


def _string(thread: Threads, address: int) -> str:
    text = bytearray()
    while byte := int(
        thread.certain(access.load(thread, "generic", np.array([address + len(text)]), 1), "an output", axes=2)[0, 0]
    ):
        text.append(byte)
    return text.decode(errors="replace")


class _Formatter:
    """C's `printf`, for one thread. Its arguments lie one after another, each aligned to its size."""

    def __init__(self, thread: Threads, address: int) -> None:
        self._thread, self._address, self.count = thread, address, 0

    def _next(self, dtype: str) -> int | float:
        size = np.dtype(dtype).itemsize
        start = -(-self._address // size) * size
        self._address, self.count = start + size, self.count + 1
        data = self._thread.certain(access.load(self._thread, "generic", np.array([start]), size), "an output", axes=2)
        value: int | float = from_bytes(data, dtype).item()
        return value

    def convert(self, found: re.Match[str]) -> str:
        flags, width, precision, length, kind = found.groups()
        if kind == "%":
            return "%"
        width, precision = (
            str(min(int(self._next("i4")), 9999)) if part == "*" else part for part in (width, precision)
        )
        start = f"%{flags}{width}" + ("" if precision is None or precision.startswith("-") else f".{precision}")
        if kind in "eEfFgG":
            return f"{start}{kind}" % self._next("f8")
        if kind in "aA":
            text = re.sub(r"\.?0*p", "p", float(self._next("f8")).hex())
            return f"%{flags}{width}s" % (text.upper() if kind == "A" else text)
        if kind in "sp":
            pointer = int(self._next("u8"))
            return f"{start}s" % (
                hex(pointer) if kind == "p" else _string(self._thread, pointer) if pointer else "(null)"
            )
        is_signed = kind in "di"
        number = np.array(self._next("u8" if length in ("l", "ll", "z", "j", "t") else "u4"), np.uint64)
        size = {"hh": 1, "h": 2, None: 4}.get(length, 8)
        value = number.astype(f"{'i' if is_signed else 'u'}{size}").item()
        return f"{start}{kind}" % int(value & 0xFF if kind == "c" else value)


def _print(thread: Threads, format_: int, arguments: int) -> int:
    outcome = thread.wave.grid.outcome
    formatter, known = _Formatter(thread, arguments), thread.wave.grid.formats
    if len(outcome.output) < MOST_OUTPUT:
        if format_ not in known:
            known[format_] = _string(thread, format_)
        outcome.output += _CONVERSION.sub(formatter.convert, known[format_])
    return formatter.count


def _fail(thread: Threads, message: int, *_: int) -> int:
    raise thread.stop(rules.TRAP, f"an assertion fails in {thread.first}{thread.when}: {_string(thread, message)}")


def _allocate(thread: Threads, size: int) -> int:
    grid = thread.wave.grid
    if grid.heap_bytes + size > HEAP_BYTES:
        return 0
    address = grid.variables.allocate("an allocation on the heap", size, is_initialized=False)
    grid.heap[address] = size
    grid.heap_bytes += size
    return address


def _free(thread: Threads, address: int) -> int:
    grid = thread.wave.grid
    if address and address not in grid.heap:
        raise thread.stop(rules.BOUNDS, f"{thread.first} frees {address:#x}{thread.when}, which is not allocated")
    if address:
        grid.heap_bytes -= grid.heap.pop(address)
        del grid.variables.buffers[address]
    return 0


_OF_THE_DRIVER: dict[str, Callable[..., int]] = {
    "vprintf": _print,
    "__assertfail": _fail,
    "malloc": _allocate,
    "free": _free,
}


def _for_each(function: Callable[..., int], threads: Threads, *arguments: Array) -> Array:
    known = [threads.certain(values, "an argument", is_fatal=True).tolist() for values in arguments]
    return np.array([function(one, *(values[at] for values in known)) for at, one in threads.each()], np.uint64)


def external(
    threads: Threads, function: Function, results: list[Register | Place], arguments: list[Register | Place]
) -> Callable[[Threads], None]:
    """What a call of a function without a body does."""
    sizes = [variable.size for variable in (*function.results, *function.parameters)]
    places = [one.address for one in (*results, *arguments) if isinstance(one, Place)]
    own = _OF_THE_DRIVER.get(function.name)
    stand_in = libdevice.stand_in(function.name)
    if not (own or stand_in) or len(places) != len(sizes):
        hint = "; install the `ptxas` extra, which has libdevice" * function.name.startswith("__nv_")
        raise threads.stop(rules.UNSUPPORTED, f"`{function.name}` is called here, but not defined{hint}")

    def run(callers: Threads) -> None:
        addresses = [np.full(callers.size, place) for place in places]
        given = [
            from_bytes(access.load(callers, "local", at, size), BITS_OF_SIZE[size].dtype)[..., 0]
            for at, size in list(zip(addresses, sizes, strict=True))[len(results) :]
        ]
        compute = partial(_for_each, own, callers) if own else stand_in
        assert compute
        result = compute(*given)
        if results:
            access.store(callers, "local", addresses[0], as_bytes(result.astype(BITS_OF_SIZE[sizes[0]].dtype)))
        callers.wave.scheduler.go_on(callers)

    return run
