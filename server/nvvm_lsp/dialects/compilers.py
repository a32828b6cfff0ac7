"""What Triton, Mosaic GPU, IREE and CuTe DSL say of their device code, in attributes and ops of their own dialects."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from nvvm_lsp.catalog.chips import CHIPS, Target, ptx_among
from nvvm_lsp.ir.attributes import IntegerAttr, StringAttr, TypeAttr
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.types import VOID, LlvmFunctionType

_VARIANT, _EXPORT = "hal.executable.variant", "hal.executable.export"
_CUTE_CHIP = re.compile(r"#core\.compute_capability<arch = sm_(\d{2,3})")
_FIRST_WITH_OWN_INSTRUCTIONS = 90  # from here on, a compute capability stands for the chip's `a` target


class Stated(NamedTuple):
    """A number, and the op and the attribute that give it."""

    value: int
    op: Operation
    name: str


def _text(op: Statement, name: str) -> str:
    """Text that holds an attribute of an unknown op, whichever form the op is written in."""
    return op.header or (f"{name} = {op.attributes[name]}" if name in op.attributes else "")


def _integer(op: Statement, name: str) -> int | None:
    if stated := op.find(name, IntegerAttr):
        return stated.value
    written = re.search(rf"\b{re.escape(name)} = (\d{{1,18}})\b", op.header)
    return int(written[1]) if written else None


def _capability(op: Statement) -> int | None:
    """Such as 90 for compute capability 9.0."""
    major, minor = (op.find(f"mosaic_gpu.arch_{part}", IntegerAttr) for part in ("major", "minor"))
    if major and minor:
        return major.value * 10 + minor.value
    triton = op.find("ttg.target", StringAttr)
    found = re.fullmatch(r"cuda:(\d{2,3})", triton.value) if triton else None
    found = found or _CUTE_CHIP.search(_text(op, "cc_attr"))
    return int(found[1]) if found else None


@lru_cache(maxsize=256)
def _target_of(op: Statement) -> Target | None:
    if capability := _capability(op):
        chip = f"sm_{capability}{'a' * (capability >= _FIRST_WITH_OWN_INSTRUCTIONS)}"
        return Target(chip) if chip in CHIPS else None
    if op.kind is Kind.OPAQUE and op.name != _VARIANT:
        return None
    iree = _text(op, "target" if op.name == _VARIANT else "hal.executable.target")
    found = re.search(r'#iree_gpu\.target<\s*arch = "(\w+)"(?:,\s*features = "([^"]*)")?', iree)
    return Target(found[1], ptx_among(found[2] or "")) if found and found[1] in CHIPS else None


def compiled_for(op: Operation) -> Target:
    """The target that the compiler names on this op, or on the nearest one around it."""
    named = (_target_of(outer.statement) for outer in (op, *op.ancestors()) if outer.regions)
    return next(filter(None, named), Target())


def has_forked_nvvm(op: Operation) -> bool:
    """Whether the op stands in a function of CuTe DSL, whose nvvm dialect has ops that no MLIR release has."""
    return any(_CUTE_CHIP.search(_text(outer.statement, "cc_attr")) for outer in op.ancestors())


def is_written_early(op: Statement, name: str) -> bool:
    """Whether this is an attribute of MLIR 24 that Triton writes in the syntax of the releases before it."""
    return (op.name, name) == ("nvvm.barrier", "aligned") and not op.flag(name)


def holds_device_code(op: Operation) -> bool:
    """Whether this is the part of an IREE program that is compiled for CUDA."""
    return op.name == _VARIANT and '<"cuda"' in _text(op.statement, "target")


def _variant_around(function: Operation) -> Operation | None:
    holder = function.parent.parent if function.parent else None
    return holder if holder and holder.name == _VARIANT else None


def _export_of(function: Operation) -> Operation | None:
    variant = _variant_around(function)
    export = variant.regions[-1].symbols.get(function.statement.symbol_name or "") if variant else None
    return export if export and export.name == _EXPORT else None


def is_unmarked_kernel(function: Operation) -> bool:
    """Whether this is a kernel of IREE's, which marks its kernels only once they are LLVM IR.

    A whole program exports them. A pass's dump has only the inner module, where every public function states its block.
    """
    if function.name != "llvm.func" or not _is_public_definition(function):
        return False
    if variant := _variant_around(function):
        return holds_device_code(variant) and _export_of(function) is not None
    if not _could_be_launched(function.statement) or any(outer.name == "gpu.module" for outer in function.ancestors()):
        return False
    return all(_could_be_launched(op.statement) for op in function.region.items if _is_public_definition(op))


def _is_public_definition(op: Operation) -> bool:
    is_function = op.statement.is_valid and "function" in op.statement.traits
    return (
        is_function and bool(op.regions and op.regions[0].blocks) and op.statement.case("linkage") in ("", "external")
    )


def _could_be_launched(function: Statement) -> bool:
    signature = function.find("function_type", TypeAttr)
    returns_nothing = signature and isinstance(signature.value, LlvmFunctionType) and signature.value.result == VOID
    return bool(returns_nothing) and function.has("gpu.known_block_size") and not function.has("nvvm.kernel")


def _stated(op: Operation | None, name: str) -> Stated | None:
    value = _integer(op.statement, name) if op else None
    return Stated(value, op, name) if op and value and value > 0 else None


def dynamic_shared_bytes(kernel: Operation) -> Stated | None:
    """How much dynamic shared memory the compiler's runtime gives each launch of the kernel."""
    return _stated(kernel.parent, "ttg.shared") or _stated(_export_of(kernel), "workgroup_local_memory")


def warp_count(kernel: Operation) -> Stated | None:
    """How many warps Triton launches in a block. Specialized warps count only towards the total."""
    return _stated(kernel.parent, "ttg.total-num-warps") or _stated(kernel.parent, "ttg.num-warps")
