"""Runs lowered LLVM IR on the CPU. Each GPU intrinsic, inline PTX and libdevice call goes to a Python function."""

import ctypes
import re
import weakref
from functools import cache

import llvmlite.binding as llvm
import numpy as np

from support.lowering import llvm_ir

_SLOT = 1024  # bytes for each argument and result, which cross to Python through memory
_SCALARS = {"half": "f2", "bfloat": "u2", "float": "f4", "double": "f8", "i1": "u1", "ptr": "u8"}
_SCALARS |= {f"i{8 * size}": f"i{size}" for size in (1, 2, 4, 8)}
_ATTRIBUTES = re.compile(
    r'\b(?:range|nofpclass|align|byval|elementtype|captures)\([^)]*\)|\balign \d+|\bnoundef\b|"[^"]*"'
)
_TYPE = re.compile(r"ptr(?: addrspace\(\d+\))?|<\d+ x [^>]+>|\{.*\}|\[.*\]|\b(?:i\d+|half|bfloat|float|double|void)\b")
_GPU_CALL = re.compile(
    r'^(\s*(?:%\S+ = )?)(?:tail )?call (.+?) (?:@(llvm\.nvvm\.[\w.]+|__nv_\w+|vprintf)|asm [a-z ]*"([^"]*)", "[^"]*")\((.*)\).*$',
    re.MULTILINE,
)
_HOOK = ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_void_p)
# The CPU moves a bfloat by way of a float, and calls this to get it back. The JIT has no runtime library with it.
_NARROW_TO_BFLOAT = """
define half @__truncsfbf2(float %wide) {
  %halves = bitcast float %wide to <2 x i16>
  %upper = extractelement <2 x i16> %halves, i64 1
  %bits = bitcast i16 %upper to half
  ret half %bits
}"""
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()


def _split(text):
    depth, parts = 0, [""]
    for character in text:
        depth += (character in "([{<") - (character in ")]}>")
        parts[-1:] = [parts[-1], ""] if (character, depth) == (",", 0) else [parts[-1] + character]
    return [part.strip() for part in parts if part.strip()]


def _type_in(text):
    return _TYPE.search(_ATTRIBUTES.sub("", text))[0]


@cache
def _dtype(type_):
    if vector := re.fullmatch(r"[<\[](\d+) x (.+)[>\]]", type_):
        return np.dtype((_dtype(vector[2]), (int(vector[1]),)))
    if type_.startswith("{"):
        return np.dtype([(f"f{n}", _dtype(member)) for n, member in enumerate(_split(type_[1:-1]))], align=True)
    return np.dtype(_SCALARS[type_.split()[0]])


def _view(address, type_):
    return np.frombuffer((ctypes.c_char * _SLOT).from_address(address), _dtype(type_), 1)


def _plain(value):
    if isinstance(value, np.void):
        return tuple(map(_plain, value))
    return value.tolist()


def memref(array):
    """The parameters that stand for a NumPy array under the memref descriptor convention."""
    return [array, array, 0, *array.shape, *(stride // array.itemsize for stride in array.strides)]


class Program:
    """`gpu(name, arguments)` answers each GPU call; `name` is the intrinsic, the function or the PTX text.

    Numbers cross as numbers, vectors and arrays as lists, structs as tuples, pointers as addresses, and bfloat as
    its bits. An answer of None is zero. `calls` records every call as `(name, arguments)`.
    """

    def __init__(self, mlir, gpu=lambda name, arguments: None, **options):
        self.calls, self._gpu, self._sites, self._failure = [], gpu, [], None
        self._hook = _HOOK(self._answer)
        ir = llvm_ir(mlir, **options)
        ir = re.sub(
            r'^target .*|^declare .*@(?:llvm\.nvvm|__nv_|vprintf).*|\bptx_kernel |"target-\w+"="[^"]*"',
            "",
            ir,
            flags=re.MULTILINE,
        )
        ir = re.sub(r" addrspace\(6\)", "", _GPU_CALL.sub(self._reroute, ir))
        self._signatures = {
            name: (_type_in(head), [_type_in(part) for part in _split(parameters)])
            for head, name, parameters in re.findall(r"^define (.+?) @(\w+)\((.*)\)[^()]*\{$", ir, re.MULTILINE)
        }
        stubs = [self._recorder(number, *site[1:]) for number, site in enumerate(self._sites)]
        stubs += [self._entry(name, *signature) for name, signature in self._signatures.items()]
        features = llvm.get_host_cpu_features().flatten()  # else a half converts by a call that nothing here defines
        machine = llvm.Target.from_default_triple().create_target_machine(features=features, opt=0, jit=True)
        context = llvm.create_context()
        engine = self._engine = llvm.create_mcjit_compiler(
            llvm.parse_assembly("\n".join([ir, *stubs, _NARROW_TO_BFLOAT]), context), machine
        )
        # The collector frees a cycle in any order, and an engine that outlives its context crashes.
        weakref.finalize(self, lambda: (engine.close(), context.close()))
        self._engine.finalize_object()

    def _reroute(self, call):
        prefix, head, name, code, arguments = call.groups()
        code = code and re.sub(r"\\([0-9A-F]{2})", lambda escape: chr(int(escape[1], 16)), code)
        self._sites.append((name or code, _type_in(head), [_type_in(part) for part in _split(arguments)]))
        return f"{prefix}call {_type_in(head)} @gpu.{len(self._sites) - 1}({arguments})"

    def _recorder(self, number, result, types):
        types, result = [t.replace(" addrspace(6)", "") for t in types], result.replace(" addrspace(6)", "")
        lines = [f"%box = alloca [{_SLOT * (len(types) + 1)} x i8], align {_SLOT}"]
        for n, type_ in enumerate(types):
            lines += [f"%p{n} = getelementptr i8, ptr %box, i64 {_SLOT * (n + 1)}", f"store {type_} %a{n}, ptr %p{n}"]
        lines.append(
            f"call void inttoptr (i64 {ctypes.cast(self._hook, ctypes.c_void_p).value} to ptr)(i32 {number}, ptr %box)"
        )
        lines += ["ret void"] if result == "void" else [f"%r = load {result}, ptr %box", f"ret {result} %r"]
        return (
            f"define {result} @gpu.{number}({', '.join(f'{t} %a{n}' for n, t in enumerate(types))}) {{\n"
            + "\n".join(lines)
            + "\n}"
        )

    @staticmethod
    def _entry(name, result, types):
        lines = []
        for n, type_ in enumerate(types):
            lines += [
                f"%p{n} = getelementptr i8, ptr %box, i64 {_SLOT * (n + 1)}",
                f"%a{n} = load {type_}, ptr %p{n}, align 1",
            ]
        call = f"call {result} @{name}({', '.join(f'{t} %a{n}' for n, t in enumerate(types))})"
        lines += [call] if result == "void" else [f"%r = {call}", f"store {result} %r, ptr %box, align 1"]
        return f"define void @run.{name}(ptr %box) {{\n" + "\n".join(lines) + "\nret void\n}"

    def _answer(self, number, box):
        try:
            name, result, types = self._sites[number]
            arguments = [_plain(_view(box + _SLOT * (n + 1), type_)[0]) for n, type_ in enumerate(types)]
            arguments = [value & 1 if type_ == "i1" else value for value, type_ in zip(arguments, types, strict=True)]
            self.calls.append((name, arguments))
            ctypes.memset(box, 0, _SLOT)
            if (answer := self._gpu(name, arguments)) is not None:
                _view(box, result)[0] = answer
        except BaseException as error:  # ctypes would swallow it
            self._failure = self._failure or error

    def __call__(self, name, *arguments):
        """A NumPy array stands for a pointer to its data."""
        result, types = self._signatures[name]
        box = ctypes.create_string_buffer(_SLOT * (len(types) + 1))
        for n, (value, type_) in enumerate(zip(arguments, types, strict=True)):
            is_pointer = isinstance(value, np.ndarray) and type_.startswith("ptr")
            _view(ctypes.addressof(box) + _SLOT * (n + 1), type_)[0] = value.ctypes.data if is_pointer else value
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._engine.get_function_address(f"run.{name}"))(box)
        if self._failure:
            raise self._failure
        value = None if result == "void" else _plain(_view(ctypes.addressof(box), result)[0])
        return value & 1 if result == "i1" else value
