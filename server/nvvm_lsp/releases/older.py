"""Reads text as MLIR 19, 20 or 21 does, and hands on each op as its MLIR 22 counterpart."""

from __future__ import annotations

from nvvm_lsp.catalog.catalog import INTERNAL_RELEASE, Catalog
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.checks.signature import StatementChecker, check_signature, until_error
from nvvm_lsp.dialects.family import OpKnowledge
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.findings import Finding, Findings
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.releases import former_syntax
from nvvm_lsp.releases.changes import Draft
from nvvm_lsp.releases.former_rules import former_findings, has_only_former_rules
from nvvm_lsp.releases.rules import REJECTED_LATER
from nvvm_lsp.releases.table import CHANGES, latest_name, upgrade
from nvvm_lsp.syntax.language import LiteralSyntax, OpSyntax

INTERNAL = int(INTERNAL_RELEASE)
_GPU_DIALECTS = ("nvvm.", "nvgpu.")


class OlderCatalog(Catalog):
    def __init__(self, release: str, internal: Catalog) -> None:
        super().__init__(release)
        self.internal = internal

    def custom_op(self, name: str) -> OpSpec | None:
        """Hand-written syntax fills in the MLIR 22 signature. Outside the table, that syntax has only ever grown."""
        own = self.op(name)
        if own is None or name.startswith(_GPU_DIALECTS) or former_syntax.has_own_format(name, int(self.release)):
            return own
        return self.internal.op(name) or own


class UpgradedCatalog(Catalog):
    """Describes the ops that an older release's text is turned into: those of MLIR 22, and those with no successor."""

    def __init__(self, older: Catalog) -> None:
        super().__init__(INTERNAL_RELEASE)
        self._older = older

    def op(self, name: str) -> OpSpec | None:
        if name not in self._ops and (internal := super().op(name)):
            own = self._older.op(name)
            self._ops[name] = replace(internal, min_sm=own.min_sm if own else [], exact_sm=own.exact_sm if own else [])
        return self._ops.get(name) or self._older.op(name)


class OlderRegistry(Registry):
    """The families, which also answer for an op's former name."""

    def __init__(self, release: int) -> None:
        super().__init__()
        self._release = release

    def op(self, name: str) -> OpKnowledge | None:
        return super().op(name) or super().op(latest_name(name, self._release, INTERNAL))

    def op_syntax(self, op: str) -> OpSyntax | None:
        has_own_format = former_syntax.has_own_format(op, self._release)
        return former_syntax.OPS.get(op) or (None if has_own_format else super().op_syntax(op))

    def literal_syntax(self, literal: str) -> LiteralSyntax | None:
        if literal == "!llvm.vec" and self._release <= 20:
            return former_syntax.read_llvm_vector
        return super().literal_syntax(literal)


def tolerated(finding: Finding, release: int) -> Finding:
    message = f"MLIR {release} accepts this, but MLIR {INTERNAL} does not: {finding.message}"
    return replace(finding, rule=REJECTED_LATER, message=message, severity="warning", fix=None)


class OlderChecker:
    """Checks a statement against its own release's signature, upgrades it in place, and checks it as MLIR 22."""

    def __init__(self, catalog: OlderCatalog, registry: Registry) -> None:
        self._catalog = catalog
        self._release = int(catalog.release)
        self._check_internal = StatementChecker(catalog.internal, registry)

    def __call__(self, op: Statement) -> None:
        if op.kind is Kind.KNOWN:
            op.findings = tuple(until_error(op.name_span, lambda: self._check(op)))

    def _check(self, op: Statement) -> Findings:
        spec = self._catalog.op(op.name) if op.generic else self._catalog.custom_op(op.name)
        internal = self._catalog.internal.op(latest_name(op.name, self._release, INTERNAL))
        assert spec is not None
        is_judged = False
        if spec is not internal:
            yield from check_signature(op, spec)
            if not any(map(is_vague, op.operand_types + op.result_types)):
                yield from former_findings(op, self._release)
                is_judged = has_only_former_rules(op, self._release)
            if internal is None or (op.name in CHANGES and any(map(is_vague, op.attributes.values()))):
                return
            self._upgrade(op, spec, internal)
            if mismatch := next(check_signature(op, internal), None):
                yield tolerated(mismatch, self._release)
                return
        self._check_internal(op)
        for finding in op.findings:
            is_later = finding.since > self._release or (is_judged and finding.rule.code.startswith("mlir/"))
            yield tolerated(finding, self._release) if is_later else finding

    def _upgrade(self, op: Statement, spec: OpSpec, internal: OpSpec) -> None:
        draft = Draft.of(op)
        for name in internal.attributes.keys() - spec.attributes.keys():  # this release gives it no meaning
            if op.name.startswith(_GPU_DIALECTS):
                draft.attributes.pop(name, None)
        upgrade(draft, self._release, INTERNAL)
        draft.conform(internal)
        op.name, op.traits, op.attributes = internal.name, internal.traits, draft.attributes
        op.operand_groups, op.result_groups = draft.operands, draft.results
        # `operands` and the bindings keep the written types, for the checks on values. The emitter casts between them.
        for name, pointer in draft.casts.items():
            if name in draft.operands:
                op.operand_groups[name] = tuple(one._replace(type=pointer) for one in draft.operands[name])
            else:
                op.result_groups[name] = tuple(one._replace(type=pointer) for one in draft.results[name])
        op.results = tuple(result for group in op.result_groups.values() for result in group)
