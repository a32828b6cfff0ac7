"""The `llvm.*` attributes of parameters and results, which functions of any dialect can carry."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.dialects.common.constants import wrapped
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import Attribute, DialectAttr, DictionaryAttr, IntegerAttr, TypeAttr
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.types import IntegerType, PointerType
from nvvm_lsp.syntax.reader import Reader

family = Family()


class _Form(NamedTuple):
    value: str  # "unit", "type", "integer" or "range"
    subject: type | None = None  # the kind of type that the parameter must have
    on_results: bool = True


_FORMS = {
    **dict.fromkeys(["noalias", "nonnull"], _Form("unit", PointerType)),
    **dict.fromkeys(
        ["readonly", "readnone", "writeonly", "nest", "nocapture", "nofree"], _Form("unit", PointerType, False)
    ),
    **dict.fromkeys(["byval", "byref", "sret", "inalloca", "preallocated"], _Form("type", PointerType, False)),
    **dict.fromkeys(["signext", "zeroext"], _Form("unit", IntegerType)),
    **dict.fromkeys(["align", "dereferenceable", "dereferenceable_or_null"], _Form("integer", PointerType)),
    **dict.fromkeys(["noundef", "inreg"], _Form("unit")),
    "elementtype": _Form("type", PointerType),
    "returned": _Form("unit", on_results=False),
    "alignstack": _Form("integer", on_results=False),
    "range": _Form("range"),
}
# LLVM has these too, but MLIR checks nothing about them.
_UNCHECKED = ("allocalign", "allocptr", "immarg")


@family.literal_syntax("#llvm.constant_range")
def _(reader: Reader) -> Attribute:
    """The bounds are kept as signed numbers; the range runs from `lower` up to, but not including, `upper`."""
    start = reader.start
    reader.expect("<")
    begin, type_ = reader.start, reader.type()
    if not isinstance(type_, IntegerType):
        reader.reject(f"a range is over an integer type, not {type_}", reader.since(begin))
    bounds = []
    for name in ("lower", "upper"):
        reader.expect(",")
        bounds.append((name, wrapped(reader.integer(), type_.width)))
    reader.expect(">")
    return DialectAttr(
        "llvm.constant_range", (*bounds, ("width", type_.width)), reader.text[slice(*reader.since(start))]
    )


def parameter_attributes(emit: Emitter, attributes: DictionaryAttr) -> str:
    """The `llvm.*` entries of a parameter's or a result's dictionary in LLVM IR, such as `noalias align 16`."""
    own = [(name.removeprefix("llvm."), value) for name, value in attributes.entries if name.startswith("llvm.")]
    return " ".join(_spelling(emit, name, value) for name, value in own if name in _FORMS or name in _UNCHECKED)


def _spelling(emit: Emitter, name: str, value: Attribute) -> str:
    match _FORMS.get(name, _Form("unit")).value, value:
        case "unit", _:
            return "captures(none)" if name == "nocapture" else name
        case "integer", IntegerAttr(number):
            return "" if not number else f"align {number}" if name == "align" else f"{name}({number})"
        case "type", TypeAttr(type_):
            return f"{name}({type_text(emit.convert(type_))})"
        case "range", DialectAttr("llvm.constant_range"):
            return f"range(i{value['width']} {value['lower']}, {value['upper']})"
    raise CannotLowerError(f"`{value}` is no value for `llvm.{name}`")
