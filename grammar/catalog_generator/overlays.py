"""Applies a release's overlay, which is kept by hand, to the catalog of the release before it.

docs/adding-a-release.md describes the files.
"""

from __future__ import annotations

import copy
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

from catalog_generator import shorthand
from catalog_generator.records import Json

Dialects = dict[str, dict[str, Json]]

_LISTS = {
    "ops": ("operands", "results", "attributes", "regions", "successors"),
    "attributes": ("parameters",),
    "types": ("parameters",),
    "enums": (),
}


def overlaid(earlier: Dialects, folder: Path) -> Dialects:
    """`folder` has a folder of TOML files for each dialect that changed."""
    dialects = copy.deepcopy(earlier)
    files = {path: tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*/*.toml"))}
    for section in ("enums", "attributes", "types", "ops"):  # each may refer to those before it
        patches = [(path, key, patch) for path, file in files.items() for key, patch in file.get(section, {}).items()]
        # A name overrides a pattern. A lone `*` comes last, so that it covers what this release adds.
        for path, header, patch in sorted(patches, key=lambda entry: (entry[1] == "*", "*" not in entry[1])):
            try:
                _patch_section(dialects, path.parent.name, section, header, patch)
            except (KeyError, ValueError) as error:
                raise SystemExit(f"{path}: [{section}.{header}]: {error!r}") from error
    return dialects


def _patch_section(dialects: Dialects, dialect: str, section: str, header: str, patch: Json | bool) -> None:
    entries = dialects[dialect][section]
    for word in header.split():
        names = [name for name in entries if fnmatchcase(name, word)] if "*" in word else [word]
        if not names:
            raise ValueError(f"`{word}` matches nothing")
        for name in names:
            if isinstance(patch, bool):
                del entries[name]
                continue
            facts = copy.deepcopy(entries[patch["like"]]) if "like" in patch else entries.get(name, {})
            if "like" in patch:  # that of one op is never right for another
                facts.pop("intrinsic", None)
            facts = _patched(facts, patch, _LISTS[section], shorthand.Reader(dialects, dialect))
            entries[name] = facts | {"name": name} if section == "enums" else facts


def _patched(facts: Json, patch: Json, lists: tuple[str, ...], reader: shorthand.Reader) -> Json:
    for key, value in patch.items():
        if key in lists:
            named = {part["name"]: part for part in facts.get(key, ())}
            parts = {name: part and reader.part(key, name, part, named.get(name, {})) for name, part in value.items()}
            facts[key] = list(_merged(named, parts).values())
        elif key == "cases":
            facts[key] = _merged(facts.get(key, {}), value)
        elif key == "traits":
            facts[key] = sorted(_merged(dict.fromkeys(facts.get(key, ()), True), value))
        elif key == "format":
            facts |= {key: " ".join(value.split()), "hand_written": False}
        elif key == "replace":
            facts["format"] = _replaced(facts["format"], value)
        elif key == "keywords":
            facts["format"] = _replaced(facts["format"], {"attr-dict": f"{value} attr-dict"})
        elif key == "order":
            facts |= {kind: _ordered(facts[kind], names) for kind, names in value.items()}
        elif key != "like":
            facts[key] = value
    return {key: value for key, value in facts.items() if value}


def _merged(entries: Json, patch: Json) -> Json:
    """`false` removes an entry."""
    if unknown := [name for name, value in patch.items() if value is False and name not in entries]:
        raise ValueError(f"there is no `{unknown[0]}` to remove")
    return {name: value for name, value in (entries | patch).items() if value is not False}


def _replaced(text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        if text.count(old) != 1:
            raise ValueError(f"the format must have `{old}` once: {text}")
        text = text.replace(old, new)
    return " ".join(text.split())


def _ordered(parts: list[Json], names: list[str]) -> list[Json]:
    return sorted(parts, key=lambda part: names.index(part["name"]))
