"""The short forms in which an overlay states an operand, a result, an attribute or a parameter."""

from __future__ import annotations

import re
from typing import Any

from catalog_generator.constraints import ANYTHING
from catalog_generator.records import Json

_SCALAR = re.compile(r"[su]?i\d+|index|b?f\d\w*|tf32")
_ARITIES = {"?": "optional", "...": "variadic"}


class Reader:
    def __init__(self, dialects: dict[str, dict[str, Json]], dialect: str) -> None:
        self._dialects, self._enums = dialects, dialects[dialect]["enums"]

    def part(self, kind: str, name: str, stated: str | Json, earlier: Json) -> Json:
        """A string states the whole part. A table changes some facts of it, after those of its `is` string."""
        table = {"is": stated} if isinstance(stated, str) else dict(stated)
        read = {"attributes": self._attribute, "parameters": self._parameter}.get(kind, _value)
        facts = read(table.pop("is")) if "is" in table else earlier
        return {"name": name, **facts, **table}

    def _attribute(self, text: str) -> Json:
        body, presence = _presence(text)
        facts: Json
        if body == "unit":
            return {"constraint": ["kind", "unit"], "optional": True}
        if body == "bool":
            facts = {"constraint": ["kind", "bool"], "type": "i1"}
        elif body.startswith("#"):
            facts = {"constraint": ["named", body[1:]], "definition": body[1:], **self._enum_of(body[1:])}
        elif _SCALAR.fullmatch(body):
            kind = "float-attr" if "f" in body else "integer-attr"
            facts = {"constraint": ["all", ["kind", kind], ["typed", ["type", body]]], "type": body}
        elif held := re.fullmatch(r"type<(.*)>", body):
            facts = {"constraint": ["all", ["kind", "type-attr"], ["holds", _constraint(held[1])]]}
        elif element := re.fullmatch(r"array<(\w+)>", body):
            facts = {"constraint": ["dense-array", element[1]]}
        else:
            facts = {"constraint": _constraint(body)}
        return facts | presence

    def _enum_of(self, definition: str) -> Json:
        """A dialect lists every enum that its ops use, those of other dialects too."""
        dialect, _, mnemonic = definition.partition(".")
        parameters = self._dialects[dialect]["attributes"][mnemonic].get("parameters", ())
        if len(parameters) != 1 or "enum" not in parameters[0]:
            return {}
        enum = parameters[0]["enum"]
        self._enums[enum] = self._dialects[dialect]["enums"][enum]
        return {"enum": enum}

    def _parameter(self, text: str) -> Json:
        body, presence = _presence(text)
        if body.startswith("#"):
            return {"kind": "attribute", "definition": body[1:], **presence}
        return ({"kind": "enum", "enum": body} if body in self._enums else {"kind": body}) | presence


def _presence(text: str) -> tuple[str, Json]:
    """Splits off a final `?` or `= default`."""
    body, _, default = text.partition(" = ")
    if not default:
        return body.removesuffix("?"), {"optional": True} if body.endswith("?") else {}
    value = {"true": True, "false": False}.get(default, int(default) if default.isdigit() else default)
    return body, {"optional": True, "default": value}


def _value(text: str) -> Json:
    mark = next((mark for mark in _ARITIES if text.endswith(mark)), "")
    body = text.removesuffix(mark)
    facts: Json = {"arity": _ARITIES[mark]} if mark else {}
    facts["constraint"] = _constraint(body)
    if _SCALAR.fullmatch(body):
        facts["type"] = body
    elif pointer := re.fullmatch(r"ptr(<\d+>)?", body):
        facts |= {"type": f"!llvm.{body}"} if pointer[1] else {}
        facts["definition"] = "llvm.ptr"
    return facts


def _constraint(text: str) -> list[Any]:
    """Alternatives are set apart by ` | `, and inside angle brackets by `/`."""
    if " | " in text:
        return ["any", *map(_constraint, text.split(" | "))]
    if vector := re.fullmatch(r"vector<(?:([\d/]+)x)?(.+)>", text):
        counts = [["count", int(count)] for count in vector[1].split("/")] if vector[1] else []
        element = ["element", _constraint(vector[2].replace("/", " | "))]
        return ["all", ["kind", "vector"], ["min-rank", 1], element, *([["any", *counts]] if counts[1:] else counts)]
    if pointer := re.fullmatch(r"ptr(?:<(\d+)>)?", text):
        return ["all", ["kind", "pointer"], ["address-space", int(pointer[1])]] if pointer[1] else ["kind", "pointer"]
    if text.startswith(("!", "#")):
        return ["named", text[1:]]
    return ANYTHING if text == "any" else ["type", text] if _SCALAR.fullmatch(text) else ["kind", text]
