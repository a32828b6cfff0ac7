"""What a family's lowering writes LLVM IR with. `lowering.emitter` implements the abstract part."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.attributes import SymbolRef, quoted
from nvvm_lsp.ir.llvm_text import CannotLowerError, float_text, global_name, type_text
from nvvm_lsp.ir.operations import Operation, Region, Value
from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.statements import Operand
from nvvm_lsp.ir.types import I32, VOID, ArrayType, FloatType, IntegerType, PointerType, StructType, Type, VectorType

_MATRIX_INTRINSICS = ("@llvm.nvvm.mma.", "@llvm.nvvm.wmma.")
_ASSEMBLY_MARK, _REWORDED_MARK = re.compile(r"// (begin|end) inline asm"), r"// \1 of inline asm"


class LlvmValue(NamedTuple):
    """`str` gives it as an instruction's typed operand: `i32 %x`."""

    type: Type  # one that the llvm dialect has
    text: str  # `%x`, `@global`, or a constant

    def __str__(self) -> str:
        return f"{type_text(self.type)} {self.text}"

    @property
    def is_constant(self) -> bool:
        return not self.text.startswith("%")


class LlvmBlock(Record, frozen=False):
    label: str
    arguments: list[LlvmValue]  # its phi nodes


class Parameter(NamedTuple):
    type: Type
    attributes: str = ""  # such as `noalias align 16`
    name: str = ""


class FunctionHeader(Record, frozen=False):
    name: str  # with its `@`
    result: Type
    parameters: list[Parameter]
    variadic: bool = False
    keywords: list[str] = field(default_factory=list)  # before the result type: linkage, calling convention
    attributes: list[str] = field(default_factory=list)  # after the parameters
    convergent: bool = True  # it may hold a barrier or a warp instruction; LLVM drops the mark where it sees none


def constant(value: int | float, type_: Type = I32) -> LlvmValue:
    """A number, or a vector that is filled with it."""
    if isinstance(type_, VectorType):
        return LlvmValue(type_, f"splat ({constant(value, type_.element)})")
    return LlvmValue(type_, float_text(float(value), type_) if isinstance(type_, FloatType) else str(int(value)))


def poison(type_: Type) -> LlvmValue:
    return LlvmValue(type_, "poison")


def zero(type_: Type) -> LlvmValue:
    return LlvmValue(type_, "zeroinitializer")


def convergence(callee: str) -> str:
    """The attribute that keeps LLVM from copying or moving a call to where only some of the threads get.

    `callee` is an `@name`, a pointer or inline assembly. Intrinsics have the attribute already where they need it,
    except those for matrices in LLVM 22.
    """
    is_intrinsic = callee.startswith(("@llvm.", '@"llvm.'))
    return "convergent" if not is_intrinsic or callee.startswith(_MATRIX_INTRINSICS) else ""


def assembly_text(code: str, constraints: str) -> str:
    """The two strings after `asm`. The comments that LLVM puts around inline PTX are reworded inside it."""
    return f"{quoted(_ASSEMBLY_MARK.sub(_REWORDED_MARK, code))}, {quoted(constraints)}"


def member_type(container: Type, path: Iterable[int]) -> Type:
    for position in path:
        assert isinstance(container, StructType | ArrayType)
        container = container.fields[position] if isinstance(container, StructType) else container.element
    return container


class Emitter(ABC):
    """Raise `CannotLowerError` for valid IR that has no NVPTX code. Text from the user must go through `quoted`."""

    operation: Operation  # the op that is being lowered
    chip: str
    ptx: int
    bare_pointers: bool  # whether a kernel takes a memref as one pointer, and not as a descriptor's fields

    @property
    @abstractmethod
    def spec(self) -> OpSpec:
        """The catalog's entry for the current op."""

    @abstractmethod
    def runs_in_every_thread(self) -> bool:
        """Whether it is certain that all threads of a block run the current op together, or none of them."""

    # Values

    @abstractmethod
    def convert(self, type_: Type) -> Type:
        """The llvm dialect's type for any MLIR type."""

    @abstractmethod
    def lowered(self, value: Value) -> LlvmValue: ...

    @abstractmethod
    def bind(self, value: Value, lowered: LlvmValue) -> None: ...

    @abstractmethod
    def users(self, value: Value) -> list[Operation]:
        """The ops that use the value, in the order of the text."""

    def value(self, operand: Operand) -> LlvmValue:
        found = self.operation.value(operand)
        if found is None:
            name = self.operation.names[operand.hole]
            binder = next((outer.name for outer in self.operation.ancestors() if name in outer.names), "")
            raise CannotLowerError(f"`{name}` comes from the `{binder}` around this, whose syntax nvvm-lsp cannot read")
        return self._in_space_of(self.lowered(found), operand.type)

    def operand(self, name: str) -> LlvmValue:
        return self.value(self.operation.statement.operand(name))

    def operands(self, *names: str) -> list[LlvmValue]:
        """The values of the named groups of operands, which may be absent or variadic; with no name, all."""
        op = self.operation.statement
        return [self.value(one) for one in ([o for name in names for o in op.group(name)] if names else op.operands)]

    def optional(self, name: str) -> LlvmValue | None:
        return next(iter(self.operands(name)), None)

    @property
    def result_type(self) -> Type:
        """The converted type of the op's first result; void where it has none."""
        results = self.operation.statement.results
        return self.convert(results[0].type) if results else VOID

    def define(self, *values: LlvmValue) -> None:
        """Gives the op's results their values."""
        for result in self.operation.results():
            self.bind(result, self._in_space_of(values[result.position], result.type))

    def _in_space_of(self, value: LlvmValue, type_: Type) -> LlvmValue:
        """An op from an older release may have been written with another address space than it now has."""
        both_pointers = isinstance(type_, PointerType) and isinstance(value.type, PointerType)
        return self.cast("addrspacecast", value, type_) if both_pointers else value

    # Instructions

    @abstractmethod
    def instruction(self, type_: Type, text: str) -> LlvmValue:
        """Appends one instruction, whose result has this type."""

    def effect(self, text: str) -> None:
        self.instruction(VOID, text)

    @abstractmethod
    def stack_slot(self, type_: Type, alignment: int = 0) -> LlvmValue:
        """An `alloca` in the function's entry block."""

    def intrinsic(self, name: str, arguments: Iterable[LlvmValue] = (), result: Type = VOID) -> LlvmValue:
        """LLVM declares it itself, and adds the suffixes of an overloaded one."""
        callee = global_name(name)
        return self._call(result, callee, arguments, convergence(callee))

    def _call(self, result: Type, callee: str, arguments: Iterable[LlvmValue], attribute: str = "") -> LlvmValue:
        return self.instruction(result, f"call {type_text(result)} {callee}({_listed(arguments)}) {attribute}".rstrip())

    def call_external(self, name: str, arguments: Sequence[LlvmValue], result: Type = VOID) -> LlvmValue:
        """A function of libdevice or of the driver. None of those waits for another thread."""
        parameters = [Parameter(argument.type) for argument in arguments]
        self.declare(FunctionHeader(global_name(name), result, parameters, convergent=False))
        return self._call(result, global_name(name), arguments)

    def inline_ptx(
        self,
        code: str,
        constraints: str,
        arguments: Iterable[LlvmValue] = (),
        result: Type = VOID,
        *,
        pure: bool = False,
    ) -> LlvmValue:
        """`code` names its operands `$0`, `$1`, ..., results first. Several results come as a struct."""
        assembly = f"asm {'' if pure else 'sideeffect '}{assembly_text(code, constraints)}"
        return self._call(result, assembly, arguments, convergence(assembly))

    def binary(self, opcode: str, left: LlvmValue, right: LlvmValue | int) -> LlvmValue:
        """`opcode` may carry flags: "add nsw"."""
        right = constant(right, left.type) if isinstance(right, int) else right
        return self.instruction(left.type, f"{opcode} {left}, {right.text}")

    def compare(self, opcode: str, left: LlvmValue, right: LlvmValue | int) -> LlvmValue:
        """`opcode` is such as "icmp slt"."""
        right = constant(right, left.type) if isinstance(right, int) else right
        flag = IntegerType(1)
        result = VectorType(left.type.shape, flag) if isinstance(left.type, VectorType) else flag
        return self.instruction(result, f"{opcode} {left}, {right.text}")

    def select(self, condition: LlvmValue, chosen: LlvmValue, other: LlvmValue) -> LlvmValue:
        return self.instruction(chosen.type, f"select {condition}, {chosen}, {other}")

    def cast(self, opcode: str, value: LlvmValue, to: Type) -> LlvmValue:
        """Nothing where the value has that type already."""
        return value if value.type == to else self.instruction(to, f"{opcode} {value} to {type_text(to)}")

    def resize(self, value: LlvmValue, to: Type, *, signed: bool = False) -> LlvmValue:
        """Truncates or extends an integer, or a vector of them."""
        have, want = (t.element if isinstance(t, VectorType) else t for t in (value.type, to))
        assert isinstance(have, IntegerType) and isinstance(want, IntegerType)
        opcode = "trunc" if want.width < have.width else "sext" if signed else "zext"
        if value.is_constant and value.type != to:  # an intrinsic's immediate argument must stay a constant
            if opcode == "trunc":
                return LlvmValue(to, f"trunc ({value} to {type_text(to)})")
            if value.text.isdigit() and have.width > 1:
                return LlvmValue(to, value.text)
        return self.cast(opcode, value, to)

    def extract(self, aggregate: LlvmValue, *path: int) -> LlvmValue:
        return self.instruction(member_type(aggregate.type, path), f"extractvalue {aggregate}, {_listed(path)}")

    def insert(self, aggregate: LlvmValue, member: LlvmValue, *path: int) -> LlvmValue:
        return self.instruction(aggregate.type, f"insertvalue {aggregate}, {member}, {_listed(path)}")

    def unpack(self, value: LlvmValue) -> list[LlvmValue]:
        """The members of a struct, an array or a vector."""
        match value.type:
            case StructType(fields):
                return [self.extract(value, position) for position in range(len(fields))]
            case ArrayType(count):
                return [self.extract(value, position) for position in range(count)]
            case VectorType((count,), element):
                return [self.instruction(element, f"extractelement {value}, i64 {lane}") for lane in range(count)]
        return [value]

    def pack(self, type_: Type, members: Iterable[LlvmValue]) -> LlvmValue:
        """The struct, array or vector with these members."""
        packed = poison(type_)
        for position, member in enumerate(members):
            if isinstance(type_, VectorType):
                packed = self.instruction(type_, f"insertelement {packed}, {member}, i64 {position}")
            else:
                packed = self.insert(packed, member, position)
        return packed

    def element_address(self, base: LlvmValue, element: Type, *indices: LlvmValue, flags: str = "") -> LlvmValue:
        return self.instruction(base.type, f"getelementptr {flags} {type_text(element)}, {_listed([base, *indices])}")

    def load(self, type_: Type, address: LlvmValue, alignment: int = 0) -> LlvmValue:
        return self.instruction(type_, f"load {type_text(type_)}, {address}{f', align {alignment}' * bool(alignment)}")

    def store(self, value: LlvmValue, address: LlvmValue, alignment: int = 0) -> None:
        self.effect(f"store {value}, {address}{f', align {alignment}' * bool(alignment)}")

    # Control flow

    @abstractmethod
    def new_block(self, name: str, argument_types: Iterable[Type] = ()) -> LlvmBlock: ...

    @abstractmethod
    def enter(self, block: LlvmBlock) -> None:
        """Instructions go to this block from now on."""

    @abstractmethod
    def edge(self, block: LlvmBlock, arguments: Sequence[LlvmValue] = ()) -> str:
        """Records a branch from the current block, and returns the `label %x` for its terminator."""

    @abstractmethod
    def successor(self, position: int) -> LlvmBlock:
        """The block for one of the current op's successors."""

    def branch(self, block: LlvmBlock, arguments: Sequence[LlvmValue] = ()) -> None:
        self.effect(f"br {self.edge(block, arguments)}")

    @abstractmethod
    def inline(self, region: Region, arguments: Sequence[LlvmValue] = ()) -> list[LlvmValue]:
        """Lowers a region of one block in place, but for its terminator, whose operands it returns."""

    @abstractmethod
    def body(self, region: Region, arguments: Sequence[LlvmValue] = (), leave: LlvmBlock | None = None) -> None:
        """Lowers all of a region's blocks, starting in the current one.

        With `leave`, a terminator without successors branches there with its operands.
        """

    # The module

    @abstractmethod
    def function(self, header: FunctionHeader) -> AbstractContextManager[list[LlvmValue]]:
        """Defines a function. Inside, instructions go to its entry block; the value is its parameters."""

    @abstractmethod
    def declare(self, header: FunctionHeader) -> None:
        """Declares a function, unless the module has one of that name."""

    @abstractmethod
    def top_level(self, line: str) -> None:
        """Such as a global variable."""

    @abstractmethod
    def metadata(self, node: str) -> str:
        """Numbers a node such as `!{i32 1}`, and returns its `!N`. A loop's starts with `distinct !{!self,`."""

    @abstractmethod
    def name_of(self, symbol: Operation) -> str:
        """The `@name` of a function or global. It differs from the source's only where two modules share one."""

    @abstractmethod
    def fresh_name(self, stem: str) -> str:
        """An `@name` that nothing else has."""

    def referenced(self, reference: SymbolRef) -> Operation:
        symbol = self.operation.resolve(reference)
        if symbol is None or not symbol.statement.is_valid:
            raise CannotLowerError(f"`{reference}` is not a symbol that can be lowered")
        return symbol


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))
