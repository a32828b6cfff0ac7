"""The `sarif` format: SARIF 2.1.0, which code scanning services read."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nvvm_lsp import __version__
from nvvm_lsp.config.manual import all_rules, rule_manual
from nvvm_lsp.documents.problems import Note, Origin, Problem
from nvvm_lsp.ir.findings import Rule

Json = dict[str, Any]
_LEVELS = {"error": "error", "warning": "warning", "info": "note", "hint": "note"}
_DOUBLED_BRACES = str.maketrans({"{": "{{", "}": "}}"})  # a single one starts or ends a placeholder such as `{0}`


def as_sarif(problems: list[Problem], failures: list[str]) -> str:
    """The failures say why files were not checked."""
    rules = [_rule(all_rules()[code]) for code in sorted({problem.code for problem in problems})]
    notifications = [{"level": "error", "message": _message(failure)} for failure in failures]
    run = {
        "tool": {"driver": {"name": "nvvm-lsp", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": list(map(_result, problems)),
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2)


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.code,
        "shortDescription": _message(rule.manual.partition(". ")[0].removesuffix(".") + "."),
        "fullDescription": _message(rule.manual),
        "help": {**_message(rule.manual), "markdown": rule_manual(rule).translate(_DOUBLED_BRACES)},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
    }


def _result(problem: Problem) -> Json:
    artifact = {"uri": _uri(Path(problem.path))}

    def location(place: Problem | Note) -> Json:
        return {"physicalLocation": {"artifactLocation": artifact, "region": _region(place)}}

    related = [{**location(note), "message": _message(note.message)} for note in problem.related]
    related += _origins(problem.origin, "")
    for note in problem.related:
        related += _origins(note.origin, f"{note.message}: ")
    result = {
        "ruleId": problem.code,
        "level": _LEVELS[problem.severity],
        "message": _message(problem.message),
        "locations": [location(problem)],
        "relatedLocations": [{"id": number, **one} for number, one in enumerate(related)],
    }
    if problem.fix is not None:
        replacement = {"deletedRegion": _region(problem), "insertedContent": {"text": problem.fix}}
        changes = [{"artifactLocation": artifact, "replacements": [replacement]}]
        result["fixes"] = [{"artifactChanges": changes, "properties": {"applicability": problem.fix_applicability}}]
    return result


def _origins(origin: Origin | None, prefix: str) -> Iterator[Json]:
    for at, frame in enumerate((origin, *origin.callers) if origin else ()):
        place: Json = {"artifactLocation": {"uri": _uri(Path(frame.path))}}
        if frame.line:
            place["region"] = {key: number for key, number in _region(frame).items() if number}
        message = f"{prefix}{'called' if at else 'generated'} from {frame}"
        yield {"physicalLocation": place, "message": _message(message)}


def _message(text: str) -> Json:
    """SARIF reads `[words](target)` as a link, so such a bracket is escaped."""
    text = text.translate(_DOUBLED_BRACES)
    return {"text": text.replace("[", "\\[").replace("]", "\\]") if "](" in text else text}


def _region(place: Problem | Note | Origin) -> Json:
    start = {"startLine": place.line, "startColumn": place.column}
    return {**start, "endLine": place.end_line, "endColumn": place.end_column}


def _uri(path: Path) -> str:
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
