"""Runs the tables that Lark has compiled from a grammar. Importing Lark takes longer than a whole run of `mlir-opt`."""

from __future__ import annotations

import json
from typing import Any

from nvvm_grammar import FOLDER
from nvvm_lsp.ir.records import Record

END = "$END"


class Rule(Record):
    name: str
    size: int
    # The position of each symbol that it keeps, and whether that is a list to splice in. None is an absent `[x]`.
    children: list[tuple[int, bool] | None]
    builder: str  # the method that makes its value; without one, the value is the list of its children
    passes_only_child: bool  # Lark's `?rule`

    def value(self, symbols: list[Any], builders: object) -> Any:
        children: list[Any] = []
        for child in self.children:
            if child is None or not child[1]:
                children.append(child and symbols[child[0]])
            elif children:
                children += symbols[child[0]]
            else:
                children = symbols[child[0]]  # not a copy, which keeps a long list linear
        if self.passes_only_child and len(children) == 1:
            return children[0]
        return getattr(builders, self.builder)(*children) if self.builder else children


class Grammar:
    def __init__(self, name: str, builders: object) -> None:
        tables = json.loads((FOLDER / "tables" / f"{name}.json").read_bytes())
        self.builders = builders
        self.patterns: dict[str, str] = tables["patterns"]  # each terminal's regular expression
        self.literals: dict[str, str] = tables["literals"]  # the terminal for each keyword and punctuation mark
        self.starts: dict[str, tuple[int, int]] = tables["starts"]  # the first and the last state
        self.rules = [Rule(*facts) for facts in tables["rules"].values()]
        # By symbol: the next state, or for a negative number the complement of the rule that ends here.
        self.states: list[dict[str, int]] = list(tables["states"].values())


class Parse:
    """Takes one token at a time."""

    def __init__(self, grammar: Grammar, start: str) -> None:
        self._grammar = grammar
        first, self._last = grammar.starts[start]
        self.stack = [first]
        self._values: list[Any] = []

    @property
    def choices(self) -> dict[str, int]:
        """The symbols that may come next, and some that `feed` will refuse."""
        return self._grammar.states[self.stack[-1]]

    @property
    def result(self) -> Any:
        """Once `END` has been taken."""
        return self._values[-1]

    def feed(self, terminal: str, value: object = None) -> bool:
        """Whether the token fits."""
        if not self._reduce(terminal, self.stack, self._values):
            return False
        if terminal != END:
            self.stack.append(self.choices[terminal])
            self._values.append(value)
        return True

    def acceptable(self) -> set[str]:
        return {symbol for symbol in self.choices if symbol.isupper() and self._reduce(symbol, list(self.stack), None)}

    def _reduce(self, terminal: str, stack: list[int], values: list[Any] | None) -> bool:
        """Ends the rules that end before the terminal, and says whether it then fits."""
        states, rules = self._grammar.states, self._grammar.rules
        while not (terminal == END and stack[-1] == self._last):
            action = states[stack[-1]].get(terminal)
            if action is None or action >= 0:
                return action is not None
            rule = rules[~action]
            del stack[len(stack) - rule.size :]
            stack.append(states[stack[-1]][rule.name])
            if values is not None:
                first = len(values) - rule.size
                values[first:] = [rule.value(values[first:], self._grammar.builders)]
        return True
