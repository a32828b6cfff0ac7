"""How the generators lay out their JSON, and write it or check that it is current."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from pathlib import Path

CHECK_HELP = "write nothing; fail if a file is out of date"


def one_entry_a_line(entries: Mapping[str, object]) -> str:
    """So that a diff reads entry by entry."""
    lines = [f"{json.dumps(name)}:{json.dumps(entries[name], separators=(',', ':'))}" for name in sorted(entries)]
    return "{\n" + ",\n".join(lines) + "\n}"


def in_sections(sections: Mapping[str, Mapping[str, object]]) -> str:
    return "{\n" + ",\n".join(f'"{name}":{one_entry_a_line(entries)}' for name, entries in sections.items()) + "\n}\n"


def write_or_check(texts: dict[Path, str], generator: str, *, check: bool) -> int:
    """Returns the exit status."""
    stale = []
    for path, text in texts.items():
        if not check:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            stale.append(path.name)
    if stale:
        print(f"out of date: {', '.join(stale)}; run grammar/{Path(generator).name}", file=sys.stderr)
    return bool(stale)
