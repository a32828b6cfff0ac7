"""Makes a statement of the parts that an `OpParser` has collected, inferring the types that the syntax left out."""

from __future__ import annotations

from nvvm_lsp.catalog.constraints import satisfies
from nvvm_lsp.catalog.relations import derive
from nvvm_lsp.catalog.specs import AttributeSpec, ValueSpec
from nvvm_lsp.ir.attributes import UNIT, Attribute, EnumAttr, IntegerAttr, TypeAttr
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Binding, Kind, Operand, Result, Statement, Successor
from nvvm_lsp.ir.types import I1, UNKNOWN, Type
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.builtin_literals import scalar_type
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.generic_form import REGIONS, SUCCESSORS
from nvvm_lsp.syntax.grouping import grouped
from nvvm_lsp.syntax.op_parser import OPERANDS, RESULTS, OpParser, Typed, Use
from nvvm_lsp.syntax.reader import Reader


def known_statement(p: OpParser, *, generic: bool) -> Statement:
    spec = p.spec
    _group_everything(p, generic)
    if not generic:
        _infer_types(p)
    operand_groups = {name: _operands(p, p.uses.get(name, []), p.types.get(name, [])) for name in spec.operands}
    result_groups = {name: _results(p, p.types.get(name, [])) for name in spec.results}
    for name, group in result_groups.items():
        if len(group) != 1 and (
            spec.results[name].arity == "single" or (group and spec.results[name].arity == "optional")
        ):
            raise SyntaxFault(rules.COUNT.at(p.name_span, f"`{spec.name}` has one result here, not {len(group)}"))
    for attribute in spec.attributes.values():
        if (value := normalized(attribute, p.attributes.get(attribute.name))) is not None:
            p.attributes[attribute.name] = value
        elif attribute.is_unit:
            p.attributes.pop(attribute.name, None)
    operands = tuple(operand for group in operand_groups.values() for operand in group)
    results = tuple(result for group in result_groups.values() for result in group)
    statement = _statement(p, Kind.KNOWN, spec.name, operands, results)
    statement.traits, statement.generic = spec.traits, generic
    statement.release, statement.property_keys = p.release, p.property_keys
    statement.operand_groups, statement.result_groups = operand_groups, result_groups
    statement.successors = _successors(p, [one for name in spec.successors for one in p.successors.get(name, ())])
    statement.region_groups = {name: tuple(p.region_groups.get(name, ())) for name in spec.regions}
    return statement


def foreign_statement(p: OpParser, name: str) -> Statement:
    operands = _operands(p, p.uses[OPERANDS], p.types[OPERANDS])
    statement = _statement(p, Kind.FOREIGN, name, operands, _results(p, p.types[RESULTS]))
    statement.generic = True
    statement.successors = _successors(p, p.successors.get(SUCCESSORS, []))
    return statement


def opaque_statement(p: OpParser, name: str) -> Statement:
    results = (Result(UNKNOWN, p.name_span.shifted(-p.origin)),) * sum(count for _, count in p.result_names)
    statement = _statement(p, Kind.OPAQUE, name, (), results)
    statement.successors = _successors(p, p.successors.get(SUCCESSORS, []))
    return statement


def _statement(
    p: OpParser, kind: Kind, name: str, operands: tuple[Operand, ...], results: tuple[Result, ...]
) -> Statement:
    back, bindings, first = -p.origin, [], 0
    for result_name, count in p.result_names:
        types = tuple(result.type for result in results[first : first + count])
        bindings.append(Binding(result_name.hole, result_name.span.shifted(back), types, first))
        first += count
    if bindings and first != len(results):
        span = p.result_names[0][0].span.through(p.result_names[-1][0].span)
        found = counted(len(results), "result") if results else "no result"
        raise SyntaxFault(
            rules.RESULT_NAMES.at(span, f"this names {counted(first, 'value')}, but `{name}` has {found}")
        )
    return Statement(
        kind,
        name,
        p.name_span.shifted(back),
        holes=tuple([hole.shifted(back) for hole in p.holes]),
        bindings=tuple(bindings),
        operands=operands,
        results=results,
        attributes=p.attributes,
        attribute_spans={key: span.shifted(back) for key, span in p.attribute_spans.items()},
        key_spans={key: span.shifted(back) for key, span in p.key_spans.items()},
        has_location=p.has_location,
        location_aliases=location_aliases(p),
    )


def location_aliases(p: OpParser) -> tuple[tuple[str, Span], ...]:
    return tuple([(name, span.shifted(-p.origin)) for name, span in p.location_aliases])


def _successors(p: OpParser, successors: list[Successor]) -> tuple[Successor, ...]:
    return tuple([Successor(label, span.shifted(-p.origin)) for label, span in successors])


def _results(p: OpParser, types: list[Typed]) -> tuple[Result, ...]:
    return tuple([Result(type_, (span or p.name_span).shifted(-p.origin)) for type_, span in types])


def _operands(p: OpParser, uses: list[Use], types: list[Typed]) -> tuple[Operand, ...]:
    _require_a_type_each(p, len(uses), types)
    back = -p.origin
    return tuple(
        [
            Operand(use.hole, use.number, type_, use.span.shifted(back), (span or use.span).shifted(back))
            for use, (type_, span) in zip(uses, types, strict=True)
        ]
    )


def _require_a_type_each(p: OpParser, count: int, types: list[Typed]) -> None:
    if count != len(types):
        spans = [typed.span for typed in types if typed.span] or [p.name_span]
        message = f"this lists {counted(len(types), 'type')} for {counted(count, 'operand')}"
        raise SyntaxFault(rules.TYPE_COUNT.at(Span(spans[0].start, spans[-1].end), message))


def _arities(specs: dict[str, ValueSpec]) -> dict[str, str]:
    return {name: spec.arity for name, spec in specs.items()}


def _group_everything(p: OpParser, generic: bool) -> None:
    spec = p.spec
    flat_types = p.types.pop(OPERANDS, None)
    if flat_types is not None:
        _require_a_type_each(p, sum(map(len, p.uses.values())), flat_types)
    if OPERANDS in p.uses:
        p.uses = grouped(p, "operand", _arities(spec.operands), p.uses[OPERANDS])
    if flat_types is not None:
        remaining = iter(flat_types)
        p.types |= {name: [next(remaining) for _ in p.uses.get(name, ())] for name in spec.operands}
    if RESULTS in p.types:
        p.types |= grouped(p, "result", _arities(spec.results), p.types.pop(RESULTS))
    if generic:
        regions = {name: "variadic" if region.variadic else "single" for name, region in spec.regions.items()}
        p.region_groups = grouped(p, "region", regions, p.region_groups.get(REGIONS, []))
        targets = {name: "variadic" if target.variadic else "single" for name, target in spec.successors.items()}
        p.successors = grouped(p, "successor", targets, p.successors.get(SUCCESSORS, []))


def _infer_types(p: OpParser) -> None:
    spec = p.spec
    counts = {name: len(p.uses.get(name, ())) for name in spec.operands}
    counts |= {name: int(result.arity == "single") for name, result in spec.results.items()}
    values = spec.operands | spec.results
    if len(p.types) == len(values):
        return
    for name, value in values.items():
        if value.type and name not in p.types:
            p.add_types(name, [_spelt_type(p.reader, value.type)] * counts[name])
    _apply_relations(p, counts)
    if inference := p.reader.language.families.type_inference(spec.name):
        inference(p)
        _apply_relations(p, counts)
    for name, count in counts.items():
        if name not in p.types:
            # Where no relation gives the number of results, the names before `=` do.
            named = sum(size for _, size in p.result_names) if list(spec.results) == [name] and spec.relations else 0
            p.add_types(name, [UNKNOWN] * (named if values[name].arity == "variadic" and named else count))


def _apply_relations(p: OpParser, counts: dict[str, int]) -> None:
    known = -1
    while known != len(p.types):
        known = len(p.types)
        for kind, *names in p.spec.relations:
            if kind == "same-type":
                source = next(filter(None, (_source(p, name) for name in names)), None)
                for name in names if source else ():
                    if source and name in counts and name not in p.types:
                        p.add_types(name, [source] * counts[name])
            elif not kind.startswith("same-") and names[1] not in p.types and (source := _source(p, names[0])):
                derived = derive(kind, source.type)
                if derived is not None:
                    repeated = kind in ("inputs", "results", "spread")
                    p.add_types(names[1], [Typed(one, source.span) for one in derived] * (repeated or counts[names[1]]))


def _source(p: OpParser, name: str) -> Typed | None:
    if p.types.get(name):
        return p.types[name][0]
    value = p.attributes.get(name)
    if value is None:
        return None
    return Typed(
        value.value if isinstance(value, TypeAttr) else getattr(value, "type", UNKNOWN), p.attribute_spans.get(name)
    )


def _spelt_type(reader: Reader, text: str) -> Type:
    return reader.language.types.get(text) or Reader(reader.language, text, 0, len(text), {}).type()


def normalized(spec: AttributeSpec, value: Attribute | None) -> Attribute | None:
    """Fills in a default, and gives an enum that is stored as an integer its case."""
    if value is None:
        if isinstance(spec.default, str):
            return EnumAttr((spec.default,), spec.definition)
        return None if spec.default is None else IntegerAttr(int(spec.default), scalar_type(spec.type) or UNKNOWN)
    if spec.is_unit and spec.type == "i1" and isinstance(value, IntegerAttr) and value.type == I1:
        return UNIT if value.value else None  # a unit property, which the generic form prints as a boolean
    if spec.enum and not spec.definition and isinstance(value, IntegerAttr) and satisfies(value, spec.constraint):
        cases = spec.enum.cases_of(value.value)
        return value if cases is None else EnumAttr(cases)
    return value
