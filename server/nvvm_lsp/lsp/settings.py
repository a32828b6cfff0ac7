"""The editor's settings, as initialization options or under the section `nvvm`."""

from __future__ import annotations

from nvvm_lsp.analysis.manual import parse_rule_names
from nvvm_lsp.analysis.settings import Settings, parse_release, parse_target

SECTION = "nvvm"


def parse_settings(options: object) -> Settings:
    """Raises `ValueError` with a message for the user. Other keys are ignored: the section is the editor's too."""
    options = options.get(SECTION, options) if isinstance(options, dict) else None
    if not isinstance(options, dict):
        return Settings()
    return Settings(
        fallback=parse_target(options.get("target"), options.get("ptxVersion")),
        release=parse_release(options.get("mlirVersion") or Settings().release),
        select=_rule_names("select", options.get("select")),
        ignore=_rule_names("ignore", options.get("ignore")),
    )


def _rule_names(key: str, names: object) -> tuple[str, ...]:
    if names and not isinstance(names, list):
        raise ValueError(f"`{key}` must be a list of rule codes")
    return parse_rule_names(list(map(str, names))) if isinstance(names, list) else ()
