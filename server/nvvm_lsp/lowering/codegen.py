"""The only place that loads LLVM. It runs in a child process, since LLVM ends that when it meets what it cannot do."""

from __future__ import annotations

import signal
import sys
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from nvvm_lsp.lowering import atomic_orderings
from nvvm_lsp.lowering.later_targets import stand_in, with_header

# libdevice asks for this setting, and without an answer it approximates square roots. `nvcc` sets it by default.
_PRECISE_SQUARE_ROOTS = "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"


@cache
def _llvm() -> Any:
    try:
        import llvmlite.binding as llvm
    except OSError as error:  # its library does not load
        raise ImportError(str(error)) from None
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort is routine here, and must leave no core file
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # there is nothing to clean up, and LLVM would delay a handler
    llvm.set_option("nvvm-lsp", _PRECISE_SQUARE_ROOTS)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm


def compile_module(
    ir: str, chip: str, ptx: int, emit: str, level: int | None, libdevice: str | None, unrolls: bool
) -> str:
    """Raises `RuntimeError` with what LLVM said, or `ImportError`."""
    try:
        code = _compiled(_llvm(), ir, *stand_in(chip, ptx), emit, level, libdevice, unrolls)
        return code if emit == "llvm" else with_header(code, chip, ptx)
    except UnicodeDecodeError:
        raise RuntimeError("PTX can hold only ASCII text") from None


def _compiled(
    llvm: Any, ir: str, chip: str, ptx: int, emit: str, level: int | None, libdevice: str | None, unrolls: bool
) -> str:
    context = llvm.create_context()
    module = llvm.parse_assembly(ir, context)
    module.verify()
    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        cpu=chip, features=f"+ptx{ptx}", opt=3 if level is None else level
    )
    if libdevice:
        _link(module, libdevice, context)
    if level:
        tuning = llvm.create_pipeline_tuning_options(speed_level=level)
        tuning.loop_unrolling = unrolls
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)
    if emit == "llvm":
        return str(module)
    if "atomicrmw " not in ir and "cmpxchg " not in ir:
        return str(machine.emit_assembly(module))
    marked = llvm.parse_assembly(atomic_orderings.mark(str(module), chip), llvm.create_context())
    return atomic_orderings.qualify(machine.emit_assembly(marked))


def _link(module: Any, libdevice: str, context: Any) -> None:
    wanted = frozenset(f.name for f in module.functions if f.is_declaration and f.name.startswith("__nv_"))
    if not wanted:
        return
    module.link_in(_llvm().parse_bitcode(_part_of(libdevice, wanted, module.triple, module.data_layout), context))
    for function in module.functions:
        if function.name in wanted and not function.is_declaration:
            function.linkage = "internal"  # so that it is dropped once it is inlined


@lru_cache(maxsize=32)
def _part_of(libdevice: str, wanted: frozenset[str], triple: str, data_layout: str) -> bytes:
    """The bitcode of some functions and all that they use. Reading the whole library costs more than most kernels."""
    llvm = _llvm()
    try:
        library = llvm.parse_bitcode(Path(libdevice).read_bytes(), llvm.create_context())
    except (RuntimeError, OSError) as error:
        raise RuntimeError(f"cannot read {libdevice}: {' '.join(str(error).split())}") from None
    library.triple, library.data_layout = triple, data_layout
    for function in library.functions:
        if not function.is_declaration and function.name not in wanted:
            function.linkage = "internal"
    machine = llvm.Target.from_triple(triple).create_target_machine()
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(library, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    bitcode: bytes = library.as_bitcode()
    return bitcode
