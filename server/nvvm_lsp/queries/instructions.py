"""The PTX that one op becomes, found by lowering it alone. So it works whatever else in the file is broken."""

from __future__ import annotations

import re
from typing import NamedTuple

from nvvm_lsp.catalog.chips import Target
from nvvm_lsp.config.settings import Settings
from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.lowering import LoweringError, RejectedError, Request, Worker, lower
from nvvm_lsp.ir.attributes import LocationAttr
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.types import listed

# What only carries values into and out of the function around the op.
_PLUMBING = re.compile(r"(?:ld|st)\.param|mov\.\w+ [^,]+, (?:%(?:r|rs|rd|p)\d|\{|-?\d)|mov\.\w+ \{|ret;|//|$")
_ALIAS = re.compile(r"#[\w$-]+")


class Excerpt(NamedTuple):
    """A file whose one function holds just the op."""

    text: str
    start: int  # of the op
    settings: Settings


Instructions = tuple[str, list[str]]  # a chip, and the PTX for it


def excerpt_of(document: Document, op: Operation) -> Excerpt | None:
    """Returns None for an op that is no GPU instruction, or that cannot stand alone."""
    knowledge = document.toolchain.registry.op(op.name)
    if not (knowledge and knowledge.isa_link and op.statement.is_valid) or op.regions or op.statement.successors:
        return None
    settings = replace(document.settings, override=document.targets.at(op)[0], release=document.toolchain.release)
    return Excerpt(*_alone(document, op), settings)


async def instructions_of(excerpt: Excerpt, worker: Worker) -> Instructions | None:
    """None where the op cannot be lowered."""
    text, own, settings = excerpt
    for target in dict.fromkeys([settings.override, Target()]):  # failing the user's chip, one that has it
        alone = Document(text, replace(settings, override=target, fallback=Target()))
        try:
            lowered = await lower(alone, Request(), worker)
        except (RejectedError, LoweringError):
            continue
        lines = lowered.text.split("\n")
        code = [" ".join(lines[line].split()) for line, span in lowered.origins.items() if span.start == own]
        return lowered.target.chip, [line for line in code if not _PLUMBING.match(line)]
    return None


def _alone(document: Document, op: Operation) -> tuple[str, int]:
    """The text of the excerpt, and where the op starts in it. Constant operands stay constant."""
    source, statement = document.text, op.statement

    def from_name(one: Operation) -> Span:
        return Span(one.locate(one.statement.name_span).start, one.span.end)

    aliases = [alias for alias in document.section_at(op.start).aliases.values() if not alias.statement.findings]
    locations = {alias.name for alias in aliases if alias.statement.find("value", LocationAttr)}
    lines = [source[slice(*alias.span)] for alias in aliases if alias.name not in locations]
    arguments, constants, pieces, done = [], [], [], from_name(op).start
    for number, operand in enumerate(sorted(statement.operands)):
        value, span = op.value(operand), op.locate(operand.span)
        definer = value.defined_by if value else None
        if definer and "constant" in definer.statement.traits and "addressof" not in definer.name:
            constants.append(f"%in{number} = {source[slice(*from_name(definer))]}")
        else:
            arguments.append(f"%in{number}: {operand.type}")
        pieces += [source[done : span.start], f"%in{number}"]
        done = span.end
    count, types = len(statement.results), listed(statement.result_types)
    used = locations.intersection(_ALIAS.findall("\n".join([*lines, *constants, source[slice(*op.span)]])))
    lines[:0] = (f"{name} = loc(unknown)" for name in sorted(used))  # a dump has thousands that the op does not need
    head = "\n".join([*lines, f"func.func @op({', '.join(arguments)}) -> ({types}) {{", *constants, ""])
    returned = f"{', '.join(f'%out#{number}' for number in range(count))} : {types}" if count else ""
    body = f"%out:{count} = " * bool(count) + "".join(pieces) + source[done : op.span.end]
    return f"{head}{body}\nreturn {returned}\n}}\n", len(head)
