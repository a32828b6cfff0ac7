"""Adds to a finished listing where in the generating program each instruction came from.

LLVM never sees these places, so they cannot change the code.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote_from_bytes

from nvvm_lsp.ir.attributes import quoted
from nvvm_lsp.ir.places import Place
from nvvm_lsp.lowering.listing import CONTINUED, INLINE_PTX_END, INLINE_PTX_START, MODULE_FLAGS, Listing, with_authors
from nvvm_lsp.lowering.module import SYMBOL_LINE

# A place, and then its callers from the nearest on. Each has a line.
Frames = tuple[Place, ...]

_FIRST_WITH_CALLERS = 72  # the PTX version that has `inlined_at`
_INSTRUCTION = re.compile(r"\t[a-z@{]")
_PLAIN_IN_PTX = bytes(byte for byte in range(32, 127) if byte not in b'"\\')
_LONGEST_FILE_NAME = 1000  # `ptxas` crashes on a very long one
_LARGEST_COLUMN = (1 << 16) - 1  # that LLVM takes
_NODE = re.compile(r"!(\d+) = ")


def ptx_with_lines(listing: Listing, frames: Mapping[int, Frames], version: int) -> Listing:
    """`frames` goes by the number of an op."""
    directives = _PtxDirectives(with_callers=version >= _FIRST_WITH_CALLERS)
    located: Listing = []
    between_statements = True
    for at, (text, by_user) in enumerate(with_authors(text for text, _ in listing)):
        if not by_user:
            starts_instruction = between_statements and _INSTRUCTION.match(text)
            if number := listing[at][1] if starts_instruction else _inline_origin(listing, at):
                located += ((directive, number) for directive in directives.moving_to(frames[number]))
            elif starts_instruction or text == INLINE_PTX_START:
                located += ((directive, 0) for directive in directives.moving_nowhere())
            if code := text.partition("//")[0].strip():
                between_statements = code[-1] in ";{}:"
            if text == "}":
                directives.end_function()
        located.append(listing[at])
    return located + [(text, 0) for text in directives.tables()]


def _inline_origin(listing: Listing, start: int) -> int:
    """The op behind the inline PTX that starts at this line, if any does. No directive may go inside that."""
    if listing[start][0] == INLINE_PTX_START:
        for at in range(start + 1, len(listing)):
            text, number = listing[at]
            if number or text == INLINE_PTX_END:
                return number
    return 0


class _PtxDirectives:
    def __init__(self, *, with_callers: bool) -> None:
        self._with_callers = with_callers
        self._files: dict[str, int] = {}
        self._inlined: dict[int, str] = {}  # the files that have callers, by number
        self._current: list[str] = []  # from the outermost caller on

    def end_function(self) -> None:
        self._current = []

    def moving_nowhere(self) -> Iterator[str]:
        """Line 0 keeps an instruction that has no op from counting for the line before it."""
        if self._current:
            yield f"\t.loc\t{self._current[0].split()[0]} 0 0"
        self._current = []

    def moving_to(self, frames: Frames) -> Iterator[str]:
        """A caller needs a `.loc` of its own before `inlined_at` can name it."""
        frames = frames[::-1] if self._with_callers else frames[:1]
        chain = [f"{self._number(frame.file)} {frame.line} {frame.column}" for frame in frames]
        if chain == self._current:
            return
        for depth, frame in enumerate(frames):
            if depth + 1 < len(chain) and chain[: depth + 1] == self._current[: depth + 1]:
                continue
            if depth:
                self._inlined[number := self._number(frame.file)] = _ptx_name(_base_name(frame.file))
                yield f"\t.loc\t{chain[depth]}, function_name $L__inlined{number}, inlined_at {chain[depth - 1]}"
            else:
                yield f"\t.loc\t{chain[depth]}"
        self._current = chain

    def _number(self, file: str) -> int:
        return self._files.setdefault(file, len(self._files) + 1)

    def tables(self) -> Iterator[str]:
        yield from (f'\t.file\t{number} "{_ptx_name(file)}"' for file, number in self._files.items())
        if self._inlined:
            yield from ("\t.section\t.debug_str", "\t{")
            for number, name in self._inlined.items():
                yield from (f"$L__inlined{number}:", f".b8 {', '.join(map(str, [*name.encode(), 0]))}")
            yield "\t}"


def _ptx_name(file: str) -> str:
    """A string of PTX is ASCII and has no escapes, so any other byte is written as in a URI."""
    data = file.replace("\\", "/").encode("utf-8", "surrogateescape")
    return quote_from_bytes(data, _PLAIN_IN_PTX)[-_LONGEST_FILE_NAME:]


def _base_name(file: str) -> str:
    """It stands for an inlined function, whose own name a location does not give."""
    return re.split(r"[/\\]", file)[-1] or file


def llvm_with_lines(listing: Listing, frames: Mapping[int, Frames]) -> Listing:
    """`frames` goes by the number of an op."""
    first_free = max((int(node[1]) + 1 for text, _ in listing if (node := _NODE.match(text))), default=0)
    nodes, located = _LlvmNodes(first_free), Listing()
    function: tuple[str, str] | None = None  # its scope and its file
    for (text, number), (following, _) in zip(listing, [*listing[1:], ("", 0)], strict=True):
        if text.startswith("define ") and (symbol := SYMBOL_LINE.match(text)):
            place = frames[number][-1] if number else None
            function = (nodes.subprogram(symbol[1].strip('"'), place), place.file) if place else None
            text = f"{text.removesuffix('{')}!dbg {function[0]} {{" if function else text
        elif function and text.startswith("  ") and not following.startswith(CONTINUED):
            text += f", !dbg {nodes.location(frames.get(number) or (Place(function[1], 0, 0),), *function)}"
        located.append((text, number))
    return nodes.added_to(located)


class _LlvmNodes:
    def __init__(self, first_free: int) -> None:
        self._first_free = first_free
        self._names: dict[str, str] = {}  # by the text of the node
        self._unit = ""

    def _node(self, text: str) -> str:
        return self._names.setdefault(text, f"!{self._first_free + len(self._names)}")

    def _file(self, name: str) -> str:
        return self._node(f'!DIFile(filename: {quoted(name)}, directory: "")')

    def subprogram(self, name: str, place: Place, *, inlined: bool = False) -> str:
        file, signature = self._file(place.file), self._node("!DISubroutineType(types: !{})")
        unit = f'language: DW_LANG_C, file: {file}, producer: "nvvm-lsp", emissionKind: DebugDirectivesOnly'
        self._unit = self._unit or self._node(f"distinct !DICompileUnit({unit})")
        names = f"name: {quoted(name)}, linkageName: {quoted(name)}"
        lines = "" if inlined else f"line: {place.line}, scopeLine: {place.line}, "
        fields = f"{names}, file: {file}, {lines}type: {signature}, spFlags: DISPFlagDefinition, unit: {self._unit}"
        return self._node(f"distinct !DISubprogram({fields})")

    def location(self, frames: Frames, function: str, function_file: str) -> str:
        caller = ""
        for frame in reversed(frames):
            if caller:
                scope = self.subprogram(_base_name(frame.file), frame, inlined=True)
            elif frame.file != function_file:
                file = self._file(frame.file)
                scope = self._node(f"!DILexicalBlockFile(scope: {function}, file: {file}, discriminator: 0)")
            else:
                scope = function
            column = frame.column if frame.column <= _LARGEST_COLUMN else 0
            inlined_at = caller and f", inlinedAt: {caller}"
            caller = self._node(f"!DILocation(line: {frame.line}, column: {column}, scope: {scope}{inlined_at})")
        return caller

    def added_to(self, listing: Listing) -> Listing:
        if not self._unit:
            return listing
        version = self._node('!{i32 2, !"Debug Info Version", i32 3}')
        flags = next((text for text, _ in listing if text.startswith(MODULE_FLAGS)), None)
        added = [
            "",
            f"!llvm.dbg.cu = !{{{self._unit}}}",
            f"{flags.removesuffix('}')}, {version}}}" if flags else f"{MODULE_FLAGS} = !{{{version}}}",
            *(f"{name} = {text}" for text, name in self._names.items()),
        ]
        return [line for line in listing if line[0] != flags] + [(text, 0) for text in added]
