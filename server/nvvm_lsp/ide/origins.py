"""The program that generated the IR: the location at the cursor, and its places with their source lines."""

from __future__ import annotations

from pathlib import PurePath

from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.locations import Locations
from nvvm_lsp.documents.source_files import SourceFiles
from nvvm_lsp.ide.markdown import code_block, code_span
from nvvm_lsp.ir.places import Location, Place, main_caller, readable
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.tokens import BANG, HASH, token_at

_LANGUAGES = {".py": "python", ".cu": "cpp", ".cuh": "cpp", ".cpp": "cpp", ".cc": "cpp", ".mlir": "mlir"}
_MOST_SOURCE_LINES = 4  # further callers are only named


def location_at(document: Document, offset: int) -> tuple[Span, Location] | None:
    """An alias stands only for itself, so one in a location's metadata, or for `unknown`, gives nothing."""
    found, token = Locations(document).at(offset), token_at(document, offset)
    return None if found and token and token.kind in (HASH, BANG) and token.span != found[0] else found


def source_at(document: Document, offset: int, files: SourceFiles) -> Place | None:
    """The place of the location at the cursor, or where its file is missing, the nearest caller whose file is not."""
    found = location_at(document, offset)
    return next(filter(files.path_of, (*found[1].frames, *found[1].fused)), None) if found else None


def origin_text(location: Location, files: SourceFiles, *, brief: bool = False) -> str:
    """Markdown. A brief one has only the place and the caller that matters most."""
    if not location:
        return ""
    main = main_caller([frame.file for frame in location.frames])
    parts = [
        _entry("Called from" if at else "Generated from", frame, files, with_line=at < _MOST_SOURCE_LINES or at == main)
        for at, frame in enumerate(location.frames)
        if not brief or at in (0, main)
    ]
    for at, place in enumerate(() if brief else location.fused):
        parts.append(_entry("Fused with", place, files, with_line=at < _MOST_SOURCE_LINES))
    return "\n\n".join(parts)


def _entry(role: str, place: Place, files: SourceFiles, *, with_line: bool) -> str:
    text = code_span(str(place))
    if path := files.path_of(place):
        text = f"[{text}]({path.absolute().as_uri()}{f'#L{place.line}' if place.line else ''})"
    text = f"{role} {text}{f' ({code_span(readable(place.name))})' if place.name else ''}"
    line = (files.line_of(place) or "").strip() if with_line else ""
    return f"{text}\n\n{code_block(line, _LANGUAGES.get(PurePath(place.file).suffix, 'text'))}" if line else text
