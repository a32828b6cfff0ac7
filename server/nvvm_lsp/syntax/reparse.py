"""Brings a section's tree up to date after an edit, by parsing again only the statements that the edit touched.

The result must equal a fresh parse. It does because a statement depends only on its own lines, on the first line
of code after it, on the aliases above it, and, if it is opaque, on the text within its `reach`.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.syntax.language import Aliases, Language
from nvvm_lsp.syntax.parser import Parser, define_alias
from nvvm_lsp.syntax.recovery import line_end, line_start
from nvvm_lsp.syntax.tokens import END

_OFFSET = attrgetter("offset")


class Change(NamedTuple):
    """`added` took the place of `removed`, from `position` on among the region's items."""

    region: Region
    position: int
    removed: list[Operation]
    added: list[Operation]


def whole_lines(text: str, span: Span) -> Span:
    return Span(line_start(text, span.start), line_end(text, span.end))


def item_before(region: Region, offset: int) -> Operation | None:
    """The last item that starts at or before an offset of the document."""
    position = bisect_right(region.items, offset - region.start, key=_OFFSET)
    return region.items[position - 1] if position else None


def innermost_region(section: Region, span: Span) -> Region:
    """The deepest region that has the span between its braces."""
    region, start = section, section.start  # carried along, since each `start` walks up the whole tree
    while position := bisect_right(region.items, span.start - start, key=_OFFSET):
        item = region.items[position - 1]
        before = bisect_left(item.regions, span.start - start - item.offset, key=item.offset_of)
        if not before:
            break
        inner = item.regions[before - 1]
        start += item.offset + item.offset_of(inner)
        if span.end > start + inner.length - inner.closed:
            break
        region = inner
    return region


def aliases_before(section: Region, offset: int) -> Aliases:
    aliases: Aliases = {}
    for item in section.items[: bisect_left(section.items, offset - section.start, key=_OFFSET)]:
        if item.statement.kind is Kind.ALIAS:
            define_alias(aliases, item.statement)
    return aliases


def reparse(
    language: Language, section: Region, text: str, lines: Span, growth: int, opaque: Iterable[Operation]
) -> Change:
    """`lines` are the edited lines in the old text, `text` is the new text, and `opaque` the section's opaque ops."""
    starts = [start for op in opaque if (start := op.start) < lines.start <= start + op.reach]
    damage = Span(max(min(starts, default=lines.start), section.start), lines.end)
    region = innermost_region(section, damage)
    while (change := _reparse_within(language, section, region, text, damage, growth)) is None:
        assert region.owner is not None
        damage = Span(min(damage.start, region.owner.start), damage.end)
        region = region.owner.region
    grow(region, change.position + len(change.added), growth)
    region.index()
    return change


def _reparse_within(
    language: Language, section: Region, region: Region, text: str, damage: Span, growth: int
) -> Change | None:
    """Returns None where the region's own `}` has come or gone, so that its owner must be read again."""
    base, old = region.start, region.items
    touched = bisect_left(old, damage.start - base, key=lambda item: item.offset + item.length)
    first = max(touched - 1, 0)  # the statement before looked at the first line after it
    start = base + old[first].offset if touched else base + (region.owner is not None)
    depth = 0 if region.owner is None else 1 + sum(1 for _ in region.owner.ancestors())
    aliases = aliases_before(section, start)
    aliases_above = dict(aliases)
    resumed, aliases_changed = len(old), False

    def back_in_step(offset: int) -> bool:
        nonlocal resumed, aliases_changed
        if aliases_changed or offset - growth <= damage.end:
            return False
        position = bisect_left(old, offset - growth - base, key=_OFFSET)
        if position == len(old) or old[position].offset != offset - growth - base:
            return False
        if region is section and not _same_aliases(aliases, aliases_above, old[first:position]):
            aliases_changed = True  # all that follows is read again
            return False
        resumed = position
        return True

    parser = Parser(language, text, start, section.start + section.length + growth, aliases, depth)
    added = parser.items(base, back_in_step)
    if resumed == len(old) and region is not section:
        closed = parser.reader.kind != END
        if closed != region.closed or parser.reader.end != base + region.length + growth:
            return None
    if added and first < resumed and _is_unchanged(old[first], added[0]):  # so its findings stay too
        first, added = first + 1, added[1:]
    removed, old[first:resumed] = old[first:resumed], added
    return Change(region, first, removed, added)


def _is_unchanged(old: Operation, new: Operation) -> bool:
    plain = old.statement is new.statement and not old.statement.successors and "terminator" not in old.statement.traits
    return plain and (old.offset, old.names, old.location) == (new.offset, new.names, new.location)


def _same_aliases(new: Aliases, above: Aliases, passed: list[Operation]) -> bool:
    old = dict(above)
    for item in passed:
        if item.statement.kind is Kind.ALIAS:
            define_alias(old, item.statement)
    # Equality ignores how a value was spelt, but messages show that.
    return old.keys() == new.keys() and all(
        old[n] is v or (old[n] == v and str(old[n]) == str(v)) for n, v in new.items()
    )


def grow(region: Region, first_after: int, growth: int) -> None:
    """Lengthens the region and all around it, and moves its items from `first_after` on."""
    while True:
        region.length += growth
        for item in region.items[first_after:]:
            item.offset += growth
        if (owner := region.owner) is None:
            return
        owner.length += growth
        region = owner.region
        first_after = bisect_right(region.items, owner.offset, key=_OFFSET)
