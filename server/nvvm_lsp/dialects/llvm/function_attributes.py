"""The attributes of a whole function or call, as LLVM IR spells them."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.ir.attributes import ArrayAttr, Attribute, DialectAttr, DictionaryAttr, StringAttr, quoted
from nvvm_lsp.ir.llvm_text import CannotLowerError

_UNIT_ATTRIBUTES = {
    "convergent": "convergent",
    "no_inline": "noinline",
    "always_inline": "alwaysinline",
    "inline_hint": "inlinehint",
    "no_unwind": "nounwind",
    "will_return": "willreturn",
    "optimize_none": "optnone",
    **{name: name for name in ("noreturn", "returns_twice", "hot", "cold", "noduplicate", "nocallback")},
    **{name: name for name in ("optsize", "minsize", "builtin", "nobuiltin")},
    "no_caller_saved_registers": '"no_caller_saved_registers"',
    "save_reg_params": '"save-reg-params"',
    "uniform_work_group_size": '"uniform-work-group-size"="true"',
}
_SWITCHES = ("no_infs_fp_math", "no_nans_fp_math", "no_signed_zeros_fp_math", "disable_tail_calls")
_STRINGS = ("denormal_fp_math", "denormal_fp_math_f32", "fp_contract", "reciprocal_estimates", "trap_func_name")
# By the case in `#llvm.denormal_fpenv`, a mode's name in the strings that LLVM 22 has in its place.
DENORMAL_MODES = {
    "ieee": "ieee",
    "preservesign": "preserve-sign",
    "positivezero": "positive-zero",
    "dynamic": "dynamic",
}
_MEMORY_KINDS = {"argMem": "argmem", "inaccessibleMem": "inaccessiblemem", "errnoMem": "errnomem"}
# In `passthrough`, these names are LLVM's own keywords. Any other name is a string attribute, and stays quoted.
_KEYWORDS = frozenset(
    """alwaysinline builtin cold convergent disable_sanitizer_instrumentation fn_ret_thunk_extern hot inlinehint
    jumptable minsize mustprogress naked nobuiltin nocallback nocf_check nocreateundeforpoison nodivergencesource
    noduplicate nofree noimplicitfloat noinline nomerge nonlazybind noprofile norecurse noredzone noreturn
    nosanitize_bounds nosanitize_coverage nosync nounwind null_pointer_is_valid optdebug optforfuzzing optnone optsize
    presplitcoroutine returns_twice safestack sanitize_address sanitize_hwaddress sanitize_memory sanitize_memtag
    sanitize_thread shadowcallstack skipprofile speculatable speculative_load_hardening ssp sspreq sspstrong strictfp
    uwtable willreturn""".split()  # noqa: SIM905
)


def function_attributes(emit: Emitter) -> list[str]:
    """The LLVM attributes of the current `llvm.func` or `llvm.call`, but for those that cannot bear on PTX."""
    op = emit.operation.statement
    own = [name for name in op.attributes if name in emit.spec.attributes]
    words = [_UNIT_ATTRIBUTES[name] for name in own if name in _UNIT_ATTRIBUTES]
    words += [_pair(name.replace("_", "-"), str(op.flag(name)).lower()) for name in own if name in _SWITCHES]
    words += [_pair(name.replace("_", "-"), op.string(name)) for name in own if name in _STRINGS]
    if effects := op.find("memory_effects", DialectAttr):
        kinds = [f"{kind}: {effects[name]}" for name, kind in _MEMORY_KINDS.items() if effects[name]]
        words.append(f"memory({', '.join([str(effects['other'] or 'none'), *kinds])})")
    if "denormal_fpenv" in own and (modes := op.find("denormal_fpenv", DialectAttr)):
        for key, kind in (("denormal-fp-math", "default"), ("denormal-fp-math-f32", "float")):
            words.append(
                _pair(key, ",".join(DENORMAL_MODES[str(modes[f"{kind}_{way}_mode"])] for way in ("output", "input")))
            )
    if "nobuiltins" in own:
        names = [name.value for name in op.attribute("nobuiltins", ArrayAttr).items if isinstance(name, StringAttr)]
        words += [_key(f"no-builtin-{name}") for name in names] or ['"no-builtins"']
    if "default_func_attrs" in own:
        for key, value in op.attribute("default_func_attrs", DictionaryAttr).entries:
            words.append(_pair(key, value.value) if isinstance(value, StringAttr) else _key(key))
    if "passthrough" in own:
        words += map(_passed_through, op.attribute("passthrough", ArrayAttr).items)
    return words


def _key(name: str) -> str:
    if "\\" in quoted(name):  # LLVM prints a key without escapes, so its output would not be the same module
        raise CannotLowerError(f"an attribute's name must be printable ASCII without `\"` or `\\`, not {quoted(name)}")
    return quoted(name)


def _pair(key: str, value: str) -> str:
    return f"{_key(key)}={quoted(value)}"


def _passed_through(entry: Attribute) -> str:
    match entry:
        case StringAttr(name):
            return name if name in _KEYWORDS else _key(name)
        case ArrayAttr((StringAttr("alignstack"), StringAttr(size))) if size.isascii() and size.isdigit():
            return f"alignstack({size})"
        case ArrayAttr((StringAttr(name), StringAttr(value))):
            if name in _KEYWORDS and name != "uwtable" and value:
                raise CannotLowerError(f"the attribute `{name}` in `passthrough` takes no value")
            return name if name in _KEYWORDS else _pair(name, value)
    raise CannotLowerError(f'an entry of `passthrough` is `"name"` or `["name", "value"]`, not `{entry}`')
