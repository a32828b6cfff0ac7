"""Writes server/nvvm_lsp/dialects/index.json, by which a run loads only the op families that its files use."""

from __future__ import annotations

from pathlib import Path
from types import ModuleType

from generators.json_layout import one_entry_a_line
from nvvm_lsp.dialects.family import Family, Ops
from nvvm_lsp.dialects.registry import INDEX, modules_in

_PACKAGE = "nvvm_lsp.dialects"


def declared_names(family: Family, dialect: str) -> set[str]:
    by_name = (
        family.literal_syntaxes,
        family.literal_rules,
        family.attribute_rules,
        family.argument_rules,
        family.type_conversions,
        family.attribute_docs,
    )
    directives = {f"{dialect}.{name}" for name in family.directives}
    return directives.union(*by_name, (op.name for op in family.knowledge))


def require_own_ops(module: ModuleType, owners: dict[object, str]) -> None:
    """What one module added to another's op would be missing whenever only that other one is loaded."""
    handles = [value for value in vars(module).values() if isinstance(value, Ops | Family)]
    for declared in (*handles, *(op.name for op in getattr(module, "family", Family()).knowledge)):
        if (owner := owners.setdefault(declared, module.__name__)) != module.__name__:
            raise SystemExit(f"{owner} and {module.__name__} share {declared}")


def texts() -> dict[Path, str]:
    modules_by_name: dict[str, list[str]] = {}
    owners: dict[object, str] = {}
    for module in modules_in(_PACKAGE):
        require_own_ops(module, owners)
        path = module.__name__.removeprefix(f"{_PACKAGE}.")
        for name in declared_names(getattr(module, "family", Family()), path.partition(".")[0]):
            modules_by_name.setdefault(name, []).append(path)
    return {INDEX: one_entry_a_line(modules_by_name) + "\n"}
