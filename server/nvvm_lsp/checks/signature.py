"""Checks a statement by itself: against its signature in the catalog, then by its family's rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.catalog.constraints import describe, satisfies
from nvvm_lsp.catalog.specs import AttributeSpec, OpSpec
from nvvm_lsp.checks.ptx.spellings import check_attribute_names, check_strays, set_aside_strays
from nvvm_lsp.checks.type_relations import check_elementwise, check_relations
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.attributes import ArrayAttr, Attribute, DictionaryAttr, EnumAttr, IntegerAttr, UnknownAttr
from nvvm_lsp.ir.findings import Finding, Findings, Rule, internal_failure
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.ir.wording import did_you_mean, nearest

OPERAND_TYPE = Rule(
    "mlir/operand-type",
    "An operand has a type that the op does not take. For a pointer, the address space is a part of the type.",
    given="%global: !llvm.ptr<1>, %shared: !llvm.ptr<3>",
    wrong="nvvm.mbarrier.inval %global : !llvm.ptr<1>",
    right="nvvm.mbarrier.inval %shared : !llvm.ptr<3>",
)
RESULT_TYPE = Rule(
    "mlir/result-type",
    "A result has a type that the op cannot give.",
    given="%bar: !llvm.ptr<3>",
    wrong="%state = nvvm.mbarrier.arrive %bar : !llvm.ptr<3> -> i32",
    right="%state = nvvm.mbarrier.arrive %bar : !llvm.ptr<3> -> i64",
)
MISSING_ATTRIBUTE = Rule(
    "mlir/missing-attribute",
    "The op needs an attribute that has no default.",
    given="",
    wrong="nvvm.fence.proxy",
    right="nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}",
)
ATTRIBUTE_VALUE = Rule(
    "mlir/attribute-value",
    "An attribute is of the wrong kind or type, or out of range. A number without a type is an i64.",
    given="",
    wrong='"nvvm.cp.async.wait.group"() <{n = 1}> : () -> ()',
    right='"nvvm.cp.async.wait.group"() <{n = 1 : i32}> : () -> ()',
)


def is_fatal(finding: Finding) -> bool:
    """Whether checking stops at it. A `ptx/` error is in valid MLIR, and must not hide what MLIR would reject."""
    return finding.severity == "error" and not finding.rule.code.startswith("ptx/")


def until_error(span: Span, findings: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """Runs rules up to the first error that MLIR would give. A rule that fails is reported as our fault, at `span`."""
    found = []
    try:
        for finding in findings():
            found.append(finding)
            if is_fatal(finding):
                break
    except Exception as error:
        found.append(internal_failure(span, error))
    return found


class StatementChecker:
    def __init__(self, catalog: Catalog, registry: Registry) -> None:
        self._catalog = catalog
        self._registry = registry

    def __call__(self, op: Statement) -> None:
        if op.kind is Kind.KNOWN:
            op.findings = tuple(until_error(op.name_span, lambda: self._check(op)))
            op.is_valid &= not any(map(is_fatal, op.findings))

    def adapt(self, op: Statement) -> None:
        """Brings an op that fits its own release's signature to the form that the families see."""

    def _check(self, op: Statement) -> Findings:
        spec = self._catalog.op(op.name)
        assert spec is not None
        strays = set_aside_strays(op, spec) if op.key_spans else {}
        yield from check_strays(op, strays)
        yield from check_signature(op, spec)
        if any(isinstance(op.attributes.get(name), UnknownAttr) for name in spec.attributes):
            return
        self.adapt(op)
        op.is_valid = True
        knowledge = self._registry.op(op.name)
        op.vague = any(map(is_vague, op.operand_types + op.result_types))
        for rule in knowledge.rules if knowledge and not op.vague else ():
            yield from rule(op)
        yield from self._check_dialect_attributes(op)
        yield from check_attribute_names(op, spec, self._registry, strays)

    def _check_dialect_attributes(self, op: Statement) -> Findings:
        for name, value in op.attributes.items():
            rule = self._registry.declaring(name).attribute_rules.get(name) if "." in name else None
            if rule and not is_vague(value):
                yield from rule(op, name)
        arguments = op.find("arg_attrs", ArrayAttr) if "function" in op.traits else None
        for position, dictionary in enumerate(arguments.items if arguments else ()):
            for name, value in dictionary.entries if isinstance(dictionary, DictionaryAttr) else ():
                if (check := self._registry.declaring(name).argument_rules.get(name)) and not is_vague(value):
                    yield from check(op, position, name)


def check_signature(op: Statement, spec: OpSpec) -> Findings:
    yield from _check_attributes(op, spec)
    yield from _check_values(op, spec)
    yield from check_relations(op, spec)
    if "elementwise" in op.traits:
        yield from check_elementwise(op)


def _check_attributes(op: Statement, spec: OpSpec) -> Findings:
    for name, attribute in spec.attributes.items():
        value = op.attributes.get(name)
        if value is None and not attribute.optional:
            yield _missing(op, spec, attribute)
        elif value is not None and not _is_allowed(attribute, value):
            yield ATTRIBUTE_VALUE.at(
                op.span_of(name),
                f"`{name}` must be {_allowed(attribute)}, not `{value}`",
                fix=_retyped(attribute, value),
            )


def _missing(op: Statement, spec: OpSpec, attribute: AttributeSpec) -> Finding:
    message = f"`{op.name}` needs the attribute `{attribute.name}`, {_allowed(attribute)}"
    meant, close, certain = nearest(attribute.name, (key for key in op.key_spans if key not in spec.attributes))
    if meant is None:
        return MISSING_ATTRIBUTE.at(op.name_span, message)
    message = f"`{op.name}` has no attribute `{meant}` and needs one more{did_you_mean(attribute.name)}"
    return MISSING_ATTRIBUTE.at(op.key_spans[meant], message, fix=attribute.name if close else None, safe=certain)


def _is_allowed(attribute: AttributeSpec, value: Attribute) -> bool:
    if attribute.enum and not attribute.definition:  # a valid integer has been turned into its case
        if isinstance(value, EnumAttr):
            return not value.definition or value.definition.endswith(f".{attribute.keyword}")
        return isinstance(value, UnknownAttr)
    return satisfies(value, attribute.constraint)


def _allowed(attribute: AttributeSpec) -> str:
    if attribute.enum and not attribute.definition:
        cases = ", ".join(f"{number} for {case or 'the default'}" for case, number in attribute.enum.cases.items())
        return f"an {attribute.type or 'i32'} that stands for a case ({cases})"
    return describe(attribute.constraint, "#")


def _retyped(attribute: AttributeSpec, value: Attribute) -> str | None:
    """The same number with the attribute's type, where only the type is wrong."""
    wrong_type = isinstance(value, IntegerAttr) and attribute.type not in ("", "i1", str(value.type))
    return f"{value.value} : {attribute.type}" if wrong_type and isinstance(value, IntegerAttr) else None


def _check_values(op: Statement, spec: OpSpec) -> Findings:
    for name, operands in op.operand_groups.items():
        constraint = spec.operands[name].constraint
        for operand in operands:
            if not satisfies(operand.type, constraint):
                message = f"the operand `{name}` must be {describe(constraint)}, not {operand.type}"
                yield OPERAND_TYPE.at(operand.type_span, message)
    for name, results in op.result_groups.items():
        constraint = spec.results[name].constraint
        for result in results:
            if not satisfies(result.type, constraint):
                message = f"the result of `{op.name}` must be {describe(constraint)}, not {result.type}"
                only_type = constraint[1] if constraint[0] == "type" and result.span != op.name_span else None
                yield RESULT_TYPE.at(result.span, message, fix=only_type)
