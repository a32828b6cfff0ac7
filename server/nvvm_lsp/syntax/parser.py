"""Parses runs of statements and the regions inside them. A mistake costs one statement and gives one finding."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from nvvm_lsp.ir.attributes import TypeAttr
from nvvm_lsp.ir.findings import Finding, internal_failure, log_failure
from nvvm_lsp.ir.operations import MOST_SHARED_NAMES, Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.syntax import constants, rules
from nvvm_lsp.syntax.cursor import MAX_NESTING, Expectation, SyntaxFault
from nvvm_lsp.syntax.language import Aliases, CachedLine, Language
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.recovery import line_end
from nvvm_lsp.syntax.statements import read_statement, relative, skim_statement
from nvvm_lsp.syntax.tokens import END, FINAL_LOCATION, VALUE_NAME, WHOLE_LINE


class _RegionRefusedError(Exception):
    pass


class ParseStoppedError(Exception):
    """A `Watch` raises it to end the parse."""


# Is told of each broken op, whose offset is still the document's, with the aliases so far.
Watch = Callable[[Operation, Aliases], None]


def define_alias(aliases: Aliases, statement: Statement) -> None:
    value = statement.attributes["value"]
    aliases.setdefault(
        statement.name, value.value if statement.name[0] == "!" and isinstance(value, TypeAttr) else value
    )


class Parser:
    def __init__(self, language: Language, text: str, start: int, limit: int, aliases: Aliases, depth: int = 0) -> None:
        self.language = language
        self.reader = Reader(language, text, start, limit, aliases)
        self.reader.depth = depth
        self.watch: Watch | None = None
        # A broken op is read twice. Without this, nested ones would be read an exponential number of times.
        self._regions: dict[tuple[int, int], Region] = {}
        self._gave_up = False  # at the nesting limit, which leaves every op around that place unfinished
        self._slow_until = 0  # the end of the last line that turned out not to be one op

    def items(self, base: int, stop: Callable[[int], bool] | None = None) -> list[Operation]:
        """Statements with offsets from `base`, up to a region's `}`, the end, or a start that `stop` accepts."""
        reader, cache, aliases = self.reader, self.language.lines, self.reader.aliases
        text, limit, top_level = reader.text, reader.limit, reader.depth == 0
        items: list[Operation] = []
        position = reader.start
        while position < limit and (top_level or text[position] != "}") and not (stop and stop(position)):
            # Nearly every op fills one line that has been seen before, so this path skips even the lexer.
            if position >= self._slow_until and (line := WHOLE_LINE.match(text, position, limit)):
                code, location = line[1], ""
                if code[-1] == ")" and (final := FINAL_LOCATION.match(code, code.rfind(" loc(") + 1)) and final.start():
                    code, location = code[: final.start()].rstrip(" "), final[0]
                parts = VALUE_NAME.split(code)
                key, names = "%".join(parts[::2]), parts[1::2]
                cached = cache.get(key)
                if cached is None or (cached.aliases and any(aliases.get(n) is not v for n, v in cached.aliases)):
                    cached = self._line(position, position + len(code), key, len(names))
                if (
                    cached is not None
                    and len(names) == len(cached.statement.holes)
                    and not (location and (cached.tail or cached.statement.has_location))
                ):
                    items.append(op := Operation(cached.statement, names, position - base, len(line[1]) - cached.tail))
                    op.location, position = location, line.end()
                    continue
            if position >= self._slow_until:  # or each op of a long line would scan all that follows it
                self._slow_until = line_end(text, position)
            items.append(item := self._statement(position, top_level))
            item.offset -= base
            if item.statement.kind is Kind.ALIAS:
                define_alias(aliases, item.statement)
            position = reader.start
        reader.seek(position)
        return items

    def read_up_to_limit(self) -> tuple[OpParser, list[Expectation]]:
        """Reads as far as the limit allows: what the statement has so far, and what could come next."""
        reader = self.reader
        p = self._start(reader.start)
        return p, self._expected(lambda: read_statement(p, top_level=reader.depth == 0))

    def first_statement(self) -> Operation | Finding | None:
        """Without recovery: the op, or its mistake of syntax, or None where its syntax is unknown."""
        return self._attempt(self.reader.start, self.reader.depth == 0)

    def expected_after_attribute(self) -> list[Expectation]:
        return self._expected(self.reader.attribute)

    def _expected(self, read: Callable[[], object]) -> list[Expectation]:
        with suppress(SyntaxFault):
            read()
        return self.reader.expected if self.reader.kind == END else []

    def _line(self, start: int, end: int, key: str, name_count: int) -> CachedLine | None:
        """The op that fills exactly this line, if one does."""
        language, (pattern, digits) = self.language, constants.pattern_of(key) or (None, "")
        model = language.constants.get(pattern) if pattern else None
        if model and (statement := constants.with_value(model.statement, digits)):
            cached = CachedLine(statement, model.tail, ())
        elif read := self._read_line(start, end, name_count):
            cached, line = read, self.reader.text[start:end]
            if pattern and not read.aliases and constants.is_model(read.statement, line, pattern):
                language.constants[pattern] = read
        else:
            return None
        language.verify(cached.statement)
        language.lines[key] = cached
        return cached

    def _read_line(self, start: int, end: int, name_count: int) -> CachedLine | None:
        reader = self.reader
        if reader.text[start] in "^#!{}" or reader.text[end - 1] == "{" or name_count > MOST_SHARED_NAMES:
            return None
        try:
            with reader.limited(end):
                reader.seek(start)
                reader.aliases_read = []
                statement = read_statement(OpParser(reader, _refuse_region), top_level=False)
        except (SyntaxFault, _RegionRefusedError, RecursionError):
            return None
        except Exception as error:  # `_attempt` reads the line next, and reports the failure at its op
            log_failure(error)
            return None
        if statement is None or reader.kind != END or len(statement.holes) != name_count:
            return None
        return CachedLine(statement, end - reader.previous_end, tuple(reader.aliases_read))

    def _start(self, start: int) -> OpParser:
        self.reader.seek(start)
        return OpParser(self.reader, partial(self._region, start))

    def _attempt(self, start: int, top_level: bool) -> Operation | Finding | None:
        p = self._start(start)
        try:
            statement = read_statement(p, top_level=top_level)
        except SyntaxFault as fault:
            return fault.finding
        except ParseStoppedError:
            raise
        except RecursionError:  # nesting that no bracket shows, as in a sum of thousands of terms
            return rules.NESTING_LIMIT.at(p.name_span, f"this nests more than {MAX_NESTING} levels deep")
        except Exception as error:
            return internal_failure(p.name_span, error)
        if statement is None:
            return None
        self.language.verify(statement)
        return self._operation(p, statement)

    def _statement(self, start: int, top_level: bool) -> Operation:
        reader = self.reader
        outer_reach, reader.reach = reader.reach, start
        outcome = self._attempt(start, top_level)
        if not isinstance(outcome, Operation):
            reader.reach = max(reader.reach, reader.end + 1)
            outcome = self._recover(start, top_level, outcome)
            outcome.reach = reader.reach - start
            if self.watch and outcome.statement.findings:
                self.watch(outcome, reader.aliases)
        reader.reach = outer_reach
        return outcome

    def _recover(self, start: int, top_level: bool, finding: Finding | None) -> Operation:
        reader, failed_at = self.reader, self.reader.start
        p = self._start(start)
        statement = skim_statement(p, top_level=top_level)
        end = reader.previous_end
        if finding and failed_at >= end and not p.regions:  # it ran into the next op
            finding = self._finding_within(Span(start, end), top_level) or finding
        if finding and not self._gave_up:
            if finding.span.end > end or finding.span.start < start:
                finding = finding.rule.at(Span(start, end), finding.message)
            statement.findings = (relative(finding, start),)
        return self._operation(p, statement)

    def _finding_within(self, span: Span, top_level: bool) -> Finding | None:
        """What is missing where the statement's own text stops."""
        reader = self.reader
        try:
            with reader.limited(span.end), suppress(_RegionRefusedError):
                reader.seek(span.start)
                read_statement(OpParser(reader, _refuse_region), top_level=top_level)
        except SyntaxFault as fault:
            return fault.finding
        except Exception as error:
            return internal_failure(span, error)
        finally:
            reader.seek(span.end)
        return None

    def _operation(self, p: OpParser, statement: Statement) -> Operation:
        return Operation(statement, p.names, p.origin, self.reader.previous_end - p.origin, p.regions)

    def _region(self, origin: int) -> Region:
        reader, start = self.reader, self.reader.start
        region = self._regions.get((origin, start))
        if region is None:
            region = self._regions[origin, start] = self._read_region(origin)
        reader.seek(start + region.length)
        return region

    def _read_region(self, origin: int) -> Region:
        reader, start = self.reader, self.reader.start
        if reader.depth >= MAX_NESTING:  # everything from here on is given up, as one statement
            self._gave_up = True
            too_deep = rules.NESTING_LIMIT.at(Span(0, 1), f"regions nest more than {MAX_NESTING} levels deep here")
            rest = Operation(Statement(Kind.OPAQUE, "", Span(0, 1), findings=(too_deep,)), (), 0, reader.limit - start)
            return Region(Span(start, reader.limit).shifted(-origin), [rest], closed=False)
        reader.advance()
        with reader.nested():
            items = self.items(start)
        return Region(Span(start, reader.end).shifted(-origin), items, closed=reader.kind != END)


def _refuse_region() -> Region:
    raise _RegionRefusedError
