"""Runs the analyses of whole functions, which are too slow for every keystroke, in small resumable steps.

A module of `checks.ptx` or `checks.sync` takes part by defining `analyse`, which is an `Analysis`.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from nvvm_lsp.catalog.chips import Target
from nvvm_lsp.checks.targets import TargetChoice
from nvvm_lsp.dialects.registry import Registry, modules_in
from nvvm_lsp.ir.findings import Finding, internal_failure
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.records import Record, field, replace
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.syntax.reparse import Change


class Function(Record, frozen=False):
    """What the analyses of one function share. It may hold opaque and invalid ops."""

    op: Operation  # a function with a body, or a `gpu.launch`
    targets: list[Target]
    registry: Registry
    ops: dict[str, list[Operation]]  # all inside it by name, so that an analysis with nothing to do returns at once
    shared: dict[object, Any] = field(default_factory=dict)  # for what several analyses need, such as a flow graph
    across_section: dict[object, Any] = field(default_factory=dict)  # for what all functions need, until an edit


# It yields a finding with its op, or None about once a millisecond, where the editor may pause it.
Steps = Iterator[tuple[Operation, Finding] | None]
Analysis = Callable[[Function], Steps]
_OPS_A_STEP = 2000
_ANALYSES: list[Analysis] = []


def _load_analyses() -> Iterator[None]:
    """One module a step, since importing them all would hold up the editor."""
    found = []
    for group in ("ptx", "sync"):
        for module in modules_in(f"nvvm_lsp.checks.{group}"):
            found += [module.analyse] if hasattr(module, "analyse") else []
            yield None
    _ANALYSES[:] = found


def is_function(op: Operation) -> bool:
    return op.statement.kind is Kind.KNOWN and ("function" in op.statement.traits or op.name == "gpu.launch")


def is_kernel(op: Operation) -> bool:
    statement = op.statement
    marked = statement.has("nvvm.kernel") or statement.has("gpu.kernel") or statement.case("CConv") == "ptx_kernelcc"
    return bool(op.regions) and (marked or op.name == "gpu.launch")


def functions_in(ops: Iterable[Operation]) -> Iterator[Operation]:
    for op in ops:
        if op.regions:
            yield from [op] if is_function(op) else ()
            for region in op.regions:
                yield from functions_in(region.items)


def survey(op: Operation, targets: TargetChoice, registry: Registry) -> Generator[None, None, Function]:
    by_name: dict[str, list[Operation]] = {}
    for region in op.regions:
        for count, inner in enumerate(region.walk()):
            if inner.statement.kind is not Kind.LABEL:  # each has a name of its own, and analyses scan the names
                by_name.setdefault(inner.statement.name, []).append(inner)
            if count % _OPS_A_STEP == 0:
                yield None
    return Function(op, targets.at(op), registry, by_name)


class FunctionChecker:
    """Until an edited function has been analysed again, its old findings stay, so that they do not flicker."""

    def __init__(self, section: Region, registry: Registry, targets: TargetChoice) -> None:
        self.findings: dict[Operation, list[tuple[Operation, Finding]]] = {}
        self.pending = dict.fromkeys(functions_in(section.items))
        self._section = section
        self._registry = registry
        self._targets = targets
        self._across_section: dict[object, Any] = {}

    def update(self, change: Change) -> None:
        self._across_section = {}
        removed = {op for item in change.removed for op in item.walk()}
        for function in functions_in(change.removed):
            self.findings.pop(function, None)
            self.pending.pop(function, None)
        for findings in self.findings.values():
            findings[:] = [
                (op, replace(finding, related=tuple(one for one in finding.related if one.operation not in removed)))
                for op, finding in findings
                if op not in removed
            ]
        owner = change.region.owner
        around = [op for op in (owner, *owner.ancestors()) if is_function(op)] if owner else []
        self.pending = dict.fromkeys([*around, *functions_in(change.added), *self.pending])
        # A kernel's analysis may read the globals and the functions that it uses. Nothing reads a kernel.
        if not (around and is_kernel(around[-1]) and around[-1].name != "gpu.launch"):
            self.pending |= dict.fromkeys(functions_in(self._section.items))

    def steps(self) -> Iterator[None]:
        """Works off the pending functions. After an edit the iterator must be dropped, and a new one taken."""
        for op in list(self.pending):
            if op not in self.pending:  # another iterator has done it while this one was paused
                continue
            found: list[tuple[Operation, Finding]] = []
            for step in self._analyse(op):
                if step is None:
                    yield None
                else:
                    found.append(step)
            self.findings.pop(op, None)
            self.findings |= {op: found} if found else {}
            self.pending.pop(op, None)

    def _analyse(self, op: Operation) -> Steps:
        function = yield from survey(op, self._targets, self._registry)
        function.across_section = self._across_section
        if not (op.statement.is_valid and function.ops):
            return
        if not _ANALYSES:
            yield from _load_analyses()
        for analysis in _ANALYSES:
            try:
                yield from analysis(function)
            except Exception as error:
                yield op, internal_failure(op.statement.name_span, error)
