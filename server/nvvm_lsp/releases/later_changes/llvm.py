"""The changes after MLIR 22 in the llvm dialect."""

from __future__ import annotations

from nvvm_lsp.dialects.llvm.function_attributes import DENORMAL_MODES
from nvvm_lsp.ir.attributes import DialectAttr, EnumAttr, IntegerAttr, StringAttr
from nvvm_lsp.ir.types import I64
from nvvm_lsp.releases.changes import Changes, Draft, NoCounterpartError

changes = Changes()

# MLIR 23


def _denormal_modes(text: object) -> list[str]:
    """The cases for results and for operands, of "preserve-sign,ieee" or of one mode for both."""
    cases = {name: case for case, name in DENORMAL_MODES.items()}
    names = text.value.split(",") if isinstance(text, StringAttr) else []
    if len(names) not in (1, 2) or not cases.keys() >= set(names):
        raise NoCounterpartError
    return [cases[names[0]], cases[names[-1]]]


def _struct(name: str, parameters: dict[str, object]) -> DialectAttr:
    body = ", ".join(f"{key} = {value}" for key, value in parameters.items())
    return DialectAttr(name, tuple(sorted(parameters.items())), f"<{body}>")


@changes.changed(23, "has `denormal_fpenv` for denormals, and only each op's flags for NaN and infinity", "llvm.func")
def _upgrade_float_environment(op: Draft) -> None:
    for promise in ("no_infs_fp_math", "no_nans_fp_math"):
        op.attributes.pop(promise, None)
    if op.attributes.keys().isdisjoint(("denormal_fp_math", "denormal_fp_math_f32")):
        return
    default = op.attributes.pop("denormal_fp_math", StringAttr("ieee"))
    cases = _denormal_modes(default) + _denormal_modes(op.attributes.pop("denormal_fp_math_f32", default))
    keys = [f"{kind}_{way}_mode" for kind in ("default", "float") for way in ("output", "input")]
    modes: dict[str, object] = {key: EnumAttr((case,)) for key, case in zip(keys, cases, strict=True)}
    op.attributes["denormal_fpenv"] = _struct("llvm.denormal_fpenv", modes)


# MLIR 24


@changes.changed(24, "takes the entry count as a `#llvm.function_entry_count`", "llvm.func")
def _upgrade_entry_count(op: Draft) -> None:
    count = op.attributes.get("function_entry_count")
    if isinstance(count, IntegerAttr):
        op.attributes["function_entry_count"] = _struct("llvm.function_entry_count", {"entry_count": count.value})


@changes.changed(24, "replaced `thread_local_` by `tls_mode`", "llvm.mlir.global", "llvm.mlir.alias")
def _upgrade_thread_local(op: Draft) -> None:
    if op.attributes.pop("thread_local_", None) is not None:
        op.attributes["tls_mode"] = EnumAttr(("generaldynamic",))


@changes.changed(
    24,
    "puts a masked access's operands in parentheses, and its alignment, an i64, after them",
    *(f"llvm.intr.masked.{name}" for name in ("load", "store", "gather", "scatter")),
)
def _upgrade_masked_access(op: Draft) -> None:
    if isinstance(alignment := op.attributes["alignment"], IntegerAttr):
        op.attributes["alignment"] = IntegerAttr(alignment.value, I64)
