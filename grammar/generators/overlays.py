"""Writes the catalog of each release that ships no TableGen files, from the one before it and its overlay."""

from __future__ import annotations

import json
from pathlib import Path

from catalog_generator.overlays import overlaid
from generators.catalog import CATALOG, OVERLAYS
from generators.json_layout import in_sections


def texts() -> dict[Path, str]:
    folders = sorted(OVERLAYS.glob("[0-9]*"))
    base = CATALOG / str(int(folders[0].name) - 1)
    dialects = {path.stem: json.loads(path.read_bytes()) for path in sorted(base.glob("*.json"))}
    found: dict[Path, str] = {}
    for folder in folders:
        dialects = overlaid(dialects, folder)
        found |= {CATALOG / folder.name / f"{name}.json": in_sections(facts) for name, facts in dialects.items()}
    return found
