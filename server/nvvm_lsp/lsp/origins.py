"""Places in the program that generated a buffer's IR, as the client's locations."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types as lsp

from nvvm_lsp.documents.positions import width_in
from nvvm_lsp.documents.source_files import SourceFiles
from nvvm_lsp.ir.places import Location, Place

_LARGEST_POSITION = (1 << 31) - 1  # that the protocol has


def source_location(place: Place, files: SourceFiles, encoding: str) -> lsp.Location | None:
    """None where the file is missing."""

    def position(line: int, column: int) -> lsp.Position:
        before = max(column - 1, 0)
        text = (files.line_of(place, line) or "")[:before]
        character = width_in(encoding, text) + before - len(text)
        return lsp.Position(*(min(number, _LARGEST_POSITION) for number in (max(line - 1, 0), character)))

    if (path := files.path_of(place)) is None:
        return None
    start = position(place.line, place.column)
    end = position(place.end_line, place.end_column) if place.end_line else start
    uri = Path(os.path.realpath(path) if ".." in path.parts else path).absolute().as_uri()
    return lsp.Location(uri, lsp.Range(start, end))


def related_places(
    location: Location, files: SourceFiles, encoding: str, instead: lsp.Location, prefix: str = ""
) -> Iterator[lsp.DiagnosticRelatedInformation]:
    """A place whose file is missing is still named, but leads to `instead`."""
    for at, place in enumerate(location.frames):
        message = f"{prefix}{'called' if at else 'generated'} from {place}"
        yield lsp.DiagnosticRelatedInformation(source_location(place, files, encoding) or instead, message)
