"""Names that MLIR accepts without knowing them, so that a slip in one goes unnoticed."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable

from nvvm_lsp.catalog.catalog import INTERNAL_RELEASE, Catalog, catalog_of, catalogs_from
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.dialects.compilers import is_written_early
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.attributes import UNIT, ArrayAttr, Attribute, DictionaryAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.wording import did_you_mean, nearest

UNKNOWN_ATTRIBUTE = Rule(
    "ptx/unknown-attribute",
    "MLIR keeps an attribute that it does not know, and nothing ever reads it. This is reported for an unknown "
    "`nvvm.*` attribute, for a name that is very like one of the op's own optional attributes, and for an attribute "
    "that the op has only in another MLIR release.",
    severity="warning",
    given="",
    wrong="nvvm.cluster.arrive {alinged}",
    right="nvvm.cluster.arrive {aligned}",
)
UNKNOWN_OP = Rule(
    "ptx/unknown-op",
    "In generic form, MLIR accepts any name in the nvvm and llvm dialects. An op that the release does not have "
    "cannot be translated to LLVM IR.",
    severity="warning",
    given="",
    wrong='"nvvm.barier0"() : () -> ()',
    right='"nvvm.barrier0"() : () -> ()',
)
_NVVM = "nvvm."
# MLIR's names for what LLVM IR calls otherwise.
_FROM_LLVM = {"nvvm.maxclusterrank": "nvvm.cluster_max_blocks"}
# Every release reads these on a symbol, though only later ones declare them.
_UNDECLARED = ("sym_name", "sym_visibility")
_GPU_DIALECTS = (_NVVM, "nvgpu.")
_DEVICE_DIALECTS = (*_GPU_DIALECTS, "gpu.", "llvm.", "memref.", "vector.")


def set_aside_strays(op: Statement, spec: OpSpec) -> dict[str, Attribute]:
    """Takes out the attributes that the op's release ignores, lest a family read one as another release means it."""
    keys: Collection[str] = op.key_spans if op.name.startswith(_GPU_DIALECTS) else op.property_keys
    if op.release > int(INTERNAL_RELEASE) and (internal := catalog_of(INTERNAL_RELEASE).op(op.name)):
        keys = [key for key in op.key_spans if key in keys or key in internal.attributes]  # or one that was dropped
    strays = [key for key in keys if key not in spec.attributes and "." not in key and key in op.attributes]
    meant = (key for key in strays if op.name.startswith(_GPU_DIALECTS) or release_with_attribute(op, key))
    return {key: op.attributes.pop(key) for key in meant if not is_written_early(op, key)}


def check_strays(op: Statement, strays: Iterable[str]) -> Findings:
    for key in strays:
        if other := release_with_attribute(op, key):
            message = f"`{op.name}` has the attribute `{key}` in MLIR {other}; in MLIR {op.release} it has no effect"
            yield UNKNOWN_ATTRIBUTE.at(op.key_spans[key], message)


def release_with_attribute(op: Statement, key: str) -> str | None:
    """The first release from the internal one on whose op of this name has the attribute."""
    if key in _UNDECLARED:
        return None
    catalogs = catalogs_from(INTERNAL_RELEASE)
    return next((one.release for one in catalogs if (spec := one.op(op.name)) and key in spec.attributes), None)


def check_attribute_names(op: Statement, spec: OpSpec, registry: Registry, strays: dict[str, Attribute]) -> Findings:
    for key, span in op.key_spans.items():
        if key.startswith(_NVVM):
            yield from _check_nvvm_name(op, key, span, registry, fixable=op.attributes)
        elif key in strays and release_with_attribute(op, key):
            continue
        elif key not in spec.attributes and "." not in key and op.name.startswith(_DEVICE_DIALECTS):
            yield from _check_own_name(op, spec, key, registry, is_flag=strays.get(key) == UNIT)
    arguments = op.find("arg_attrs", ArrayAttr) if "function" in op.traits else None
    for position, dictionary in enumerate(arguments.items if arguments else ()):
        for key, _ in dictionary.entries if isinstance(dictionary, DictionaryAttr) else ():
            if key.startswith(_NVVM):
                yield from _check_nvvm_name(op, key, op.span_of_entry("arg_attrs", position), registry, fixable=None)


def _is_nvvm_attribute(key: str, release: int, registry: Registry) -> bool:
    family = registry.declaring(key)
    return key in family.attribute_docs and family.attribute_releases.get(key, 0) <= release


def _check_nvvm_name(
    op: Statement, key: str, span: Span, registry: Registry, *, fixable: Container[str | None] | None
) -> Findings:
    """`fixable` holds the names that a fix must not repeat; None where the span is not just the key."""
    if (first := registry.declaring(key).attribute_releases.get(key, 0)) > op.release:
        message = (
            f"the nvvm dialect has the attribute `{key}` from MLIR {first} on; in MLIR {op.release} it has no effect"
        )
        yield UNKNOWN_ATTRIBUTE.at(span, message)
    elif not _is_nvvm_attribute(key, op.release, registry):
        names = registry.dialect("nvvm").attribute_docs
        known = [name for name in names if _is_nvvm_attribute(name, op.release, registry)]
        bare, close, _ = nearest(key.removeprefix(_NVVM), (name.removeprefix(_NVVM) for name in known))
        meant = _FROM_LLVM.get(key) or (bare and _NVVM + bare)
        close = (close or key in _FROM_LLVM) and fixable is not None and meant not in fixable
        message = f"the nvvm dialect has no attribute `{key}`, so it has no effect{did_you_mean(meant)}"
        yield UNKNOWN_ATTRIBUTE.at(span, message, fix=meant if close else None, safe=False)


def _check_own_name(op: Statement, spec: OpSpec, key: str, registry: Registry, *, is_flag: bool) -> Findings:
    unwritten = [name for name in spec.attributes if name not in op.key_spans and name not in op.attribute_spans]
    # Compilers put marks of their own on an `llvm.func`, under names such as `noinline`.
    meant, close, _ = nearest(key, () if op.name == "llvm.func" else unwritten)
    if op.name == "llvm.func" and _is_nvvm_attribute(_NVVM + key, op.release, registry):
        meant, close = _NVVM + key, not op.has(_NVVM + key)
    if meant and (close or (op.name.startswith(_GPU_DIALECTS) and abs(len(key) - len(meant)) <= 2)):
        message = f"`{op.name}` has no attribute `{key}`, so it has no effect{did_you_mean(meant)}"
        # Under its real name the value is checked, so only a flag is certain to stay valid.
        yield UNKNOWN_ATTRIBUTE.at(op.key_spans[key], message, fix=meant if close and is_flag else None, safe=False)


def check_unknown_op(op: Statement, catalog: Catalog) -> Findings:
    """An op in generic form that the catalog lacks: any of nvvm, and one of llvm that another release has."""
    dialect = op.name.partition(".")[0]
    others = catalogs_from(INTERNAL_RELEASE) if dialect == "llvm" else ()
    if dialect == "nvvm" or any(other.op(op.name) for other in others):
        meant = nearest(op.name, catalog.op_names(dialect)).word
        message = f"the {dialect} dialect has no op `{op.name}` in MLIR {catalog.release}, so this cannot be translated"
        yield UNKNOWN_OP.at(op.name_span, message + did_you_mean(meant))
