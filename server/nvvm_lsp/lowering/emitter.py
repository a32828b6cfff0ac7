"""Walks device code, and lets each op's family write its LLVM IR."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.dialects.compilers import is_unmarked_kernel
from nvvm_lsp.dialects.emitter import Emitter, FunctionHeader, LlvmBlock, LlvmValue
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.findings import Finding, internal_failure
from nvvm_lsp.ir.llvm_text import CannotLowerError, global_name, type_text
from nvvm_lsp.ir.operations import Block, Operation, Region, Value
from nvvm_lsp.ir.sizes import size_of
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.ir.types import POINTER, VOID, Type
from nvvm_lsp.lowering.advice import passes_for
from nvvm_lsp.lowering.device_code import symbol_names
from nvvm_lsp.lowering.dynamic_shared import bytes_at_launch
from nvvm_lsp.lowering.module import Function, Module, header_text
from nvvm_lsp.lowering.outlining import LAUNCH, lower_kernel
from nvvm_lsp.lowering.participation import Participation
from nvvm_lsp.lowering.rules import NO_LOWERING
from nvvm_lsp.lowering.types import TypeConverter
from nvvm_lsp.lowering.value_limits import FOR_COMPILING, ValueLimits

# NVPTX turns a load of this many bytes that only a store uses into a loop at the store, even across a barrier or
# another store. A `freeze` between the two prevents that.
_COPIED_BY_LOOP = 128
_ValueKey = tuple[Operation, int, int]


class _OperandFailedError(Exception):
    """The op that defines an operand has been reported already."""


def _key(value: Value) -> _ValueKey:
    """Cheaper to hash than the value, whose binding holds its types."""
    return value.owner, value.binding.hole, value.number


def _only_declared(symbol: Operation) -> bool:
    return "function" in symbol.statement.traits and not any(region.blocks for region in symbol.regions)


def _is_kernel(symbol: Operation) -> bool:
    return symbol.statement.has("gpu.kernel") or symbol.statement.has("nvvm.kernel") or is_unmarked_kernel(symbol)


class ModuleEmitter(Emitter):
    def __init__(
        self,
        catalog: Catalog,
        registry: Registry,
        chip: str,
        ptx: int,
        *,
        bare_pointers: bool,
        limits: ValueLimits = FOR_COMPILING,
    ) -> None:
        self.chip, self.ptx, self.bare_pointers = chip, ptx, bare_pointers
        self.module = Module()
        self.failures: list[tuple[Operation, Finding]] = []
        self._catalog = catalog
        self._registry = registry
        self._limits = limits
        self._participation = Participation(registry)
        self._convert = TypeConverter(registry)
        self._values: dict[_ValueKey, LlvmValue] = {}
        self._blocks: dict[Block, LlvmBlock] = {}
        self._names: dict[Operation, str] = {}
        self._written_names: dict[Operation, str] = {}
        self._users: dict[Region, dict[_ValueKey, dict[Operation, None]]] = {}
        self._taken_names: set[str] = set()
        self._copies: Counter[str] = Counter()  # by stem, the last suffix that was tried
        self._open_function: Function | None = None

    def lower_symbols(self, symbols: list[Operation]) -> None:
        self._written_names = symbol_names(symbols)
        self._reserve_names(self._written_names)
        for symbol in symbols:
            if symbol.name == LAUNCH:
                with self._lowering(symbol):
                    lower_kernel(self, self._written_names[symbol], self.lower)
            else:
                self.lower(symbol)
            if symbol in self._names and (size := bytes_at_launch(symbol)):
                self.module.dynamic_shared[self._names[symbol][1:].strip('"')] = size

    def _reserve_names(self, names: dict[Operation, str]) -> None:
        """Keeps generated names off these. Of two definitions with one name, a kernel's comes first."""
        for symbol in sorted(names, key=lambda symbol: not _is_kernel(symbol)):
            if not _only_declared(symbol) and names[symbol] not in self._taken_names:
                self.name_of(symbol)
        self._taken_names.update(names.values())

    def lower(self, op: Operation) -> None:
        knowledge = self._registry.op(op.name)
        with self._lowering(op):
            if op.statement.kind is not Kind.KNOWN or knowledge is None or knowledge.lowering is None:
                raise CannotLowerError(
                    f"nvvm-lsp has no lowering for `{op.name}`{passes_for(op.name.partition('.')[0])}"
                )
            if self._open_function:
                self._require_small_values(op)
            knowledge.lowering(op.statement, self)

    def _require_small_values(self, op: Operation) -> None:
        """Refuses a value that is too large where it is made, and not again at each use."""
        if self.failures and any(map(self._limits.complaint, op.statement.operand_types)):
            raise _OperandFailedError
        self._limits.require(op.statement.result_types)

    @contextmanager
    def _lowering(self, op: Operation) -> Iterator[None]:
        """A failure is recorded and the walk goes on, so that one run shows every op that is in the way."""
        outer, self.operation = getattr(self, "operation", op), op
        try:
            yield
        except _OperandFailedError:
            pass
        except CannotLowerError as error:
            self.failures.append((op, NO_LOWERING.at(op.statement.name_span, str(error))))
        except Exception as error:
            self.failures.append((op, internal_failure(op.statement.name_span, error)))
        finally:
            self.operation = outer

    @property
    def spec(self) -> OpSpec:
        spec = self._catalog.op(self.operation.name)
        assert spec is not None
        return spec

    def runs_in_every_thread(self) -> bool:
        return self._participation.is_whole_block(self.operation)

    @property
    def _function(self) -> Function:
        if self._open_function is None:
            raise CannotLowerError(f"`{self.operation.name}` is an instruction, so it must stand inside a function")
        return self._open_function

    def convert(self, type_: Type) -> Type:
        return self._convert(type_)

    def lowered(self, value: Value) -> LlvmValue:
        found = self._values.get(_key(value))
        if found is None:
            raise _OperandFailedError if self.failures else CannotLowerError(f"`{value.name}` has no value here")
        return found

    def bind(self, value: Value, lowered: LlvmValue) -> None:
        self._values[_key(value)] = lowered

    def users(self, value: Value) -> list[Operation]:
        scope = value.block.region if value.block else value.owner.region
        if scope not in self._users:
            by_value = self._users[scope] = {}
            for op in scope.walk():
                for used in filter(None, map(op.value, op.statement.operands)):
                    by_value.setdefault(_key(used), {})[op] = None
        return list(self._users[scope].get(_key(value), ()))

    def _new_value(self, type_: Type) -> LlvmValue:
        op = self.operation
        return self._function.value(type_, op.names[op.statement.bindings[0].hole] if op.statement.bindings else "t")

    def instruction(self, type_: Type, text: str) -> LlvmValue:
        result = LlvmValue(VOID, "") if type_ == VOID else self._new_value(type_)
        self._function.append(f"{result.text} = {text}" if result.text else text, self.operation, result)
        if text.startswith("load ") and (size_of(type_) or 0) >= _COPIED_BY_LOOP:
            return self.instruction(type_, f"freeze {result}")
        return result

    def stack_slot(self, type_: Type, alignment: int = 0) -> LlvmValue:
        slot = self._new_value(POINTER)
        self._function.prepend(
            f"{slot.text} = alloca {type_text(type_)}{f', align {alignment}' * bool(alignment)}", self.operation
        )
        return slot

    def new_block(self, name: str, argument_types: Iterable[Type] = ()) -> LlvmBlock:
        return self._function.new_block(name, ((type_, name) for type_ in argument_types), self.operation)

    def enter(self, block: LlvmBlock) -> None:
        self._function.enter(block)

    def edge(self, block: LlvmBlock, arguments: Sequence[LlvmValue] = ()) -> str:
        return self._function.edge(block, arguments, self.operation)

    def successor(self, position: int) -> LlvmBlock:
        block = self.operation.successor(position)
        assert block is not None
        return self._blocks[block]

    def _bind_arguments(self, block: Block, arguments: Sequence[LlvmValue]) -> None:
        for value, lowered in zip(block.arguments, arguments, strict=True):
            self.bind(value, lowered)

    def inline(self, region: Region, arguments: Sequence[LlvmValue] = ()) -> list[LlvmValue]:
        if not region.blocks:
            return []
        (block,) = region.blocks
        self._bind_arguments(block, arguments)
        for op in block.operations:
            if "terminator" in op.statement.traits:
                return self._operands_of(op)
            self.lower(op)
        return []

    def _operands_of(self, op: Operation) -> list[LlvmValue]:
        outer, self.operation = self.operation, op
        try:
            return self.operands()
        finally:
            self.operation = outer

    def body(self, region: Region, arguments: Sequence[LlvmValue] = (), leave: LlvmBlock | None = None) -> None:
        entry, *others = region.dominators.order  # each definition comes before its uses; dead blocks are left out
        self._bind_arguments(entry, arguments)
        for block in others:
            assert block.label is not None
            phis = [(self.convert(argument.type), argument.name) for argument in block.arguments]
            self._blocks[block] = self._function.new_block(block.label.name, phis, block.label)
            self._bind_arguments(block, self._blocks[block].arguments)
        for block in (entry, *others):
            if block is not entry:
                self.enter(self._blocks[block])
            for op in block.operations:
                if leave and "terminator" in op.statement.traits and not op.statement.successors:
                    with self._lowering(op):
                        self.branch(leave, self.operands())
                else:
                    self.lower(op)

    @contextmanager
    def function(self, header: FunctionHeader) -> Iterator[list[LlvmValue]]:
        self._limits.require(parameter.type for parameter in header.parameters)
        outer, self._open_function = self._open_function, Function(self.module, header, self.operation)
        try:
            yield self._open_function.parameters
            self._open_function.finish()
        finally:
            self._open_function = outer

    def declare(self, header: FunctionHeader) -> None:
        self.module.declarations.setdefault(header.name, (f"declare {header_text(header)}", self.operation))

    def top_level(self, line: str) -> None:
        self.module.globals.append((line, self.operation))

    def metadata(self, node: str) -> str:
        return self.module.metadata(node)

    def name_of(self, symbol: Operation) -> str:
        if symbol not in self._names:
            name = self._written_names.get(symbol) or symbol.statement.symbol_name or "unnamed"
            self._names[symbol] = global_name(name) if _only_declared(symbol) else self.fresh_name(name)
        return self._names[symbol]

    def fresh_name(self, stem: str) -> str:
        name = stem
        while name in self._taken_names:
            self._copies[stem] += 1
            name = f"{stem}_{self._copies[stem]}"
        self._taken_names.add(name)
        return global_name(name)
