"""PTX text as an op, with register constraints that follow from the operands' types."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.ptx_requirements import requirement_of_text
from nvvm_lsp.dialects.nvvm.ptx_text import syntax_slip
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, TENSOR_MEMORY, bit_width, element_of
from nvvm_lsp.ir.types import (
    F32,
    F64,
    I1,
    I16,
    I32,
    I64,
    I128,
    VOID,
    IntegerType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from nvvm_lsp.ir.wording import counted

family = Family(isa="instruction-set")

INLINE_PTX = Rule(
    "ptx/inline-ptx",
    "The text of `nvvm.inline_ptx` names an operand that the op does not have, lacks a `;`, or leaves a bracket open. "
    "The types and modifiers of its instructions are not checked; `lower --emit cubin` has `ptxas` do that.",
    given="%x: f32",
    wrong='%y = nvvm.inline_ptx "ex2.approx.f32 $1, $2;" ro(%x : f32) -> f32',
    right='%y = nvvm.inline_ptx "ex2.approx.f32 $0, $1;" ro(%x : f32) -> f32',
)

_CONSTRAINTS: dict[Type, str] = {I1: "b", I16: "h", I32: "r", I64: "l", I128: "q", F32: "f", F64: "d"}
_ROLES = {"rw": "read-write register", "w": "result register", "r": "read-only register"}
_REFERENCE = re.compile(
    r"\{\$(?P<role>rw|w|r)(?P<nth>\d{1,9})\}|(?:[$%]|\$\{(?=\d+[:}]))(?P<number>\d{1,9})|%%|\$\$|\$\{:|\$"
)

inline = family.op(
    "nvvm.inline_ptx",
    "Puts PTX into the output as it is written; only `ptxas` checks its operands.\n\n"
    "`{$r0}`, `{$w0}` and `{$rw0}` name the first `ro` operand, result and `rw` operand. `$0`, `$1`, ... count "
    "through the `rw` operands, the results, then the `ro` operands. A struct stands for its members, a short vector "
    "for one packed register, and a shared pointer for 32 bits.\n\n"
    "An `rw` operand is changed in place: its later uses see the new value. The `predicate` guards only the first "
    "instruction, unless the text is one `{ ... }` block. LLVM assumes that the text leaves memory alone, unless "
    "MLIR 24's `memory_clobber = true` says otherwise. The chip and the PTX version follow from its instructions.",
    requires=ANY_CHIP,
)

inline.effects(effects.Unknown(), effects.Overwrites("readWriteArgs"))
inline.requirement(lambda op: requirement_of_text(op.string("ptxCode")))


def _register_type(type_: Type) -> Type:
    """What a value that is no struct travels as."""
    if isinstance(type_, PointerType):
        return I32 if type_.space in (SHARED, TENSOR_MEMORY) else I64
    if isinstance(type_, VectorType) and type_.shape == (1,) and type_.element in _CONSTRAINTS:
        return type_.element
    bits = (bit_width(element_of(type_)) or 0) * (type_.count if isinstance(type_, VectorType) else 1)
    for candidate in (type_, IntegerType(bits)):
        if candidate in _CONSTRAINTS:
            return candidate
    raise CannotLowerError(f"no PTX register holds {type_}; cast it to a type of 1, 16, 32, 64 or 128 bits")


def _register_types(types: Iterable[Type]) -> Iterator[Type]:
    for type_ in types:
        yield from _register_types(type_.fields) if isinstance(type_, StructType) else [_register_type(type_)]


def _to_registers(emit: Emitter, values: Iterable[LlvmValue]) -> Iterator[LlvmValue]:
    for value in values:
        if isinstance(value.type, StructType):
            yield from _to_registers(emit, emit.unpack(value))
        else:
            opcode = "ptrtoint" if isinstance(value.type, PointerType) else "bitcast"
            yield emit.cast(opcode, value, _register_type(value.type))


def _from_registers(emit: Emitter, type_: Type, registers: Iterator[LlvmValue]) -> LlvmValue:
    if isinstance(type_, StructType):
        return emit.pack(type_, [_from_registers(emit, field, registers) for field in type_.fields])
    return emit.cast("inttoptr" if isinstance(type_, PointerType) else "bitcast", next(registers), type_)


def _input_constraint(value: LlvmValue) -> str:
    """A constant goes in as a literal, since some instructions take nothing else."""
    is_literal = isinstance(value.type, IntegerType) and 1 < value.type.width <= 64 and value.text.lstrip("-").isdigit()
    return "n" if is_literal else _CONSTRAINTS[value.type]


def _operand_numbers(code: str, counts: dict[str, int]) -> dict[tuple[str, int], int]:
    """LLVM's number for each `{$r0}` and the like. `counts` has the registers of each role, in LLVM's order."""
    numbers: dict[tuple[str, int], int] = {}
    first = 0
    for role, count in counts.items():
        named = sorted({int(found["nth"]) for found in _REFERENCE.finditer(code) if found["role"] == role})
        if len(named) == count:  # MLIR goes by their order alone, so a text may count from 1
            numbers |= {(role, nth): first + rank for rank, nth in enumerate(named)}
        elif named and named[-1] >= count:
            raise CannotLowerError(
                f"the text names `{{${role}{named[-1]}}}`, but the op has {counted(count, _ROLES[role])}"
            )
        else:
            numbers |= {(role, nth): first + nth for nth in named}
        first += count
    return numbers


def _template(code: str, counts: dict[str, int], *, predicated: bool) -> str:
    """The text in LLVM's notation, where `$` is special and `%` is not. The predicate is the last operand."""
    numbers, total = _operand_numbers(code, counts), sum(counts.values())

    def rewrite(found: re.Match[str]) -> str:
        if found["role"]:
            return f"${{{numbers[found['role'], int(found['nth'])]}}}"
        if found["number"] and int(found["number"]) >= total + predicated:
            message = f"the text names operand {found['number']}, but the op has {counted(total, 'register')}, from 0"
            raise CannotLowerError(message)
        return "$" + found[0][1:] if found["number"] else {"%%": "%", "$": "$$"}.get(found[0], found[0])

    text = _REFERENCE.sub(rewrite, code)
    if predicated and text.lstrip().startswith("{"):  # PTX has no guard for a block
        return f"{{\n\t@!${total} bra PREDICATE_OFF;\n\t{text}\n\tPREDICATE_OFF:\n\t}}"
    return f"@${total} {text}" if predicated else text


def _register_count(types: Iterable[Type]) -> int:
    return sum(_register_count(type_.fields) if isinstance(type_, StructType) else 1 for type_ in types)


@inline.rule
def _check_inline(op: Statement) -> Findings:
    code, span = op.string("ptxCode"), op.span_of("ptxCode")
    roles = {"rw": op.types_of("readWriteArgs"), "w": op.result_types, "r": op.types_of("readOnlyArgs")}
    try:
        _template(code, {role: _register_count(types) for role, types in roles.items()}, predicated=op.has("predicate"))
    except CannotLowerError as error:
        yield INLINE_PTX.at(span, str(error))
    else:
        if slip := syntax_slip(code):
            yield INLINE_PTX.at(span, f"in this PTX, {slip}")


def _runs_before(first: Operation, then: Operation) -> bool:
    """Whether every path to `then` has passed `first`."""
    beside = next((op for op in (then, *then.ancestors()) if op.region is first.region), None)
    if beside is None or beside is first:
        return False
    if beside.block is first.block:
        return first.offset < beside.offset
    return first.region.dominators.dominates(first.block, beside.block)


def _require_clear_order(op: Operation, changed: Value, users: list[Operation]) -> None:
    """Each other use must get either the old value or the new one: there is no phi that could choose."""
    around = (op, *op.ancestors())
    for user in users:
        is_earlier = any(_runs_before(outer, op) for outer in (user, *user.ancestors()))
        if user not in around and not is_earlier and not _runs_before(op, user):
            raise CannotLowerError(
                f"`{changed.name}` is changed in place here, but is also used by a `{user.name}` that may run with or "
                "without that change; return the new value as a result instead"
            )


@inline.lowering
def _lower_inline(op: Statement, emit: Emitter) -> None:
    changed = emit.operands("readWriteArgs")
    result_types = [emit.convert(type_) for type_ in op.result_types]
    tied = list(_to_registers(emit, changed))
    written = list(_register_types(result_types))
    read = list(_to_registers(emit, emit.operands("readOnlyArgs")))
    guard = emit.operands("predicate")
    code = _template(op.string("ptxCode"), {"rw": len(tied), "w": len(written), "r": len(read)}, predicated=bool(guard))

    outputs = [*(register.type for register in tied), *written]
    constraints = [f"={_CONSTRAINTS[type_]}" for type_ in outputs]
    constraints += [*map(_input_constraint, read + guard), *map(str, range(len(tied)))]
    constraints += ["~{memory}"] * op.flag("memoryClobber")
    returned = StructType(tuple(outputs)) if len(outputs) > 1 else outputs[0] if outputs else VOID
    registers = iter(emit.unpack(emit.inline_ptx(code, ",".join(constraints), [*read, *guard, *tied], returned)))

    for operand, old in zip(op.group("readWriteArgs"), changed, strict=True):
        value = emit.operation.value(operand)
        assert value is not None
        _require_clear_order(emit.operation, value, emit.users(value))
        emit.bind(value, _from_registers(emit, old.type, registers))
    emit.define(*[_from_registers(emit, type_, registers) for type_ in result_types])
