"""Keeps a section's findings by operation, and checks again only what an edit can have affected."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, Target
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.checks import structure
from nvvm_lsp.checks.default_dialect import check_default_dialect
from nvvm_lsp.checks.locations import check_locations
from nvvm_lsp.checks.mlir_chips import check_mlir_chips
from nvvm_lsp.checks.ptx.module_level import check_module_member, is_module_body
from nvvm_lsp.checks.ptx.spellings import check_unknown_op
from nvvm_lsp.checks.signature import is_fatal, until_error
from nvvm_lsp.checks.targets import TargetChoice, check_requirement
from nvvm_lsp.checks.values import check_values
from nvvm_lsp.dialects.compilers import has_forked_nvvm
from nvvm_lsp.dialects.family import OpKnowledge
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.findings import Finding, Findings, Rule
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.syntax.reparse import Change
from nvvm_lsp.syntax.rules import UNKNOWN_OP
from nvvm_lsp.syntax.statements import DEFAULT_DIALECTS

UNKNOWN_DIALECT = Rule(
    "mlir/unknown-dialect",
    "We do not know this dialect, so its ops are not checked. The ops among and inside them still are. This is "
    "only a hint, given once for each dialect in a file.",
    severity="hint",
    given="%p: !llvm.ptr",
    wrong="%v = tile.load %p : f32",
    right="%v = llvm.load %p : !llvm.ptr -> f32",
)


class _Plan(Record):
    """What there is to check for every op of one name."""

    spec: OpSpec | None
    knowledge: OpKnowledge | None
    placed: bool  # whether it has rules beyond those on its values, wherever it stands
    mlir_checks_chip: bool  # which it does only inside a `gpu.module`
    needs_chip: bool
    has_variants: bool  # one of which may have no instruction, whatever the chip


class SectionChecker:
    def __init__(self, section: Region, catalog: Catalog, registry: Registry, targets: TargetChoice) -> None:
        self.section = section
        self.findings: dict[Operation, list[Finding]] = {}
        self.opaque: set[Operation] = set()
        self._catalog = catalog
        self._registry = registry
        self._targets = targets
        self._plans: dict[str, _Plan] = {}
        self._check_all(section.walk())

    def update(self, change: Change) -> None:
        region, position, removed, added = change
        for op in _walk(removed):
            self.findings.pop(op, None)
            self.opaque.discard(op)
        changed = [*removed, *added]
        affected = dict.fromkeys(_walk(added))
        affected |= dict.fromkeys(region.items[max(position - 1, 0) : position + len(added) + 1])
        affected |= dict.fromkeys(filter(None, [region.owner]))
        if _shape_of_flow(removed) != _shape_of_flow(added) or any(op.statement.kind is Kind.LABEL for op in changed):
            affected |= dict.fromkeys(region.walk())
        elif names := {op.names[binding.hole] for op in changed for binding in op.statement.bindings}:
            affected |= dict.fromkeys(op for op in region.walk() if not names.isdisjoint(op.names))
        if any("sym_name" in op.statement.attributes for op in _walk(changed)) or _defines_its_symbol(change):
            affected |= dict.fromkeys(op for op in self.section.walk() if self._plan(op.statement.name).placed)
        if region is self.section and any(op.statement.kind is Kind.ALIAS or op.regions for op in changed):
            affected |= dict.fromkeys(op for op in region.walk() if op.location or op.statement.location_aliases)
        self._check_all(affected)

    def _plan(self, name: str) -> _Plan:
        plan = self._plans.get(name)
        if plan is None:
            spec, knowledge = self._catalog.op(name), self._registry.op(name)
            structural = spec is None or bool(
                spec.regions or spec.successors or spec.parents or spec.traits & {"terminator", "symbol"}
            )
            placed = structural or bool(spec and "sym_name" in spec.attributes)
            placed |= bool(knowledge and knowledge.context_rules) or name.partition(".")[0] in DEFAULT_DIALECTS
            mlir_checks_chip = bool(spec and spec.has_chip_check)
            needs_chip = bool(knowledge and (knowledge.requires or knowledge.variant_requires))
            # Without a target, an op of any other dialect may be meant for another vendor's chip.
            has_variants = bool(knowledge and knowledge.variant_requires) and name.startswith(("nvvm.", "nvgpu."))
            plan = self._plans[name] = _Plan(spec, knowledge, placed, mlir_checks_chip, needs_chip, has_variants)
        return plan

    def _check_all(self, ops: Iterable[Operation]) -> None:
        plans, all_findings, known = self._plans, self.findings, Kind.KNOWN
        region, targets, in_module = self.section, self._targets_in(self.section), True
        in_gpu_module, sound_locations = False, {""}  # most lines of a dump repeat a location
        for op in ops:
            statement, block = op.statement, op.block
            if block.region is not region:
                region, targets, in_module = block.region, self._targets_in(block.region), is_module_body(block.region)
                in_gpu_module = any(outer.name == "gpu.module" for outer in op.ancestors())
            found = list(statement.findings)
            check_values(op, found)
            plan = plans.get(statement.name) or self._plan(statement.name)
            if (
                plan.placed
                or plan.has_variants
                or in_module
                or (in_gpu_module and plan.mlir_checks_chip)
                or (targets and plan.needs_chip)
                or statement.kind is not known
                or op is block.operations[-1]
            ):
                self._check_in_place(op, plan, targets, found)
            if statement.awaits_operand and not found:
                found += structure.check_awaited_operand(op)
            if (statement.location_aliases or op.location not in sound_locations) and not any(map(is_fatal, found)):
                found += check_locations(op, self.section)
                if not found:
                    sound_locations.add(op.location)
            if found:
                all_findings[op] = found
            elif all_findings:
                all_findings.pop(op, None)

    def _targets_in(self, region: Region) -> list[Target]:
        return [target for target in self._targets.at(region.owner) if target.chip or target.ptx]

    def _check_in_place(self, op: Operation, plan: _Plan, targets: list[Target], found: list[Finding]) -> None:
        statement = op.statement
        if statement.kind is Kind.OPAQUE:
            self.opaque.add(op)
            if statement.name and "." not in statement.name and op.region.lenient and op.region.closed:
                found.clear()  # an op that we do not know may give its regions a default dialect
            if found and found[0].rule is UNKNOWN_OP and op.name.startswith("nvvm.") and has_forked_nvvm(op):
                message = f"`{op.name}` is taken for one of CuTe DSL's own nvvm ops, and is not checked"
                found[0] = UNKNOWN_OP.at(statement.name_span, message, severity="hint")
        if op.regions:
            found += structure.check_braces(op)
        if not any(map(is_fatal, found)):
            found += until_error(statement.name_span, lambda: self._place_findings(op, plan, targets))

    def _place_findings(self, op: Operation, plan: _Plan, targets: list[Target]) -> Findings:
        statement, spec = op.statement, plan.spec
        if statement.kind is Kind.LABEL:
            yield from structure.check_label(op)
        if statement.kind in (Kind.OPAQUE, Kind.FOREIGN):
            dialect, dot, _ = statement.name.partition(".")
            if dot and dialect not in self._catalog.dialect_names:
                yield UNKNOWN_DIALECT.at(statement.name_span, f"ops of the `{dialect}` dialect are not checked")
        if statement.kind is Kind.FOREIGN:
            yield from structure.check_place(op, None)
            yield from check_unknown_op(statement, self._catalog)
        if statement.kind is not Kind.KNOWN or spec is None:
            return
        if plan.placed:
            yield from structure.check_place(op, spec)
            yield from check_default_dialect(op)
            yield from structure.check_regions(op, spec)
        if plan.placed or plan.mlir_checks_chip:
            yield from check_mlir_chips(op, spec, plan.knowledge, self._catalog)
        for rule in plan.knowledge.context_rules if plan.knowledge and statement.is_valid else ():
            yield from rule(op)
        parent = op.parent
        if op is op.block.operations[-1] and parent and parent.statement.kind is Kind.KNOWN:
            yield from structure.check_last(op, self._plan(parent.name).spec or spec)
        if statement.is_valid and is_module_body(op.region):
            yield from check_module_member(op, self._targets)
        if statement.is_valid and (plan.has_variants or (targets and plan.needs_chip)):
            yield from check_requirement(statement, _requirement(self._registry, statement), targets)


@lru_cache(maxsize=4096)
def _requirement(registry: Registry, op: Statement) -> Requirement:
    knowledge = registry.op(op.name)
    return (knowledge and knowledge.requirement(op)) or ANY_CHIP


def _walk(ops: Iterable[Operation]) -> Iterator[Operation]:
    for op in ops:
        yield from op.walk()


def _defines_its_symbol(change: Change) -> bool:
    """Whether the users of the region's symbol can tell: by an alias's body, or by whether a function has one."""
    owner = change.region.owner
    if owner is None or "sym_name" not in owner.statement.attributes:
        return False
    return "function" not in owner.statement.traits or len(change.region.items) <= len(change.added)


def _shape_of_flow(ops: list[Operation]) -> list[tuple[bool, list[str]]]:
    """What the blocks' endings, and with them dominance, depend on."""
    endings = [op for op in ops if op.statement.successors or "terminator" in op.statement.traits]
    return [(op is ops[-1], [successor.label for successor in op.statement.successors]) for op in endings]
