"""Takes the debug information out of LLVM's output, keeping what it said: which op each line came from."""

from __future__ import annotations

import re

from nvvm_lsp.lowering.module import ORIGIN_FILE

# A line, and the number of its operation (0 for none).
Listing = list[tuple[str, int]]

_DEBUG_NODE = re.compile(
    r'!(\d+) = (?:distinct )?!(?:DI\w+\((?:.*?\bline: (\d+))?|\{i32 2, !"Debug Info Version"|\{\}$)'
)
_DEBUG_ATTACHMENT = re.compile(r",? !dbg !(\d+)(?=(?:, ![\w.]+ !\d+)*(?: \{)?$)")
_LLVM_NOISE = ("; ModuleID", "source_filename", "!llvm.dbg.cu", "!llvm.module.flags")
_PTX_NOISE = re.compile(r"\$L__(?:tmp|func_begin|func_end)\d+:$|\s*\.file\s")
_PTX_FILE = re.compile(rf'\.file\s+(\d+)\s+"{re.escape(ORIGIN_FILE)}"')
_PTX_LOCATION = re.compile(r"\s*\.loc\s+(\d+) (\d+)")
_PTX_DEBUG_SECTIONS = re.compile(r"^\s*\.section\s+\.debug_.*", re.DOTALL | re.MULTILINE)


def llvm_listing(text: str) -> Listing:
    lines = text.splitlines()
    debug_nodes = {node[1]: int(node[2] or 0) for line in lines if (node := _DEBUG_NODE.match(line))}
    kept = "\n".join(line for line in lines if not _DEBUG_NODE.match(line) and not line.startswith(_LLVM_NOISE))
    listing: Listing = []
    for line in kept.strip("\n").split("\n"):
        attachment = _DEBUG_ATTACHMENT.search(line)
        origin = debug_nodes.get(attachment[1], 0) if attachment else 0
        listing.append((_DEBUG_ATTACHMENT.sub("", line), origin))
    # The empty node is shared, so `!invariant.load` and the like may still need it.
    empty = [line for line in lines if line.endswith(" = !{}") and re.search(rf"{line.split()[0]}\b", kept)]
    return listing + [(line, 0) for line in empty]


def ptx_listing(text: str) -> Listing:
    own_file = _PTX_FILE.search(text)
    listing: Listing = []
    origin = 0
    for line in _PTX_DEBUG_SECTIONS.sub("", text).rstrip().split("\n"):
        if location := _PTX_LOCATION.match(line):
            origin = int(location[2]) if own_file and location[1] == own_file[1] else 0
        elif not _PTX_NOISE.match(line) and (line or not listing or listing[-1][0]):
            origin = 0 if line.startswith("}") else origin
            is_code = line.startswith("\t") and not line.lstrip().startswith((".", "//"))
            listing.append((line, origin if is_code else 0))
    return listing
