"""Checks an operation's value names: each is defined once, before its uses, with the type that they expect."""

from __future__ import annotations

from nvvm_lsp.ir.findings import Finding, Related, Rule
from nvvm_lsp.ir.operations import Definition, Operation, Region
from nvvm_lsp.ir.statements import Binding, Kind, Operand
from nvvm_lsp.ir.type_facts import same_type
from nvvm_lsp.ir.wording import counted

UNDEFINED_VALUE = Rule(
    "mlir/undefined-value",
    "No value of this name is in scope. A value is visible in its own region and those inside it, but not inside a "
    "function or module that is nested there.",
    given="%mask: i32",
    wrong="nvvm.bar.warp.sync %lanes : i32",
    right="nvvm.bar.warp.sync %mask : i32",
)
REDEFINED_VALUE = Rule(
    "mlir/redefined-value",
    "A name is defined once in its scope; an inner region cannot hide a name that is defined above it.",
    given="",
    wrong="%id = nvvm.read.ptx.sreg.tid.x : i32\n%id = nvvm.read.ptx.sreg.tid.y : i32",
    right="%x = nvvm.read.ptx.sreg.tid.x : i32\n%y = nvvm.read.ptx.sreg.tid.y : i32",
)
VALUE_TYPE = Rule(
    "mlir/value-type",
    "An op uses a value as another type than the value has. MLIR never converts a value by itself.",
    given="%a: i32, %wide: i64",
    wrong="%sum = llvm.add %a, %wide : i32",
    right="%b = llvm.trunc %wide : i64 to i32\n%sum = llvm.add %a, %b : i32",
)
DOMINANCE = Rule(
    "mlir/dominance",
    "A value must be computed on every path to each of its uses. Where paths meet, pass it as a block argument.",
    given="",
    wrong="%next = llvm.add %id, %id : i32\n%id = nvvm.read.ptx.sreg.tid.x : i32",
    right="%id = nvvm.read.ptx.sreg.tid.x : i32\n%next = llvm.add %id, %id : i32",
)


def check_values(op: Operation, found: list[Finding]) -> None:
    """Runs for every op of a file, so the common case takes no call."""
    statement, names, block = op.statement, op.names, op.block
    region = block.region
    definitions = region.definitions
    wrong_uses: dict[str, Finding] | None = None  # by message, since a name that is used twice is one mistake
    for operand in statement.operands:
        name = names[operand.hole]
        definition = definitions.get(name) or region.lookup(name)
        if definition is not None:
            owner, binding, argument_of = definition
            home = argument_of or owner.block
            if home is block:
                in_order = argument_of is not None or owner.offset < op.offset
            else:
                in_order = home.region is region and region.dominators.dominates(home, block)
            if in_order and not operand.number and binding.types[0] is operand.type:
                continue
        if finding := check_use(op, operand, definition):
            wrong_uses = wrong_uses or {}
            if wrong_uses.setdefault(finding.message, finding) is finding:
                found.append(finding)
    holder = region.owner
    outer = None if holder is None or "isolated" in holder.statement.traits else holder.block.region
    for binding in statement.bindings:
        first = definitions[name := names[binding.hole]]
        if first[1] is not binding or first[0] is not op or (outer and outer.lookup(name)):
            _check_definition(op, binding, region, found)
    for inner in op.regions:
        for binding in inner.arguments:
            _check_definition(op, binding, inner, found)


def _defined_here(definition: Definition, message: str) -> list[Related]:
    return [Related(definition[0], definition[1].span, message)]


def check_use(op: Operation, operand: Operand, definition: Definition | None) -> Finding | None:
    name = op.names[operand.hole]
    if definition is None:
        if any(outer.statement.kind is Kind.OPAQUE and name in outer.names for outer in op.ancestors()):
            return None
        return UNDEFINED_VALUE.at(operand.span, f"`{name}` is not defined in this scope")
    types = definition[1].types
    if operand.number >= len(types):
        message = f"`{name}` stands for {counted(len(types), 'value')}, so there is no `{name}#{operand.number}`"
        return UNDEFINED_VALUE.at(operand.span, message, related=_defined_here(definition, "defined here"))
    actual = types[operand.number]
    if not same_type(actual, operand.type):
        message = f"`{name}` is {actual}, but this op uses it as {operand.type}"
        return VALUE_TYPE.at(operand.span, message, related=_defined_here(definition, f"defined here as {actual}"))
    if not _dominates(definition, op):
        message = f"`{name}` is used here, but on some path it is not computed yet"
        return DOMINANCE.at(operand.span, message, related=_defined_here(definition, "defined here"))
    return None


def _ancestor_in(region: Region, op: Operation) -> Operation | None:
    """The op of that region that holds `op`; None where an op that we do not understand lies between."""
    while op.region is not region:
        if op.region.lenient or op.parent is None:
            return None
        op = op.parent
    return op


def _dominates(definition: Definition, op: Operation) -> bool:
    owner, _, argument_of = definition
    home = argument_of or owner.block
    region = home.region
    user = _ancestor_in(region, op)
    if user is None or region.lenient or region.owner is None or "graph" in region.owner.statement.traits:
        return True
    if user.block is not home:
        return region.dominators.dominates(home, user.block)
    return argument_of is not None or owner.offset < user.offset or not region.dominators.is_reachable(home)


def _check_definition(op: Operation, binding: Binding, region: Region, found: list[Finding]) -> None:
    name = op.names[binding.hole]
    first = region.definitions[name]
    if first[0] is op and first[1] is binding:
        owner = region.owner
        if owner is None or region.lenient or "isolated" in owner.statement.traits:
            return
        outer = owner.region.lookup(name)
        if outer is None or not _is_above(outer, owner):
            return
        first = outer
    if not any(s.kind is Kind.OPAQUE and s.findings for s in (op.statement, first[0].statement)):  # a guess otherwise
        message = f"`{name}` is already defined"
        found.append(REDEFINED_VALUE.at(binding.span, message, related=_defined_here(first, "first defined here")))


def _is_above(definition: Definition, op: Operation) -> bool:
    written_in, _, argument_of = definition
    home = (argument_of or written_in.block).region
    holder = _ancestor_in(home, op)
    return holder is not None and (written_in is home.owner or written_in.offset < holder.offset)
