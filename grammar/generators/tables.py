"""Has Lark compile nvvm_grammar/<name>.lark, and writes the result to nvvm_grammar/tables/<name>.json."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lark import Lark
from lark.grammar import Rule, Terminal
from lark.lexer import PatternStr
from lark.parsers.lalr_analysis import Shift

from catalog_generator.records import Json
from generators.json_layout import in_sections
from nvvm_grammar import FOLDER

STARTS = {
    "assembly_format": ["start"],
    "mlir": ["whole_type", "whole_attribute", "whole_location", "whole_affine_expression", "whole_affine_map"],
}


def compiled(name: str) -> Lark:
    # Lark drops a terminal that no start reaches, and `token` reaches them all.
    grammar = (FOLDER / f"{name}.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", start=[*STARTS[name], "token"])


def rule_facts(rule: Rule) -> list[Any]:
    """The fields of `nvvm_lsp.syntax.lalr.Rule`."""
    symbols = iter(enumerate(rule.expansion))
    children: list[tuple[int, bool] | None] = []
    for is_absent in rule.options.empty_indices or [False] * len(rule.expansion):
        if is_absent:
            children.append(None)
            continue
        position, symbol = next(symbols)
        if not isinstance(symbol, Terminal):
            children.append((position, symbol.name.startswith("_")))
        elif rule.options.keep_all_tokens or not symbol.filter_out:
            children.append((position, False))
    builder = rule.alias or ("" if rule.origin.name.startswith("_") else rule.origin.name)
    return [rule.origin.name, len(rule.expansion), children, builder, rule.options.expand1 and not rule.alias]


def table_facts(name: str) -> dict[str, Json]:
    """States and rules are numbered in the order of a walk, since Lark's own numbers differ from run to run."""
    parser = compiled(name)
    table = parser.parser.parser._parse_table
    states = [table.start_states[start] for start in STARTS[name]]
    rules: list[Rule] = []
    rows = []
    for state in states:  # it grows
        actions = sorted(table.states[state].items())
        rows.append({on: _number(states, to) if kind is Shift else ~_number(rules, to) for on, (kind, to) in actions})
    literals = [terminal for terminal in parser.terminals if isinstance(terminal.pattern, PatternStr)]
    return {
        "patterns": {one.name: one.pattern.to_regexp() for one in parser.terminals if one not in literals},
        "literals": {one.pattern.value: one.name for one in literals},
        "starts": {start: [at, states.index(table.end_states[start])] for at, start in enumerate(STARTS[name])},
        "rules": {f"{number:03}": rule_facts(rule) for number, rule in enumerate(rules)},
        "states": {f"{number:03}": row for number, row in enumerate(rows)},
    }


def _number(known: list[Any], item: object) -> int:
    if item not in known:
        known.append(item)
    return known.index(item)


def texts() -> dict[Path, str]:
    return {FOLDER / "tables" / f"{name}.json": in_sections(table_facts(name)) for name in STARTS}
