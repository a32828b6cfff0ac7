"""How an op family states what the catalog cannot: syntax, rules, chips, effects, documentation and lowering.

A module that has a `family` is loaded when a name that it declares is first met. So it can add only to its own ops.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from nvvm_lsp.catalog.chips import Requirement
from nvvm_lsp.dialects.effects import Effect, Unknown
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.isa import MANUAL
from nvvm_lsp.dialects.limits import Limit
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import DialectType, Type
from nvvm_lsp.syntax.language import CustomDirective, LiteralSyntax, OpSyntax

F = TypeVar("F", bound=Callable[..., Any])
LocalRule = Callable[[Statement], Iterable[Finding]]
ContextRule = Callable[[Operation], Iterable[Finding]]
Lowering = Callable[[Statement, Emitter], None]
Suggestions = Callable[[str, tuple[Type, ...]], dict[str, str]]
Limits = Callable[[Statement], Iterable[Limit]]
Effects = Callable[[Statement], Iterable[Effect]]
AttributeRule = Callable[[Statement, str], Iterable[Finding]]
LiteralRule = Callable[[Any, Span], Iterable[Finding]]
TypeConversion = Callable[[DialectType, Callable[[Type], Type]], Type]


class OpKnowledge(Record, frozen=False):
    name: str
    doc: str = ""
    requires: Requirement | None = None  # what every variant needs
    isa_section: str = ""
    family_effects: tuple[Effect, ...] | None = None  # they hold where the op has none of its own
    effects: tuple[Effect, ...] | None = None
    variant_effects: list[Effects] = field(default_factory=list)
    variant_requires: Callable[[Statement], Requirement] | None = None
    syntax: OpSyntax | None = None
    inference: OpSyntax | None = None
    rules: list[LocalRule] = field(default_factory=list)
    context_rules: list[ContextRule] = field(default_factory=list)
    lowering: Lowering | None = None
    form: str = ""
    lacks_signature: bool = False
    details: Callable[[Statement], str] | None = None
    suggestions: Suggestions | None = None
    usual_result: Type | None = None
    limits: list[Limits] = field(default_factory=list)

    @property
    def isa_link(self) -> str | None:
        return f"{MANUAL}#{self.isa_section}" if self.isa_section else None

    @property
    def declares_effects(self) -> bool:
        return self.effects is not None or self.family_effects is not None or bool(self.variant_effects)

    def effects_of(self, op: Statement) -> tuple[Effect, ...]:
        if not (op.is_valid and self.declares_effects) or (self.variant_effects and op.vague):
            return (Unknown(),)
        if self.variant_effects:
            return (*(self.effects or ()), *(effect for declared in self.variant_effects for effect in declared(op)))
        return self.family_effects or () if self.effects is None else self.effects

    def limits_of(self, op: Statement) -> tuple[Limit, ...]:
        if not op.is_valid or op.vague:
            return ()
        return tuple(
            limit for declared in self.limits for limit in declared(op) if not limit.name or op.has(limit.name)
        )

    def requirement(self, op: Statement) -> Requirement | None:
        if self.variant_requires is None or op.vague:
            return self.requires
        return self.variant_requires(op) & self.requires if self.requires else self.variant_requires(op)


class Ops:
    """Decorators that attach a function to one or more ops. `one | other` is a handle for both."""

    def __init__(self, ops: list[OpKnowledge]) -> None:
        self._ops = ops

    def __or__(self, other: Ops) -> Ops:
        return Ops(self._ops + other._ops)

    def __getitem__(self, name: str) -> Ops:
        """A handle for just one of them."""
        return Ops([{op.name: op for op in self._ops}[name]])

    def _set(self, slot: str, function: F) -> F:
        for op in self._ops:
            setattr(op, slot, function)
        return function

    def syntax(self, parse: OpSyntax) -> OpSyntax:
        """Hand-written custom syntax, read from just after the op's name."""
        return self._set("syntax", parse)

    def form(self, assembly_format: str) -> Ops:
        """The usual shape of hand-written syntax, as an assembly format. Snippets and signature help show it."""
        for op in self._ops:
            op.form = assembly_format
        return self

    def usual_result(self, type_: Type) -> Ops:
        """The type that completion gives its result, where MLIR would accept others too."""
        for op in self._ops:
            op.usual_result = type_
        return self

    def without_signature(self) -> Ops:
        """MLIR defines these ops in C++ alone, so they exist though the catalog lacks them."""
        for op in self._ops:
            op.lacks_signature = True
        return self

    def details(self, describe: Callable[[Statement], str]) -> Callable[[Statement], str]:
        """More hover text, in Markdown, for one valid use of the op."""
        return self._set("details", describe)

    def suggestions(self, suggest: Suggestions) -> Suggestions:
        """Values to complete for an attribute, each with a short note: `(its name, the operands' types so far)`."""
        return self._set("suggestions", suggest)

    def inference(self, infer: OpSyntax) -> OpSyntax:
        """Gives the types that neither the syntax nor the catalog's relations do."""
        return self._set("inference", infer)

    def requirement(self, requires: Callable[[Statement], Requirement]) -> Callable[[Statement], Requirement]:
        """What one variant needs beyond the op's `requires`."""
        return self._set("variant_requires", requires)

    def limits(self, *limits: Limit) -> Ops:
        """What PTX asks of the operands' values. A limit on an optional operand holds where that is given."""
        self.variant_limits(lambda op: limits)
        return self

    def variant_limits(self, limits: Limits) -> Limits:
        """Limits that depend on the variant. It is asked about valid ops whose types are all known."""
        for op in self._ops:
            op.limits.append(limits)
        return limits

    def effects(self, *effects: Effect) -> Ops:
        """What running the op does, beside giving its results. With no argument it says that the op does nothing."""
        for op in self._ops:
            op.effects = (*(op.effects or ()), *effects)
        return self

    def variant_effects(self, effects: Effects) -> Effects:
        """Effects that depend on the variant. It is asked about valid ops whose types are all known."""
        for op in self._ops:
            op.variant_effects.append(effects)
        return effects

    def isa(self, section: str) -> Ops:
        """The anchor of the op's section in the PTX ISA manual, where that is not its family's."""
        for op in self._ops:
            op.isa_section = section
        return self

    def lowering(self, lower: Lowering) -> Lowering:
        return self._set("lowering", lower)

    def rule(self, check: LocalRule) -> LocalRule:
        """A rule on the op's own text. Its verdict is cached with the statement.

        It runs once the signature has passed, and only where no type is unknown or foreign. Checking stops at the
        first `mlir/` error that any rule yields, so the code after it can assume that the condition held.
        """
        for op in self._ops:
            op.rules.append(check)
        return check

    def context_rule(self, check: ContextRule) -> ContextRule:
        """A rule that looks beyond the op. It runs where the op is valid; whatever else it reads may not be.

        It is run again after an edit to: an operand's definition, the op's regions, a neighbouring op, a label or
        branch of its region, or a symbol. It must not depend on anything else, but for the ops around it.
        """
        for op in self._ops:
            op.context_rules.append(check)
        return check


class Family:
    def __init__(self, *, isa: str = "", effects: Iterable[Effect] | None = None) -> None:
        """`isa` and `effects` hold for each of its ops that does not state its own."""
        self._isa, self._effects = isa, None if effects is None else tuple(effects)
        self.knowledge: list[OpKnowledge] = []
        self.directives: dict[str, CustomDirective] = {}
        self.literal_syntaxes: dict[str, LiteralSyntax] = {}
        self.literal_rules: dict[str, LiteralRule] = {}
        self.attribute_rules: dict[str, AttributeRule] = {}
        self.argument_rules: dict[str, Callable[[Statement, int, str], Iterable[Finding]]] = {}
        self.type_conversions: dict[str, TypeConversion] = {}
        self.attribute_docs: dict[str, str] = {}  # hover text for attributes such as `nvvm.kernel`
        self.attribute_releases: dict[str, int] = {}  # the first MLIR release that has one of those, if after 22
        self.case_docs: dict[str, dict[str, str]] = {}

    def op(self, name: str, doc: str = "", *, requires: Requirement | None = None) -> Ops:
        """`doc` is the hover text, in Markdown."""
        return self.ops({name: doc}, requires=requires)

    def ops(self, names: Iterable[str] | dict[str, str], *, requires: Requirement | None = None) -> Ops:
        """Several ops; a dictionary gives each its hover text."""
        docs = names if isinstance(names, dict) else dict.fromkeys(names, "")
        added = [OpKnowledge(name, doc, requires, self._isa, self._effects) for name, doc in docs.items()]
        self.knowledge += added
        return Ops(added)

    def cases(self, enum: str, meanings: dict[str, str]) -> None:
        """What each case of an enum means; `enum` is its name in the catalog, such as "MemScopeKind"."""
        self.case_docs[enum] = meanings

    def directive(self, name: str) -> Callable[[F], F]:
        """A `custom<name>(...)` of this dialect's formats: `(p, *names of the arguments)`."""
        return _into(self.directives, name)

    def literal_syntax(self, *literals: str) -> Callable[[F], F]:
        """The hand-written body of a type or attribute such as "!llvm.struct": `(reader) -> value`."""
        return _into(self.literal_syntaxes, *literals)

    def literal_rule(self, *literals: str) -> Callable[[F], F]:
        """A rule on a type or attribute such as "#nvvm.target", wherever it is written: `(value, span)`."""
        return _into(self.literal_rules, *literals)

    def attribute_rule(self, *names: str) -> Callable[[F], F]:
        """A rule on any op that carries an attribute such as `nvvm.kernel`: `(op, name)`."""
        return _into(self.attribute_rules, *names)

    def argument_rule(self, *names: str) -> Callable[[F], F]:
        """A rule on a function whose argument carries such an attribute: `(op, argument's position, name)`."""
        return _into(self.argument_rules, *names)

    def type_conversion(self, *names: str) -> Callable[[F], F]:
        """The LLVM type for a type such as "nvgpu.mbarrier.token": `(type, convert) -> type`."""
        return _into(self.type_conversions, *names)


def _into(table: dict[str, Any], *keys: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        table.update(dict.fromkeys(keys, function))
        return function

    return register
