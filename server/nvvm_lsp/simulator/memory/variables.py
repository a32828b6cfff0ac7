"""Lays out a launch's buffers, parameters and variables, and fills them."""

from __future__ import annotations

import numpy as np

from nvvm_lsp.simulator.launch import MOST_BUFFER_BYTES, Buffer, Launch, LaunchError, Parameter, TensorMap
from nvvm_lsp.simulator.memory import tensor_maps
from nvvm_lsp.simulator.memory.layout import CODE, FIRST_BUFFER, SLOT_BITS, WINDOWS, Layout, Region
from nvvm_lsp.simulator.memory.storage import Storage
from nvvm_lsp.simulator.ptx.operands import number_bits
from nvvm_lsp.simulator.ptx.scopes import Place
from nvvm_lsp.simulator.ptx.tree import Applied, Function, Module, Name, Number, Operand, Variable
from nvvm_lsp.simulator.types import TYPES

MOST_SHARED_BYTES = 227 << 10  # of a block, on the chips that have most
_DESCRIBABLE_BYTES = 256 << 10  # a matrix descriptor has 18 bits of an address
_SHARED_GAP = 1024  # keeps each variable's alignment as it would be without gaps
_POINTER_BYTES = 8


def _bytes(count: int) -> str:
    return f"{count / (1 << 20):,.0f} MiB"


def check_total_size(size: int) -> None:
    if size > MOST_BUFFER_BYTES:
        raise LaunchError(
            f"the buffers have {_bytes(size)}, and a run takes at most {_bytes(MOST_BUFFER_BYTES)}; "
            "most faults show in a smaller problem too"
        )


class Variables:
    shared_bytes: int  # of a block, static and dynamic

    def __init__(self, module: Module, kernel: Function, used: list[Variable], launch: Launch) -> None:
        self.buffers: dict[int, Storage] = {}  # global memory, by address
        self.places = {
            (f.name, f.line): Place("code", CODE + 16 * at) for at, f in enumerate(module.functions.values())
        }
        self.functions = {place.address: name for (name, _), place in self.places.items()}
        self._addresses: dict[Buffer, int] = {}
        self._next_address = FIRST_BUFFER
        values = [one for value in launch.parameters for one in (value if isinstance(value, tuple) else (value,))]
        given = {value.buffer if isinstance(value, TensorMap) else value for value in values}
        arrays = sum(value.array.nbytes for value in given if isinstance(value, Buffer))
        check_total_size(arrays + sum(variable.size for variable in used if variable.space != "shared"))
        self._lay_out_shared([variable for variable in used if variable.space == "shared"], launch.shared)
        layouts = {"const": Layout(), "param": Layout()}
        others = [*kernel.parameters, *(variable for variable in used if variable.space != "shared")]
        for variable in others:
            if variable.space == "global":
                address = self.allocate(variable.name, variable.size)
            else:
                address = layouts[variable.space].add(variable.name, variable.size, variable.alignment).start
            self.places[variable.name, variable.line] = Place(variable.space, address)
        self.read_only = {space: Storage(space, layout) for space, layout in layouts.items()}
        self._by_name = {name: place for (name, _), place in self.places.items()}
        for variable, value in zip(kernel.parameters, launch.parameters, strict=True):
            self._fill(variable, self._parameter(variable, value))
        for variable in (variable for variable in others if variable.initializer):
            self._fill(variable, b"".join(self._initial(variable, value) for value in variable.initializer))

    def _lay_out_shared(self, variables: list[Variable], dynamic_bytes: int) -> None:
        static = [variable for variable in variables if variable.size]
        dynamic = [variable for variable in variables if not variable.size]
        self.shared_bytes = sum(variable.size for variable in static) + dynamic_bytes
        if self.shared_bytes > MOST_SHARED_BYTES:
            raise LaunchError(f"a block would have {self.shared_bytes} bytes of shared memory; {MOST_SHARED_BYTES} fit")
        self.shared = Layout(_SHARED_GAP)
        for variable in static:
            is_tight = self.shared.end + self.shared_bytes + 4 * _SHARED_GAP > _DESCRIBABLE_BYTES + self._laid_out()
            self.shared.gap = 0 if is_tight else _SHARED_GAP
            start = self.shared.add(variable.name, variable.size, variable.alignment).start
            self.places[variable.name, variable.line] = Place("shared", start)
        self.dynamic_shared = dynamic[0].name if dynamic else None
        if dynamic:
            alignment = max(16, *(variable.alignment for variable in dynamic))
            start = self.shared.add(dynamic[0].name, dynamic_bytes, alignment).start
            self.places |= {(variable.name, variable.line): Place("shared", start) for variable in dynamic}

    def _laid_out(self) -> int:
        return sum(region.size for region in self.shared.regions)

    def allocate(self, name: str, size: int, *, is_initialized: bool = True) -> int:
        """New global memory. Returns its address."""
        address, self._next_address = self._next_address, self._next_address + (1 << SLOT_BITS)
        self.buffers[address] = Storage("global", Layout(0, (Region(name, 0, size),)), is_initialized=is_initialized)
        return address

    def _address_of(self, buffer: Buffer) -> int:
        if buffer not in self._addresses:
            address = self._addresses[buffer] = self.allocate(buffer.name, buffer.array.nbytes)
            storage = self.buffers[address]
            storage.buffer = buffer
            storage.data[: buffer.array.nbytes] = np.ascontiguousarray(buffer.array).reshape(-1).view(np.uint8)
        return self._addresses[buffer]

    def _parameter(self, variable: Variable, value: Parameter) -> bytes:
        if isinstance(value, TensorMap | tuple):
            maps = value if isinstance(value, tuple) else (value,)
            encoded = b"".join(tensor_maps.encode(one, self._address_of(one.buffer)) for one in maps)
            if variable.size == len(encoded):
                return encoded
            address = self.allocate(f"the tensor map of {maps[0].buffer.name}", len(encoded))
            self.buffers[address].data[: len(encoded)] = np.frombuffer(encoded, np.uint8)
            value = address.to_bytes(_POINTER_BYTES, "little")
        elif isinstance(value, Buffer):
            value = self._address_of(value).to_bytes(_POINTER_BYTES, "little")
        if len(value) != variable.size:
            raise LaunchError(f"the parameter `{variable.name}` has {variable.size} bytes, not {len(value)}")
        return value

    def _initial(self, variable: Variable, value: Operand) -> bytes:
        type_ = TYPES[variable.type]
        if isinstance(value, Number):
            return number_bits(value, type_).to_bytes(type_.size, "little")
        name, is_generic, mask = value if isinstance(value, Applied) else (value, False, 0)
        if not isinstance(name, Name) or name.text not in self._by_name:
            raise LaunchError(f"cannot read the initializer of `{variable.name}`")
        place = self._by_name[name.text]
        address = place.address + name.offset + WINDOWS.get(place.space, 0) * is_generic
        address = (address & mask) >> (mask & -mask).bit_length() - 1 if mask else address
        return (address % (1 << type_.bits)).to_bytes(type_.size, "little")

    def _fill(self, variable: Variable, data: bytes) -> None:
        space, address = self.places[variable.name, variable.line]
        storage, start = (self.buffers[address], 0) if space == "global" else (self.read_only[space], address)
        data = data[: variable.size]
        storage.data[start : start + len(data)] = np.frombuffer(data, np.uint8)

    def copy_back(self) -> list[Buffer]:
        """Brings the caller's arrays up to date, and returns the buffers that were written."""
        written = [buffer for buffer, address in self._addresses.items() if self.buffers[address].is_written]
        for buffer in written:
            if not (array := buffer.array).flags.writeable:
                raise LaunchError(f"the kernel writes `{buffer.name}`, whose array is read-only")
            array[...] = (
                self.buffers[self._addresses[buffer]].data[: array.nbytes].view(array.dtype).reshape(array.shape)
            )
        return written
