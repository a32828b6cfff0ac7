"""A cursor over tokens that remembers what was asked of the current one.

That memory is the text of a syntax error, and at the end of a half-typed line it is the completion list.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NoReturn, TypeVar

from nvvm_lsp.catalog.specs import DefinitionSpec, EnumSpec
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.wording import code_list, did_you_mean, nearest, one_of
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.builtin_literals import InvalidLiteralError, integer_value, symbol_name, unescaped
from nvvm_lsp.syntax.tokens import END, INTEGER, RESULT_LIST, STRING, SYMBOL, TOKEN, WORD

T = TypeVar("T")
MAX_NESTING = 500
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_RESULT_LIST = re.compile(RESULT_LIST)
_BRACKET = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|->|[(\[{<>}\])]')


class SyntaxFault(Exception):
    """Ends the parse of one statement. The finding's span is in the document."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Wanted(Record):
    """Something that is no fixed word, such as "a type"."""

    description: str
    part: str = ""  # the op's operand or attribute that it would be


A_VALUE, A_TYPE, AN_ATTRIBUTE, AN_OP = "a value", "a type", "an attribute", "an op"
A_NEW_VALUE = "a value name"
A_KEY, A_BLOCK, A_SYMBOL = "an attribute name", "a block such as `^exit`", "a name such as `@name`"


Style = Literal["bare", "quoted", "body", "full", "integer"]


class EnumChoice(Record):
    """A case of an enum can stand here, written in this style."""

    enum: EnumSpec
    style: Style = "bare"
    definition: DefinitionSpec | None = None  # for the full style
    type: str = ""  # for the integer style

    def spellings(self) -> dict[str, str]:
        cases = {case: number for case, number in self.enum.cases.items() if case}
        if self.style == "body":
            return {case: f"<{case}>" for case in cases}
        if self.definition:
            return {case: self.definition.spelling(case) for case in cases}
        if self.style == "integer":
            return {case: f"{number} : {self.type}" for case, number in cases.items()}
        return {case: f'"{case}"' if self.style == "quoted" or not case[0].isalpha() else case for case in cases}


Expectation = str | Wanted | EnumChoice


class Cursor:
    def __init__(self, text: str, start: int, limit: int) -> None:
        self.text = text
        self.limit = limit
        self.kind = self.token = ""
        self.start = self.end = self.previous_start = self.previous_end = start
        self.expected: list[Expectation] = []
        self.reach = start  # how far a search for a closing bracket went in vain
        self._never_closed: dict[tuple[int, int], int] = {}  # that reach, by the bracket's offset and the limit
        self.depth = 0
        self.advance()

    def advance(self) -> str:
        """Moves to the next token, and returns the one that was current."""
        passed = self.token
        self.previous_start, self.previous_end = self.start, self.end
        match = TOKEN.match(self.text, self.end, self.limit)
        assert match is not None and match.lastgroup is not None
        self.kind = kind = match.lastgroup
        self.token = match[kind]
        self.start, self.end = match.span(kind)
        self.expected = []
        return passed

    def seek(self, offset: int, token_start: int | None = None) -> None:
        """Goes on as if a token had just ended at `offset`."""
        self.start, self.end = min(self.start, offset) if token_start is None else token_start, offset
        self.advance()

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    def since(self, start: int) -> Span:
        return Span(start, max(start, self.previous_end))

    def followed_by(self, text: str) -> bool:
        """Whether `text` touches the end of the current token."""
        return self.text.startswith(text, self.end, self.limit)

    @property
    def starts_line(self) -> bool:
        gap = self.text[self.previous_end : self.start]
        return "\n" in gap or "\r" in gap

    @property
    def at_result_list(self) -> bool:
        """Whether `%x =` starts here, and with it another op."""
        return _RESULT_LIST.match(self.text, self.start, self.limit) is not None

    def at(self, literal: str) -> bool:
        if self.token == literal:
            return True
        self.expected.append(literal)
        return False

    def at_kind(self, kind: str, description: str, part: str = "") -> bool:
        if self.kind == kind:
            return True
        self.expected.append(Wanted(description, part))
        return False

    def accept(self, literal: str) -> bool:
        if self.token == literal:
            self.advance()
            return True
        self.expected.append(literal)
        return False

    def expect(self, *literals: str) -> None:
        """The literals, one after the other."""
        for literal in literals:
            if not self.accept(literal):
                self.fail()

    def take(self, kind: str, description: str) -> str:
        if not self.at_kind(kind, description):
            self.fail()
        return self.advance()

    def fail(self) -> NoReturn:
        """Reports the current token against everything that was asked of it."""
        wanted = one_of(dict.fromkeys(map(_describe, self.expected))) if self.expected else "something else"
        if self.kind == END:
            self.reject(f"expected {wanted} after this", Span(self.previous_start, self.previous_end))
        if self.token == '"':
            self.reject("this string has no closing quote on its line", self.span)
        if self.token == "\x1b":
            self.reject("this is a terminal colour code, which came with pasted output; remove it", self.span)
        shown = repr(self.token)[1:-1] if not self.token.isprintable() else self.token[:40]
        words = [literal for literal in self.expected if isinstance(literal, str) and literal[0].isalpha()]
        meant = nearest(self.token, words if self.kind == WORD else ())
        message = f"expected {wanted}, not `{shown}`"
        raise SyntaxFault(rules.SYNTAX.at(self.span, message, fix=meant.fix, safe=meant.is_certain))

    def reject(self, message: str, span: Span) -> NoReturn:
        raise SyntaxFault(rules.SYNTAX.at(span, message))

    def too_deep(self) -> NoReturn:
        raise SyntaxFault(rules.NESTING_LIMIT.at(self.span, f"this nests more than {MAX_NESTING} levels deep"))

    @contextmanager
    def literal_errors(self, start: int) -> Iterator[None]:
        try:
            yield
        except InvalidLiteralError as error:
            raise SyntaxFault(rules.INVALID_LITERAL.at(self.since(start), str(error))) from None

    @contextmanager
    def limited(self, limit: int) -> Iterator[None]:
        """Hides the text from `limit` on. Seek after entering and after leaving, to read the current token anew."""
        outer, self.limit = self.limit, limit
        try:
            yield
        finally:
            self.limit = outer

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self.depth >= MAX_NESTING:
            self.too_deep()
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def separated(self, element: Callable[[], T]) -> list[T]:
        """Reads one or more elements with commas between them."""
        found = [element()]
        while self.accept(","):
            found.append(element())
        return found

    def enclosed(self, opener: str, element: Callable[[], T]) -> list[T]:
        """Any number, with commas, in brackets."""
        self.expect(opener)
        found = [] if self.at(CLOSERS[opener]) else self.separated(element)
        self.expect(CLOSERS[opener])
        return found

    def integer(self) -> int:
        with self.literal_errors(self.start):
            sign = self.advance() if self.token == "-" else ""
            return integer_value(sign + self.take(INTEGER, "an integer"))

    def string(self) -> str:
        with self.literal_errors(self.start):
            return unescaped(self.take(STRING, "a string"))

    def symbol_name(self) -> str:
        with self.literal_errors(self.start):
            return symbol_name(self.take(SYMBOL, A_SYMBOL))

    def at_case(self, enum: EnumSpec) -> bool:
        if self.token in enum.cases and self.kind == WORD:
            return True
        self.expected.append(EnumChoice(enum))
        return False

    def enum_cases(self, enum: EnumSpec, style: Literal["bare", "quoted"] = "bare") -> tuple[str, ...]:
        """Reads one case, or for a bit enum several."""
        cases = self._cases(enum, style)
        while enum.separator and self.accept(enum.separator):
            cases += self._cases(enum, style)
        return tuple(cases)

    def _cases(self, enum: EnumSpec, style: Literal["bare", "quoted"]) -> list[str]:
        """Reads the cases of one token: a string can hold several."""
        choice = EnumChoice(enum, style)
        if self.kind != STRING and (self.kind != WORD or style == "quoted"):
            self.expected.append(choice)
            self.fail()
        text = self.token.strip('"')
        words = [word.strip() for word in text.split(enum.separator)] if enum.separator else [text]
        for word in words:
            if word not in enum.cases:
                spellings = choice.spellings()
                meant = nearest(word, spellings)
                message = f"`{word}` is not one of {code_list(spellings)}{did_you_mean(meant.word)}"
                fix = spellings[meant.fix] if meant.fix and len(words) == 1 else None
                raise SyntaxFault(rules.UNKNOWN_ENUM_CASE.at(self.span, message, fix=fix, safe=meant.is_certain))
        self.advance()
        return words

    def bracketed_text(self) -> str:
        """Skips from the current opening bracket to its partner, and returns the text, brackets included."""
        start, open_brackets = self.start, list[tuple[str, int]]()
        for match in (
            () if (start, self.limit) in self._never_closed else _BRACKET.finditer(self.text, start, self.limit)
        ):
            bracket = match[0]
            if bracket in CLOSERS:
                open_brackets.append((CLOSERS[bracket], match.start()))
            elif bracket == open_brackets[-1][0]:
                open_brackets.pop()
                if not open_brackets:
                    self.seek(match.end())
                    return self.text[start : match.end()]
            elif bracket in (")", "]", "}"):  # a stray `>` is a comparison
                self._give_up(open_brackets, match.end())
                break
        else:
            self._give_up(open_brackets, self.limit)
        self.reach = max(self.reach, self._never_closed[start, self.limit])
        self.reject(f"this `{self.token}` is never closed", self.span)

    def _give_up(self, open_brackets: list[tuple[str, int]], reach: int) -> None:
        """A search from any of these would end in the same place, so none is made again."""
        self._never_closed.update(((start, self.limit), reach) for _, start in open_brackets)


def _describe(expectation: Expectation) -> str:
    if isinstance(expectation, EnumChoice):
        spellings = list(expectation.spellings().values())
        return f"one of {code_list(spellings)}" if len(spellings) <= 8 else f"a case such as `{spellings[0]}`"
    return expectation.description if isinstance(expectation, Wanted) else f"`{expectation}`"
