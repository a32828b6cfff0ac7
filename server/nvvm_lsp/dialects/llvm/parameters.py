"""The `llvm.*` attributes of parameters and results, which functions of any dialect can carry."""

from __future__ import annotations

from nvvm_lsp.dialects.common.constants import wrapped
from nvvm_lsp.dialects.common.functions import attributes_of, signature_of
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.types import is_llvm_throughout
from nvvm_lsp.ir.attributes import Attribute, DialectAttr, DictionaryAttr, IntegerAttr, TypeAttr, UnitAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.ir.types import IntegerType, PointerType
from nvvm_lsp.syntax.reader import Reader

family = Family()

PARAMETER_ATTRIBUTE = Rule(
    "mlir/llvm-parameter-attribute",
    "Most of LLVM's parameter attributes are for pointers, and `llvm.signext` and `llvm.zeroext` are for integers. "
    "Each takes one kind of value: a type for `llvm.byval`, a number for `llvm.align`, none for `llvm.noalias`. Some "
    "have no meaning on a result.",
    wrong="llvm.func @step(!llvm.ptr {llvm.byval})",
    right="llvm.func @step(!llvm.ptr {llvm.byval = !llvm.array<4 x f32>})",
)


class _Form(Record):
    value: str  # "unit", "type", "integer" or "range"; MLIR checks nothing about an "unchecked" one
    subject: type | None = None  # the kind of type that the parameter must have
    on_results: bool = True
    since: int = 0  # the first release that checks it; LLVM 22 does not know such a one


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
    **dict.fromkeys(["allocalign", "allocptr"], _Form("unchecked", on_results=False)),
    "immarg": _Form("unchecked"),
    "nofreeobj": _Form("unit", PointerType, since=24),
}
_VALUES = {"unit": (UnitAttr, "no value"), "type": (TypeAttr, "a type"), "integer": (IntegerAttr, "an integer")}


@family.literal_syntax("#llvm.constant_range")
def _read_constant_range(reader: Reader) -> Attribute:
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


def _check(function: Statement, position: int, name: str, which: str) -> Findings:
    signature, form = signature_of(function), _FORMS.get(name.removeprefix("llvm."))
    types = signature.inputs if which == "arg_attrs" else signature.results
    if form is None or position >= len(types) or function.release < form.since:
        return
    value, span = attributes_of(function, position, which).get(name), function.span_of_entry(which, position)
    if which == "res_attrs" and not form.on_results:
        yield PARAMETER_ATTRIBUTE.at(span, f"`{name}` is for an argument, not for a result")
    if form.value in _VALUES and not isinstance(value, _VALUES[form.value][0]) and not is_vague(value):
        yield PARAMETER_ATTRIBUTE.at(span, f"`{name}` takes {_VALUES[form.value][1]}")
    type_ = types[position]  # one that has yet to be converted to the llvm dialect may become anything
    if form.subject and is_llvm_throughout(type_) and not is_vague(type_) and not isinstance(type_, form.subject):
        subject = "a pointer" if form.subject is PointerType else "an integer"
        yield PARAMETER_ATTRIBUTE.at(span, f"`{name}` is for {subject}, not for {type_}")


@family.argument_rule(*(f"llvm.{name}" for name in _FORMS))
def _check_argument_attribute(function: Statement, position: int, name: str) -> Findings:
    return _check(function, position, name, "arg_attrs")


def check_result_attributes(function: Statement) -> Findings:
    for position in range(len(signature_of(function).results)):
        for name, _value in attributes_of(function, position, "res_attrs").entries:
            if name.startswith("llvm."):
                yield from _check(function, position, name, "res_attrs")


def parameter_attributes(emit: Emitter, attributes: DictionaryAttr) -> str:
    """The `llvm.*` entries of a parameter's or a result's dictionary in LLVM IR, such as `noalias align 16`."""
    own = [(name.removeprefix("llvm."), value) for name, value in attributes.entries if name.startswith("llvm.")]
    return " ".join(_spelling(emit, name, value) for name, value in own if name in _FORMS and not _FORMS[name].since)


def without_noalias(attributes: str) -> str:
    return " ".join(word for word in attributes.split() if word != "noalias")


def _spelling(emit: Emitter, name: str, value: Attribute) -> str:
    match _FORMS[name].value, value:
        case "unit" | "unchecked", _:
            return "captures(none)" if name == "nocapture" else name
        case "integer", IntegerAttr(number):
            return "" if not number else f"align {number}" if name == "align" else f"{name}({number})"
        case "type", TypeAttr(type_):
            return f"{name}({type_text(emit.convert(type_))})"
        case "range", DialectAttr("llvm.constant_range"):
            return f"range(i{value['width']} {value['lower']}, {value['upper']})"
    raise CannotLowerError(f"`{value}` is no value for `llvm.{name}`")
