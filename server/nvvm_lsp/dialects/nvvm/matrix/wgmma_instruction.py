"""One `wgmma.mma_async`, and the three instructions around it. LLVM has no intrinsic for the product itself."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import Requirement, no_chip
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.nvvm.matrix.fragments import INT8, Fragment, Shape, as_registers, fragment
from nvvm_lsp.dialects.nvvm.matrix.wgmma_tables import FORMS, MIXED_SIGNS, ROWS, WARPGROUP_SIZE, WGMMA
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.types import F32, I32, I64
from nvvm_lsp.ir.wording import one_of


class Wgmma(Record):
    """D = A * B + D. Types go by their PTX names, such as "tf32" and "s8"."""

    shape: Shape
    a: str
    b: str
    d: str
    layouts: tuple[str, str] = ("row", "col")  # any other transposes that matrix
    accumulate: bool = True  # False: D = A * B
    negate_a: bool = False
    negate_b: bool = False
    satfinite: bool = False

    @property
    def requirement(self) -> Requirement:
        """No chip, with the reason, where PTX has no such instruction."""
        if reason := self._why_missing():
            return no_chip(reason)
        return MIXED_SIGNS if self.a in INT8 and self.a != self.b else WGMMA

    @property
    def accumulator(self) -> Fragment:
        """The accumulator's type as inline PTX takes it: a pair of f16 is an i32."""
        size = fragment(self.d, ROWS * self.shape.n // WARPGROUP_SIZE).size
        return Fragment(size, F32 if self.d == "f32" else I32)

    @property
    def code(self) -> str:
        """The PTX text. Its operands are D's registers as results, the same as inputs, and the two descriptors."""
        size = self.accumulator.size
        opcode = f"wgmma.mma_async.sync.aligned.{self.shape}.{self.d}.{self.a}.{self.b}"
        opcode += ".satfinite" * self.satfinite + ".and.popc" * (self.a == "b1")
        immediates = [int(self.accumulate)]
        if self.d != "s32":
            immediates += [-1 if self.negate_a else 1, -1 if self.negate_b else 1]
        if FORMS[self.a].transposes:
            immediates += [int(self.layouts[0] == "col"), int(self.layouts[1] == "row")]
        registers = ", ".join(f"${number}" for number in range(size))
        return f"{opcode} {{{registers}}}, ${2 * size}, ${2 * size + 1}, {', '.join(map(str, immediates))};"

    def _why_missing(self) -> str:
        form = FORMS.get(self.a)
        if form is None:
            return f"wgmma multiplies {one_of(FORMS)}, not {self.a}"
        if self.b not in form.multiplicands:
            return f"wgmma multiplies {self.a} by {one_of(form.multiplicands)}, not by {self.b}"
        if self.d not in form.accumulators:
            return f"wgmma adds up products of {self.a} in {one_of(form.accumulators)}, not in {self.d}"
        if (self.shape.m, self.shape.k) != (ROWS, form.k) or self.shape.n not in form.widths:
            return f"wgmma on {self.a} has no shape {self.shape}"
        if self.layouts != ("row", "col") and not form.transposes:
            return f"wgmma can transpose f16 and bf16, not {self.a}"
        if self.satfinite and self.a not in INT8:
            return f"`satfinite` is for 8-bit integers, not {self.a}"
        return ""


def emit_wgmma(
    emit: Emitter, wgmma: Wgmma, descriptor_a: LlvmValue, descriptor_b: LlvmValue, accumulator: LlvmValue
) -> LlvmValue:
    """`accumulator` is a struct of 32-bit values of any type, and the result has the same type."""
    if reason := wgmma.requirement.reason:
        raise CannotLowerError(reason)
    wanted, members = wgmma.accumulator, emit.unpack(accumulator)
    registers = as_registers(emit, members, wanted, "the accumulator")
    outputs = ["=f" if wanted.register == F32 else "=r"] * wanted.size
    constraints = ",".join([*outputs, *map(str, range(wanted.size)), "l", "l", "~{memory}"])
    result = emit.inline_ptx(wgmma.code, constraints, [*registers, descriptor_a, descriptor_b], wanted.struct)
    if result.type == accumulator.type:
        return result
    pairs = zip(emit.unpack(result), members, strict=True)
    return emit.pack(accumulator.type, [emit.cast("bitcast", new, old.type) for new, old in pairs])


def emit_wgmma_fence(emit: Emitter) -> None:
    emit.intrinsic("llvm.nvvm.wgmma.fence.sync.aligned")


def emit_wgmma_commit(emit: Emitter) -> None:
    emit.intrinsic("llvm.nvvm.wgmma.commit_group.sync.aligned")


def emit_wgmma_wait(emit: Emitter, pending_groups: int) -> None:
    if pending_groups < 0:
        raise CannotLowerError(f"the number of groups that may stay pending cannot be {pending_groups}")
    emit.intrinsic("llvm.nvvm.wgmma.wait_group.sync.aligned", [constant(pending_groups, I64)])
