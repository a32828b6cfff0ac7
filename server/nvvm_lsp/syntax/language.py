"""What parsing needs besides the text: a catalog, the op families' knowledge, and caches that outlive a document."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.ir.attributes import Attribute
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import Type
from nvvm_lsp.syntax.builtin_literals import scalar_type
from nvvm_lsp.syntax.constants import Pattern

if TYPE_CHECKING:
    from nvvm_lsp.syntax.op_parser import OpParser
    from nvvm_lsp.syntax.reader import Reader

OpSyntax = Callable[["OpParser"], None]
CustomDirective = Callable[..., None]  # the parser, then the names of the directive's arguments
LiteralSyntax = Callable[["Reader"], Any]
Aliases = dict[str, Type | Attribute]  # by name, with its `!` or `#`

_MAX_CACHED = 200_000


class Families(Protocol):
    """The hand-written knowledge about ops. A literal is a dialect's type or attribute, named with its `!` or `#`."""

    def op_syntax(self, op: str) -> OpSyntax | None: ...

    def type_inference(self, op: str) -> OpSyntax | None: ...

    def directive(self, dialect: str, name: str) -> CustomDirective | None: ...

    def literal_syntax(self, literal: str) -> LiteralSyntax | None: ...

    def literal_finding(self, literal: str, value: Any, span: Span) -> Finding | None: ...

    def lacks_signature(self, op: str) -> bool: ...

    def __hash__(self) -> int: ...


class CachedLine(NamedTuple):
    statement: Statement
    tail: int  # the length of the layout and comment after the op
    aliases: tuple[tuple[str, object], ...]  # the definitions that it was read with


class Language:
    def __init__(
        self,
        catalog: Catalog,
        families: Families,
        verify: Callable[[Statement], None],
        own_scalars: dict[str, Type] | None = None,
    ) -> None:
        """`own_scalars` has the builtin types that were different in this release, by name."""
        self._own_scalars = own_scalars or {}
        self.catalog = catalog
        self.release = int(catalog.release)
        self.families = families
        self.verify = verify  # sets a new statement's findings and `is_valid`
        self.types: dict[str, Type] = {}
        self.lines: dict[str, CachedLine] = {}  # by the text, with each value name cut down to `%`
        self.constants: dict[Pattern, CachedLine] = {}

    def scalar_type(self, word: str) -> Type | None:
        return self._own_scalars.get(word) or scalar_type(word)

    def trim_caches(self, most: int = _MAX_CACHED) -> None:
        for cache in (self.types, self.lines, self.constants):
            if len(cache) > most:
                cache.clear()
