"""The one table of changes, and how it brings an op from one release to a later one."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.catalog import INTERNAL_RELEASE, catalog_of
from nvvm_lsp.releases import general_changes, later_changes, nvvm_changes
from nvvm_lsp.releases.changes import Change, Draft, keep_parts

CHANGES: dict[str, list[Change]] = {}
for _table in (nvvm_changes.changes, general_changes.changes, *later_changes.TABLES):
    for _name, _changes in _table.by_op.items():
        CHANGES.setdefault(_name, []).extend(_changes)


def changes_of(name: str, chosen: int) -> list[Change]:
    """The changes to an op up to a release, in order: those in the table, and those of its format alone."""
    listed = {change.release: change for change in CHANGES.get(name, ()) if change.release <= chosen}
    for release in range(int(INTERNAL_RELEASE) + 1, chosen + 1):
        before, after = (catalog_of(str(number)).op(name) for number in (release - 1, release))
        if before and after and (before.format, before.traits) != (after.format, after.traits):
            listed.setdefault(release, Change(release, f"changed how `{name}` is written", name, keep_parts))
    return [listed[release] for release in sorted(listed)]


def changes_between(name: str, earlier: int, later: int) -> Iterator[Change]:
    """The changes to an op between two releases, in order, following it through its names."""
    while due := [change for change in CHANGES.get(name, ()) if earlier < change.release <= later]:
        change = min(due, key=lambda change: change.release)
        yield change
        name, earlier = change.name, change.release


def latest_name(name: str, earlier: int, later: int) -> str:
    return [name, *(change.name for change in changes_between(name, earlier, later))][-1]


def upgrade(draft: Draft, earlier: int, later: int) -> None:
    """Changes the draft, which must fit the earlier release's signature."""
    for change in changes_between(draft.name, earlier, later):
        name = draft.name
        if change.edit:
            change.edit(draft)
        if draft.name == name:
            draft.name = change.name
