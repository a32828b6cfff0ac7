"""One `mma` instruction, dense, sparse or block-scaled: whether PTX has it, what it needs, and the call."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, islice

from nvvm_lsp.catalog.chips import Requirement, chip_number, no_chip, since
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.nvvm.matrix import mma_tables as tables
from nvvm_lsp.dialects.nvvm.matrix.fragments import FLOAT8, INT4, INT8, NARROW_FLOATS, Shape, as_registers
from nvvm_lsp.dialects.nvvm.matrix.mma_tables import Form, Fragments, Scaling
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.wording import one_of

# sm_75 has this one product of bits, but LLVM selects its intrinsic only from sm_80 on.
_BITS_ON_TURING = "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {$0, $1}, {$2}, {$3}, {$4, $5};"


class Mma(Record):
    """D = A * B + C. Types go by their PTX names, such as "tf32" and "s8"."""

    shape: Shape
    a: str
    b: str
    c: str
    d: str
    layouts: tuple[str, str] = ("row", "col")
    satfinite: bool = False
    b1_op: str = ""  # "xor_popc" or "and_popc"
    sparse: bool = False
    ordered_metadata: bool = False
    is_mixed: bool = False  # of the kind f8f6f4
    scaling: Scaling | None = None

    @property
    def requirement(self) -> Requirement:
        """No chip, with the reason, where PTX has no such instruction."""
        try:
            needs = self._checked_form().requires
        except CannotLowerError as error:
            return no_chip(str(error))
        if self.a in FLOAT8 and not (self.sparse or self.scaling) and (self.shape.k == 16 or self.d == "f16"):
            needs &= tables.FLOAT8_SHALLOW_OR_HALF
        if self.scaling == tables.LATER_SCALING:
            needs &= since(0, ptx=91)
        if self.ordered_metadata:
            needs &= tables.ORDERED_METADATA
        return needs & tables.AND_POPC if (self.a, self.b1_op) == ("b1", "and_popc") else needs

    @property
    def fragments(self) -> Fragments:
        """Raises `CannotLowerError` where PTX has no such instruction."""
        return tables.fragments_of(self._checked_form(), sparse=self.sparse)

    @property
    def selectors(self) -> range:
        """A sparse A's metadata comes from one, two or all four threads of each four; the selector says which."""
        if self.scaling:
            return range(1)
        groups_in_a_row = self.shape.k // {"tf32": 2, "s4": 8, "u4": 8}.get(self.a, 4)
        return range(16 // groups_in_a_row)

    @property
    def intrinsic(self) -> str:
        parts = ["llvm.nvvm.mma", "sp" * self.sparse, "ordered.metadata" * self.ordered_metadata]
        parts += ["block.scale" * bool(self.scaling), self.b1_op.replace("_", ".") * (self.a == "b1")]
        parts += [str(self.shape), *self.layouts, "satfinite" * self.satfinite]
        if self.scaling:
            kind, vector_size, scale_format = self.scaling
            parts += [kind, f"scale.{vector_size[1:]}x", self.d, self.a, self.b, self.c, scale_format]
        elif self.a in NARROW_FLOATS:
            parts += ["kind.f8f6f4" * self.is_mixed, self.d, self.a, self.b, self.c]
        else:
            parts += [self.d, self.c] if self.a == "f16" else dict.fromkeys((self.a, self.b))
        return ".".join(filter(None, parts))

    def _form(self) -> Form:
        forms: Sequence[Form] = tables.SPARSE_FORMS if self.sparse else tables.DENSE_FORMS
        name = "a sparse mma" if self.sparse else "an mma"
        if self.scaling:
            by_kind = tables.SPARSE_BLOCK_SCALED_FORMS if self.sparse else tables.BLOCK_SCALED_FORMS
            forms, name = [by_kind[self.scaling.kind]], f"{name} of kind {self.scaling.kind}"
        elif self.is_mixed and not self.ordered_metadata:
            raise CannotLowerError(f"{name} of kind f8f6f4 needs ordered metadata")
        elif self.sparse and self.a in NARROW_FLOATS:
            if not (self.is_mixed or self.a in FLOAT8):
                raise CannotLowerError(f"{name} on {self.a} needs the kind f8f6f4")
            forms = [tables.SPARSE_MIXED_FORM if self.is_mixed else tables.SPARSE_FLOAT8_FORM]
        elif self.a in FLOAT8:
            forms = tables.FLOAT8_FORMS
        fitting = {form.shape: form for form in forms if self.a in form.multiplicands}
        if not fitting:
            elements = dict.fromkeys(element for form in forms for element in form.multiplicands)
            raise CannotLowerError(f"{name} multiplies {one_of(elements)}, not {self.a or 'an unstated type'}")
        if self.shape not in fitting:
            raise CannotLowerError(f"{name} on {self.a} has the shape {one_of(fitting)}, not {self.shape}")
        return fitting[self.shape]

    def _checked_form(self) -> Form:
        form = self._form()
        if self.b not in form.multiplicands:
            wanted, found = one_of(form.multiplicands), self.b or "an unstated type"
            raise CannotLowerError(f"with {self.a} in A, `multiplicandBPtxType` must be {wanted}, not {found}")
        for accumulator in (self.c, self.d):
            if accumulator not in form.accumulators:
                wanted, found = one_of(form.accumulators), accumulator or "this type"
                raise CannotLowerError(f"products of {self.a} add up in {wanted}, not in {found}")
        # Only m8n8k4 can change the accumulator's type, and only to widen it.
        if self.c != self.d and (self.shape, self.d) != (tables.M8N8K4, "f32"):
            raise CannotLowerError(f"{self.shape} cannot give an {self.d} result from an {self.c} accumulator")
        if self.satfinite and self.a not in INT8 + INT4:
            raise CannotLowerError(f"`satfinite` is for 8-bit and 4-bit integers, not {self.a}")
        if self.a == "b1" and self.b1_op not in ("xor_popc", "and_popc"):
            raise CannotLowerError("an mma on b1 needs the `b1Op` xor_popc or and_popc")
        return form


def emit_mma(
    emit: Emitter,
    mma: Mma,
    a: Sequence[LlvmValue],
    b: Sequence[LlvmValue],
    c: Sequence[LlvmValue],
    sparsity: Sequence[LlvmValue] = (),
    scales: Sequence[LlvmValue] = (),
) -> LlvmValue:
    """The struct of D's registers. The registers of A, B and C may have any type of the right size.

    `sparsity` is the i32 metadata and the constant i32 selector; `scales` is data, byte and thread for A, then for B.
    """
    fragments = mma.fragments
    if mma.sparse:
        _check_selector(mma, sparsity[1])
    registers = as_registers(emit, a, fragments.a, "A") + as_registers(emit, b, fragments.b, "B")
    registers += as_registers(emit, c, fragments.accumulators[mma.c], "C")
    result = fragments.accumulators[mma.d].struct
    if mma.a == "b1" and chip_number(emit.chip) < 80:
        return emit.inline_ptx(_BITS_ON_TURING, "=r,=r,r,r,r,r", registers, result)
    if mma.scaling == tables.LATER_SCALING:
        return _emit_later_scaling(emit, mma, registers, sparsity, scales)
    return emit.intrinsic(mma.intrinsic, [*registers, *sparsity, *scales], result)


def _emit_later_scaling(
    emit: Emitter, mma: Mma, registers: list[LlvmValue], sparsity: Sequence[LlvmValue], scales: Sequence[LlvmValue]
) -> LlvmValue:
    a, b, sums = (len(fragment.types) for fragment in (*mma.fragments[:2], mma.fragments.accumulators["f32"]))
    # Each operand of the instruction, as the constraints of its registers.
    groups = [["=f"] * sums, ["r"] * a, ["r"] * b, ["f"] * sums, *[["r"], ["n"]] * mma.sparse, *[["r"], ["h", "h"]] * 2]
    numbers = (f"${number}" for number in count())
    operands = [f"{{{', '.join(islice(numbers, len(group)))}}}" if group[1:] else next(numbers) for group in groups]
    name = f"mma{'.sp::ordered_metadata' * mma.sparse}.sync.aligned.{mma.shape}.row.col"
    text = f"{name}.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue8m0 {', '.join(operands)};"
    constraints = ",".join(constraint for group in groups for constraint in group)
    return emit.inline_ptx(
        text, constraints, [*registers, *sparsity, *scales], mma.fragments.accumulators["f32"].struct
    )


def _check_selector(mma: Mma, selector: LlvmValue) -> None:
    allowed = f"the selector of a sparse {mma.shape} on {mma.a} must be the constant {one_of(mma.selectors)}"
    if not selector.is_constant:
        raise CannotLowerError(f"{allowed}, not a run-time value")
    if selector.text.lstrip("-").isdigit() and int(selector.text) not in mma.selectors:
        raise CannotLowerError(f"{allowed}, not {selector.text}")
