"""A function as its analyses see it: its ops by what they declare, and the answers to the queries made so far."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, wraps
from typing import Any, TypeVar

from nvvm_lsp.checks.targets import TargetChoice
from nvvm_lsp.dialects.compilers import is_unmarked_kernel
from nvvm_lsp.dialects.effects import Unknown
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.findings import Finding, Related
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Kind, Statement

T = TypeVar("T")
Found = Iterator[tuple[Operation, Finding]]  # what an analysis yields
Answers = dict[object, Any]  # by query


class Function:
    """A function with a body, or a `gpu.launch`. It may hold broken ops, and ops of unknown dialects."""

    def __init__(self, op: Operation, choice: TargetChoice, registry: Registry, section_answers: Answers) -> None:
        self.op, self.choice, self.targets, self._registry = op, choice, choice.at(op), registry
        self.is_kernel = is_kernel(op)
        self.answers: Answers = {}
        self.section_answers = section_answers
        self.ops: dict[str, list[Operation]] = {}  # by name
        self._declared: dict[type, list[tuple[list[Operation], Any]]] = {}  # by the class of the effect or limit
        alike: dict[Statement, list[Operation]] = {}
        for region in op.regions:
            for inner in region.walk():
                alike.setdefault(inner.statement, []).append(inner)
        for statement, ops in alike.items():
            if statement.kind is not Kind.LABEL:
                self.ops.setdefault(statement.name, []).extend(ops)
                for declared in _declarations(registry, statement):
                    self._declared.setdefault(type(declared), []).append((ops, declared))

    def named(self, *names: str) -> list[Operation]:
        """The valid ops of those names."""
        return [op for name in names for op in self.ops.get(name, ()) if op.statement.is_valid]

    def declaring(
        self, kind: type[T], where: Callable[[Statement, T], object] | None = None
    ) -> list[tuple[Operation, T]]:
        """Each op with an effect or limit of that class, together with it."""
        entries = (entry for class_, found in self._declared.items() if issubclass(class_, kind) for entry in found)
        return [(op, one) for ops, one in entries if where is None or where(ops[0].statement, one) for op in ops]

    def has(self, kind: type) -> bool:
        return any(issubclass(class_, kind) for class_ in self._declared)

    def find(self, op: Operation | None, kind: type[T]) -> T | None:
        """The op's first effect or limit of that class."""
        for declared in _declarations(self._registry, op.statement) if op else ():
            if isinstance(declared, kind):
                return declared
        return None


@lru_cache(maxsize=4096)
def _declarations(registry: Registry, op: Statement) -> tuple[object, ...]:
    knowledge = registry.op(op.name)
    return (*knowledge.effects_of(op), *knowledge.limits_of(op)) if knowledge else (Unknown(),)


def query(compute: Callable[[Function], T]) -> Callable[[Function], T]:
    """Makes it compute its answer only once for each function."""
    return _remembered(compute, lambda function: function.answers)


def section_query(compute: Callable[[Function], T]) -> Callable[[Function], T]:
    """Makes it compute one answer for all functions of a section, which holds until the next edit."""
    return _remembered(compute, lambda function: function.section_answers)


def _remembered(compute: Callable[[Function], T], table: Callable[[Function], Answers]) -> Callable[[Function], T]:
    @wraps(compute)
    def ask(function: Function) -> T:
        answers = table(function)
        if compute not in answers:
            answers[compute] = compute(function)
        answer: T = answers[compute]
        return answer

    return ask


def is_function(op: Operation) -> bool:
    return op.statement.kind is Kind.KNOWN and ("function" in op.statement.traits or op.name == "gpu.launch")


def is_kernel(op: Operation) -> bool:
    return bool(op.regions) and (_has_kernel_mark(op) or op.statement.has("gpu.kernel") or op.name == "gpu.launch")


def is_entry(op: Operation) -> bool:
    """Whether it becomes a PTX `.entry`. `gpu.kernel` on anything but a `gpu.func` is a mark for some later pass."""
    return is_kernel(op) and (_has_kernel_mark(op) or op.name in ("gpu.func", "gpu.launch"))


def _has_kernel_mark(op: Operation) -> bool:
    return op.statement.has("nvvm.kernel") or op.statement.case("CConv") == "ptx_kernelcc" or is_unmarked_kernel(op)


def functions_in(ops: Iterable[Operation]) -> Iterator[Operation]:
    for op in ops:
        if op.regions:
            yield from [op] if is_function(op) else ()
            for region in op.regions:
                yield from functions_in(region.items)


def note(op: Operation, message: str, part: str = "") -> Related:
    """A related place at one of the op's operands or attributes, or else at its name."""
    return Related(op, op.statement.span_of(part), message)
