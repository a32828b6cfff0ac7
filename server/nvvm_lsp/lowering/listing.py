"""Takes the debug information out of LLVM's output, keeping what it said: which op each line came from."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator

from nvvm_lsp.lowering.module import ORIGIN_FILE, SYMBOL_LINE, TERMINATOR_COLUMN

# A line, and the number of its operation (0 for none).
Listing = list[tuple[str, int]]
# The op's number for each function and global, by its name.
Symbols = dict[str, int]

MODULE_FLAGS = "!llvm.module.flags"
INLINE_PTX_START, INLINE_PTX_END = "\t// begin inline asm", "\t// end inline asm"
PTX_LOCATION = re.compile(r"\s*\.loc\s+(\d+) (\d+) (\d+)")
# How the further lines of an LLVM instruction, such as a `switch`, start.
CONTINUED = ("   ", "  ]")

_DEBUG_NODE = re.compile(
    r'!(\d+) = (?:distinct )?!(?:DI\w+\((?:.*?\bline: (\d+)(?:, column: (\d+))?)?|\{i32 2, !"Debug Info Version"|\{\}$)'
)
_DEBUG_ATTACHMENT = re.compile(r",? !dbg !(\d+)(?=(?:, ![\w.]+ !\d+)*(?: \{)?$)")
_LLVM_NOISE = ("; ModuleID", "source_filename", "!llvm.dbg.cu")
_PTX_NOISE = re.compile(r"\$L__(?:tmp|func_begin|func_end)\d+:$|\s*\.file\s")
_PTX_FILE = re.compile(rf'\.file\s+(\d+)\s+"{re.escape(ORIGIN_FILE)}"')
_PTX_DEBUG_SECTION = re.compile(r"\s*\.section\s+\.debug_")
_PTX_SYMBOL_LINE = re.compile(
    r"\s*(?:\.(?:visible|extern|weak|common) )?"
    r"(?:\.(?:entry|func)\s+(?:\(.*?\) )?([^\s(]+)|\.(?:global|shared|const) (?:\.\S+ |\d+ )+([^\s\[;]+))"
)
# What a branch or a return can become.
_LLVM_CONTROL = re.compile(r"  (?:%\S+ = (?:icmp|select|phi|(?:and|or|xor|freeze) i1)|br|ret|switch|unreachable)\b")
_PTX_CONTROL = re.compile(r"(?:@\S+\s+)?(?:bra|brx|ret|exit|trap|setp|selp|st\.param|\w+\.pred)\b")
_NAME = re.compile(r"[\w$.]+")


def llvm_listing(text: str, symbols: Symbols) -> Listing:
    lines = text.split("\n")
    debug_nodes = {node[1]: node for line in lines if (node := _DEBUG_NODE.match(line))}
    lines = [_own_flags(line, debug_nodes) if line.startswith(MODULE_FLAGS) else line for line in lines]
    kept = "\n".join(line for line in lines if not _DEBUG_NODE.match(line) and not line.startswith(_LLVM_NOISE))
    listing: Listing = []
    owners: list[str | None] = []
    function, first_line, library_caller = None, 0, 0
    for line in kept.strip("\n").split("\n"):
        owner, origin = (function, library_caller) if line.startswith("  ") else (None, 0)
        first_line = first_line if line.startswith(CONTINUED) else len(listing)
        if symbol := SYMBOL_LINE.match(line):
            function = owner = symbol[1].strip('"')
            origin = symbols.get(owner, 0)
            library_caller = 0 if _DEBUG_ATTACHMENT.search(line) else origin  # libdevice has no locations
        if attachment := _DEBUG_ATTACHMENT.search(line):
            node, first = debug_nodes.get(attachment[1]), listing[first_line][0] if listing[first_line:] else line
            if node and node[2] and (int(node[3] or 0) != TERMINATOR_COLUMN or _LLVM_CONTROL.match(first)):
                origin = int(node[2])
            line = line[: attachment.start()] + line[attachment.end() :]
            listing[first_line:] = [(text, origin) for text, _ in listing[first_line:]]  # it ends the instruction
        listing.append((line, origin))
        owners.append(owner)
    # The empty node is shared, so `!invariant.load` and the like may still need it.
    empty = [line for line in lines if line.endswith(" = !{}") and re.search(rf"{line.split()[0]}\b", kept)]
    return _with_callers(listing, owners, symbols) + [(line, 0) for line in empty]


def _own_flags(line: str, debug_nodes: Container[str]) -> str:
    """The list of the module's flags without the one for debug information; nothing if no other is left."""
    flags = [f"!{number}" for number in re.findall(r"!(\d+)", line) if number not in debug_nodes]
    return f"{MODULE_FLAGS} = !{{{', '.join(flags)}}}" if flags else ""


def ptx_listing(text: str, symbols: Symbols) -> Listing:
    lines = list(with_authors(text.split("\n")))
    own_file = next((found[1] for line, by_user in lines if not by_user and (found := _PTX_FILE.search(line))), None)
    listing: Listing = []
    owners: list[str | None] = []
    function, origin, of_terminator = None, 0, False
    for line, by_user in lines:
        if not by_user and _PTX_DEBUG_SECTION.match(line):
            break
        if not by_user and (location := PTX_LOCATION.match(line)):
            origin = int(location[2]) if location[1] == own_file else 0
            of_terminator = int(location[3]) == TERMINATOR_COLUMN
            continue
        if not by_user and (_PTX_NOISE.match(line) or (not line and listing and not listing[-1][0])):
            continue
        code = line.strip()
        is_code = code and not code.startswith("//") and (by_user or line.startswith("\t"))
        owner, number = (function, origin) if is_code else (None, 0)
        if owner and not by_user and _reads_parameter(code, owner):
            number = symbols.get(owner, 0)
        elif of_terminator and not _PTX_CONTROL.match(code):
            number = 0
        if not by_user and (symbol := _PTX_SYMBOL_LINE.match(line)):
            owner = symbol[1] or symbol[2]
            number = symbols.get(owner, 0)
            if symbol[1]:
                function, origin, of_terminator = owner, number, False
        listing.append((line, number))
        owners.append(owner)
    while listing and not listing[-1][0].strip():
        del listing[-1], owners[-1]
    return _with_callers(listing, owners, symbols)


def _reads_parameter(code: str, function: str) -> bool:
    return code.startswith("ld.param") and f"[{function}_param_" in code


def with_authors(lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is inline PTX, which must stay as it is."""
    inside = False
    for line in lines:
        inside &= line != INLINE_PTX_END
        yield line, inside
        inside |= line == INLINE_PTX_START


def _with_callers(listing: Listing, owners: list[str | None], symbols: Symbols) -> Listing:
    """Gives the lines of a symbol that no op defines, such as one of libdevice, to the first op that uses it."""
    owners = [None if owner in symbols else owner for owner in owners]
    while orphans := {owner for owner, (_, origin) in zip(owners, listing, strict=True) if owner and not origin}:
        users: Symbols = {}
        for text, origin in listing:
            for name in orphans.intersection(_NAME.findall(text)) if origin else ():
                users.setdefault(name, origin)
        if not users:
            break
        pairs = zip(listing, owners, strict=True)
        listing = [(text, origin or users.get(owner or "", 0)) for (text, origin), owner in pairs]
    return listing
