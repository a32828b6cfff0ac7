"""What the thing at the cursor is."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable

from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.locations import Locations
from nvvm_lsp.documents.source_files import SourceFiles
from nvvm_lsp.ide.manuals import op_manual
from nvvm_lsp.ide.markdown import code_block
from nvvm_lsp.ide.names import definition_of, value_at
from nvvm_lsp.ide.origins import location_at, origin_text
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.type_facts import SPACE_NAMES, address_space
from nvvm_lsp.ir.types import UNKNOWN
from nvvm_lsp.queries.instructions import Excerpt, Instructions, excerpt_of
from nvvm_lsp.queries.partial_statement import EnumChoice, statement_up_to
from nvvm_lsp.queries.tokens import BANG, HASH, INTEGER, LABEL, STRING, SYMBOL, VALUE, WORD, Token, token_at

_SPACES = {
    "generic": "any of global, shared, constant or local memory; the hardware tells which from the address.",
    "global": "the device's memory, which every thread and the host can reach.",
    "shared": "on-chip memory that the threads of one block share, and that lasts as long as the block.",
    "constant": "read-only memory that the host sets, with a cache of its own.",
    "local": "one thread's private stack.",
    "tensor": "the tensor memory of sm_100 and later, which only `tcgen05` ops can reach.",
    "shared_cluster": "the shared memory of any block in this cluster.",
}
_GPU_SPACES = {"workgroup": "shared", "private": "local", "global": "global", "constant": "constant"}
_BEFORE_SPACE = re.compile(r"(?:\bptr<|\bmemref<[^<>]*(?:<[^<>]*>[^<>]*)*,|\b(?:addr_space|memorySpace)\s*=)\s*$")
_POINTER_SPACE = re.compile(r"<(\d{1,3})>")


async def hover(
    document: Document,
    offset: int,
    lower: Callable[[Excerpt], Awaitable[Instructions | None]],
    files: SourceFiles | None = None,
) -> tuple[Span, str] | None:
    """The token's span, and Markdown."""
    token, files = token_at(document, offset), files or SourceFiles()
    if located := location_at(document, offset):
        alias = _named(document, token) if token and token.kind == HASH else None
        return located[0], "\n\n".join(filter(None, [origin_text(located[1], files), alias]))
    op = document.operation_at(token.span.start) if token else None
    if token is None or op is None:
        return None
    tools = document.toolchain
    if op.locate(op.statement.name_span) == token.span and token.kind in (WORD, STRING):
        origin = origin_text(Locations(document).of(op), files, brief=True)  # before an edit can come in
        instructions = await lower(excerpt) if (excerpt := excerpt_of(document, op)) else None
        manual = op_manual(tools, op.name, op.statement, instructions)
        text: str | None = "\n\n---\n\n".join(filter(None, [origin, manual]))
    elif token.kind == VALUE:
        text = _value(document, token)
    else:
        text = (
            _address_space(document, token)
            or _named(document, token)
            or _case(document, token)
            or _key(document, token)
        )
    return (token.span, text) if text else None


def space_sentence(space: int | None) -> str:
    name = SPACE_NAMES.get(space) if space is not None else None
    return f"Address space {space}, **{name.replace('_', ' ')}**: {_SPACES[name]}" if name else ""


def _head(document: Document, op: Operation) -> str:
    """The op's text up to its first region."""
    return document.text[op.start : op.regions[0].start if op.regions else op.span.end].rstrip()


def _value(document: Document, token: Token) -> str | None:
    value = value_at(document, token)
    if value is None:
        return None
    typed = token.text if value.type is UNKNOWN else f"{token.text}: {value.type}"
    if value.block is None:
        line = document.lines.line_of(value.owner.start) + 1
        origin = f"Defined on line {line}:\n\n{code_block(_head(document, value.owner))}"
    else:
        origin = f"Argument {value.position} of {'its block' if value.block.label else f'the `{value.owner.name}`'}."
    return "\n\n".join(filter(None, [code_block(typed), space_sentence(address_space(value.type)), origin]))


def _named(document: Document, token: Token) -> str | None:
    definition = definition_of(document, token) if token.kind in (HASH, BANG, SYMBOL, LABEL) else None
    if definition is None:
        return None
    value = getattr(definition.statement.attributes.get("value"), "value", None) if token.kind == BANG else None
    space = space_sentence(address_space(value)) if value else ""
    return f"{code_block(_head(document, definition))}\n\n{space}".rstrip()


def _address_space(document: Document, token: Token) -> str:
    before = document.text[max(token.span.start - 200, 0) : token.span.start]
    if token.text in ("!llvm.ptr", "ptr"):
        space = _POINTER_SPACE.match(document.text, token.span.end)
        return space_sentence(int(space[1]) if space else 0)
    if token.kind == INTEGER and token.text.isdigit() and len(token.text) < 4 and _BEFORE_SPACE.search(before):
        return space_sentence(int(token.text))
    if token.text in _GPU_SPACES and before.endswith("#gpu.address_space<"):
        return space_sentence(next(number for number, name in SPACE_NAMES.items() if name == _GPU_SPACES[token.text]))
    return ""


def _case(document: Document, token: Token) -> str | None:
    so_far, case = statement_up_to(document, token.span.start), token.text.strip('"')
    for choice in so_far.expected if so_far and token.kind in (WORD, STRING) else ():
        if isinstance(choice, EnumChoice) and case in choice.enum.cases:
            meaning = document.toolchain.case_meanings(choice.enum).get(case)
            others = ", ".join(f"`{other}`" for other in choice.enum.cases if other and other != case)
            return "\n\n".join(filter(None, [f"### {case}", meaning, others and f"The other cases: {others}."]))
    return None


def _key(document: Document, token: Token) -> str | None:
    documentation = document.toolchain.registry.declaring(token.text).attribute_docs.get(token.text)
    return documentation and f"### {token.text}\n\n{documentation}"
