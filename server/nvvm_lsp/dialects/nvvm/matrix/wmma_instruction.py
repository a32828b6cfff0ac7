"""One `wmma` load, store or product: what it needs, and the call."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.catalog.chips import Requirement, no_chip
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.nvvm.matrix.fragments import Fragment, Shape, as_registers
from nvvm_lsp.dialects.nvvm.matrix.wmma_tables import MATRICES, PRODUCTS, wmma_fragment
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.type_facts import GENERIC, GLOBAL, SHARED, address_space
from nvvm_lsp.ir.wording import one_of

ADDRESS_SPACES = (GENERIC, GLOBAL, SHARED)


class WmmaMatrix(Record):
    """One matrix of a product, as it is loaded or stored."""

    shape: Shape  # of the whole product
    matrix: str  # "a", "b", or "c" for the accumulator
    element: str  # its PTX name, such as "tf32" or "s32"
    layout: str = "row"

    @property
    def requirement(self) -> Requirement:
        """No chip, with the reason, where PTX has no such instruction."""
        by_element, name = MATRICES[self.matrix], f"wmma's matrix {self.matrix.upper()}"
        if self.element not in by_element:
            return no_chip(f"{name} holds {one_of(by_element)}, not {self.element}")
        shapes = by_element[self.element]
        if self.shape not in shapes:
            return no_chip(f"with {self.element} in {name}, the shape is {one_of(shapes)}, not {self.shape}")
        return shapes[self.shape]

    @property
    def fragment(self) -> Fragment:
        return wmma_fragment(self.shape, self.matrix, self.element)


class WmmaProduct(Record):
    shape: Shape
    multiplicand: str
    accumulator: str
    layouts: tuple[str, str] = ("row", "row")

    @property
    def matrices(self) -> tuple[WmmaMatrix, WmmaMatrix, WmmaMatrix]:
        return (
            WmmaMatrix(self.shape, "a", self.multiplicand, self.layouts[0]),
            WmmaMatrix(self.shape, "b", self.multiplicand, self.layouts[1]),
            WmmaMatrix(self.shape, "c", self.accumulator),
        )

    @property
    def requirement(self) -> Requirement:
        """No chip, with the reason, where PTX has no such instruction."""
        if needs := PRODUCTS.get((self.shape, self.multiplicand, self.accumulator)):
            return needs
        if (for_a := self.matrices[0].requirement).reason:
            return for_a
        sums = dict.fromkeys(accumulator for _, element, accumulator in PRODUCTS if element == self.multiplicand)
        return no_chip(f"wmma adds up products of {self.multiplicand} in {one_of(sums)}, not in {self.accumulator}")


def emit_wmma_load(emit: Emitter, matrix: WmmaMatrix, address: LlvmValue, stride: LlvmValue) -> LlvmValue:
    """Returns a value of the type `matrix.fragment.result`. `stride` is an i32, in elements."""
    name = _transfer(matrix, f"load.{matrix.matrix}", address)
    return emit.intrinsic(name, [address, stride], matrix.fragment.result)


def emit_wmma_store(
    emit: Emitter, matrix: WmmaMatrix, address: LlvmValue, registers: Sequence[LlvmValue], stride: LlvmValue
) -> None:
    """`matrix` is an accumulator."""
    name = _transfer(matrix, "store.d", address)
    emit.intrinsic(name, [address, *as_registers(emit, registers, matrix.fragment, "the matrix"), stride])


def emit_wmma_mma(
    emit: Emitter, product: WmmaProduct, a: Sequence[LlvmValue], b: Sequence[LlvmValue], c: Sequence[LlvmValue]
) -> LlvmValue:
    """The struct of the result's registers."""
    if reason := product.requirement.reason:
        raise CannotLowerError(reason)
    registers = [
        register
        for values, matrix in zip((a, b, c), product.matrices, strict=True)
        for register in as_registers(emit, values, matrix.fragment, matrix.matrix.upper())
    ]
    types = [product.accumulator] * 2 if product.multiplicand == "f16" else [product.multiplicand]
    name = ".".join([f"llvm.nvvm.wmma.{product.shape}.mma", *product.layouts, *types])
    return emit.intrinsic(name, registers, product.matrices[2].fragment.struct)


def _transfer(matrix: WmmaMatrix, action: str, address: LlvmValue) -> str:
    if reason := matrix.requirement.reason:
        raise CannotLowerError(reason)
    if (space := address_space(address.type)) not in ADDRESS_SPACES:
        raise CannotLowerError(f"wmma reaches generic, global and shared memory, not address space {space}")
    return f"llvm.nvvm.wmma.{matrix.shape}.{action}.{matrix.layout}.stride.{matrix.element}"
