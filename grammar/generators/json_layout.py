"""How the generators lay out their JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping


def one_entry_a_line(entries: Mapping[str, object]) -> str:
    """So that a diff reads entry by entry."""
    lines = [f"{json.dumps(name)}:{json.dumps(entries[name], separators=(',', ':'))}" for name in sorted(entries)]
    return "{\n" + ",\n".join(lines) + "\n}"


def in_sections(sections: Mapping[str, Mapping[str, object]]) -> str:
    return "{\n" + ",\n".join(f'"{name}":{one_entry_a_line(entries)}' for name, entries in sections.items()) + "\n}\n"
