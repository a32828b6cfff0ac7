"""Lowers a kernel to PTX and launches it through the CUDA driver."""

import ctypes
import re
from contextlib import ExitStack
from ctypes import byref, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest

from gpu.arguments import TensorMap
from nvvm_lsp.catalog.chips import chip_number
from support.lowering import ptx

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_UNSUPPORTED_PTX_VERSION = 222
_FLOAT16, _SWIZZLE_128B = 6, 3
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

    def launch(self, mlir, kernel, grid, threads, arguments):
        """`grid` is x and y. Afterwards each array holds what the kernel left in its copy."""
        with ExitStack() as cleanup:
            function, copies = self._load(ptx(mlir), kernel, cleanup), {}
            values = [self._parameter(argument, copies, cleanup) for argument in arguments]
            pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
            sizes, dynamic_shared_bytes = map(c_uint, (*grid, 1, threads, 1, 1)), c_uint(0)
            self._call("cuLaunchKernel", function, *sizes, dynamic_shared_bytes, None, pointers, None)
            self._call("cuCtxSynchronize")
            for array, address in copies.values():
                self._call("cuMemcpyDtoH_v2", c_void_p(array.ctypes.data), address, c_size_t(array.nbytes))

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

    def _parameter(self, argument, copies, cleanup):
        if isinstance(argument, TensorMap):
            argument = self._encode(argument, self._parameter(argument.tensor, copies, cleanup))
        if isinstance(argument, np.ndarray):
            if id(argument) not in copies:  # a memref descriptor names its array twice
                copies[id(argument)] = argument, self._upload(argument, cleanup)
            return copies[id(argument)][1]
        number = np.int64(argument) if isinstance(argument, int) else argument
        return ctypes.create_string_buffer(number.tobytes())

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
        tensor, box = tensor_map
        no_interleave = no_promotion = zero_fill = c_int(0)
        self._call(
            "cuTensorMapEncodeTiled",
            c_void_p(encoded.ctypes.data),
            c_int(_FLOAT16),
            c_uint32(2),
            c_void_p(address.value),
            (c_uint64 * 2)(*reversed(tensor.shape)),
            (c_uint64 * 1)(tensor.strides[0]),
            (c_uint32 * 2)(*reversed(box)),
            (c_uint32 * 2)(1, 1),
            no_interleave,
            c_int(_SWIZZLE_128B),
            no_promotion,
            zero_fill,
        )
        return encoded
