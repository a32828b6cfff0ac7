"""Launches a kernel through the CUDA driver, and holds the simulator to the result."""

import copy
import ctypes
import re
from contextlib import ExitStack
from ctypes import byref, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nvvm_lsp.catalog.chips import chip_number
from nvvm_lsp.config.settings import Settings
from nvvm_lsp.running.files import open_file
from nvvm_lsp.running.options import Options
from nvvm_lsp.running.plans import plans_for
from nvvm_lsp.running.runs import launch_of
from nvvm_lsp.simulator.launch import Buffer, TensorMap
from nvvm_lsp.simulator.machine.grid import simulate
from nvvm_lsp.simulator.memory.tensor_maps import SWIZZLES

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_UNSUPPORTED_PTX_VERSION = 222
_MOST_DYNAMIC_SHARED = 8
_ELEMENT_TYPES = {"float16": 6, "float32": 7}
_TENSOR_MAP_BYTES = 128


class DriverError(Exception):
    def __init__(self, function, status):
        super().__init__(f"{function} failed with CUresult {status}")
        self.status = status


def runs_on(chip, capability):
    """PTX for an `a` target runs on that chip alone, and any other also on later chips."""
    return capability == chip_number(chip) if chip.endswith("a") else capability >= chip_number(chip)


class Gpu:
    """The first CUDA device. Where there is none, or it cannot run a kernel, the test is skipped."""

    def __init__(self):
        self._device, context = c_int(), c_void_p()
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
            self._call("cuInit", c_uint(0))
            self._call("cuDeviceGet", byref(self._device), c_int(0))
        except (OSError, DriverError) as error:
            pytest.skip(f"there is no usable GPU: {error}")
        self._call("cuDevicePrimaryCtxRetain", byref(context), self._device)
        self._call("cuCtxSetCurrent", context)
        self.capability = 10 * self._attribute(_CAPABILITY_MAJOR) + self._attribute(_CAPABILITY_MINOR)

    def close(self):
        self._call("cuDevicePrimaryCtxRelease_v2", self._device)

    def run(self, text, *, grid=1, block=None, **options):
        """As `api.run`. The arrays get what the GPU left in them, which must be what the simulator does."""
        file = open_file(text, "", Settings())
        grid, block = ((sizes,) if isinstance(sizes, int) else sizes for sizes in (grid, block))
        (plan,) = plans_for(file, Options(grid=grid, block=block, **options), Path())
        code = file.code(plan.kernel)
        launch, _ = launch_of(plan, code)
        simulated = copy.deepcopy(launch)
        self._launch(code, launch)
        assert simulate(code.module, simulated).faults == []
        for real, own in zip(launch.parameters, simulated.parameters, strict=True):
            real, own = (getattr(value, "buffer", value) for value in (real, own))
            if isinstance(real, Buffer) and real.array.dtype != np.uint8:  # scratch bytes may hold a tensor map
                assert_allclose(own.array.astype(float), real.array.astype(float), rtol=1e-5, atol=1e-5)

    def _launch(self, code, launch):
        with ExitStack() as cleanup:
            function, copies = self._load(code.text, launch.kernel, cleanup), {}
            given = zip(launch.parameters, code.entry.parameters, strict=True)
            values = [self._parameter(value, declared.size, copies, cleanup) for value, declared in given]
            pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
            self._call("cuFuncSetAttribute", function, c_int(_MOST_DYNAMIC_SHARED), c_int(launch.shared))
            self._call(
                "cuLaunchKernel",
                function,
                *map(c_uint, (*launch.grid, *launch.block, launch.shared)),
                None,
                pointers,
                None,
            )
            self._call("cuCtxSynchronize")
            for buffer, address in copies.items():
                self._call(
                    "cuMemcpyDtoH_v2", c_void_p(buffer.array.ctypes.data), address, c_size_t(buffer.array.nbytes)
                )

    def _call(self, function, *arguments):
        if status := getattr(self._library, function)(*arguments):
            raise DriverError(function, status)

    def _attribute(self, attribute):
        value = c_int()
        self._call("cuDeviceGetAttribute", byref(value), c_int(attribute), self._device)
        return value.value

    def _load(self, code, kernel, cleanup):
        chip = re.search(r"^\.target (\w+)", code, re.MULTILINE)[1]
        if not runs_on(chip, self.capability):
            pytest.skip(f"the kernel is for {chip}, and this GPU is an sm_{self.capability}")
        module, function = c_void_p(), c_void_p()
        try:
            self._call("cuModuleLoadData", byref(module), code.encode())
        except DriverError as error:
            if error.status != _UNSUPPORTED_PTX_VERSION:
                raise
            pytest.skip("the driver is too old for the kernel's PTX version")
        # Cleaning up ignores the status: after a fault every call fails, which would hide the first error.
        cleanup.callback(self._library.cuModuleUnload, module)
        self._call("cuModuleGetFunction", byref(function), module, kernel.encode())
        return function

    def _parameter(self, value, size, copies, cleanup):
        if isinstance(value, TensorMap):
            encoded = self._encode(value, self._parameter(value.buffer, 8, copies, cleanup))
            value = encoded.tobytes() if size == _TENSOR_MAP_BYTES else self._upload(encoded, cleanup)
        if isinstance(value, Buffer):
            if value not in copies:  # a memref descriptor names its buffer twice
                copies[value] = self._upload(value.array, cleanup)
            return copies[value]
        return ctypes.create_string_buffer(value) if isinstance(value, bytes) else value

    def _upload(self, array, cleanup):
        assert array.flags.c_contiguous
        address = c_uint64()
        self._call("cuMemAlloc_v2", byref(address), c_size_t(array.nbytes))
        cleanup.callback(self._library.cuMemFree_v2, address)
        self._call("cuMemcpyHtoD_v2", address, c_void_p(array.ctypes.data), c_size_t(array.nbytes))
        return address

    def _encode(self, tensor_map, address):
        """The bytes of a `CUtensorMap`. The driver wants them aligned, and counts from the innermost dimension."""
        room = np.zeros(2 * _TENSOR_MAP_BYTES, np.uint8)
        encoded = room[-room.ctypes.data % _TENSOR_MAP_BYTES :][:_TENSOR_MAP_BYTES]
        tensor, box, rank = tensor_map.buffer.array, tensor_map.box, len(tensor_map.box)
        no_interleave = no_promotion = c_int(0)
        self._call(
            "cuTensorMapEncodeTiled",
            c_void_p(encoded.ctypes.data),
            c_int(_ELEMENT_TYPES[tensor.dtype.name]),
            c_uint32(rank),
            c_void_p(address.value),
            (c_uint64 * rank)(*reversed(tensor.shape)),
            (c_uint64 * rank)(*reversed(tensor.strides[:-1])),
            (c_uint32 * rank)(*reversed(box)),
            (c_uint32 * rank)(*[1] * rank),
            no_interleave,
            c_int(SWIZZLES.index(tensor_map.swizzle)),
            no_promotion,
            c_int(tensor_map.fills_with_nan),
        )
        return encoded
