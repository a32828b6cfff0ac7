"""The only place that loads LLVM. It runs in a child process, since LLVM ends that when it meets what it cannot do."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from nvvm_lsp.lowering import atomic_orderings, moved_code
from nvvm_lsp.lowering.later_targets import stand_in, with_header

# libdevice asks for this setting, and without an answer it approximates square roots. `nvcc` sets it by default.
_PRECISE_SQUARE_ROOTS = "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"
_NO_INHERITED_LOCATIONS = "-use-unknown-locations=Enable"
# The back end's passes that move an instruction to another block: the option as it is by default, and switched off.
_MOVES = {
    "-spec-exec-max-speculation-cost=7": "-spec-exec-max-speculation-cost=0",
    "-disable-machine-sink=false": "-disable-machine-sink=true",
    "-disable-machine-licm=false": "-disable-machine-licm=true",
}
# An instruction that stands for several then has the location of one. Not with sinking, which merges in a neighbour's.
_MERGES = {"-pick-merged-source-locations=false": "-pick-merged-source-locations=true"}


class Job(NamedTuple):
    chip: str
    ptx: int
    emit: str = "ptx"
    level: int | None = 3
    libdevice: str | None = None
    unrolls: bool = True
    traces_moves: bool = False  # whether to find the ops of what the back end moves, for which it runs twice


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
    _set_options(llvm, [_PRECISE_SQUARE_ROOTS, _NO_INHERITED_LOCATIONS])
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm


def _set_options(llvm: Any, options: Iterable[str]) -> None:
    for option in options:
        llvm.set_option("nvvm-lsp", option)


@contextmanager
def _switched(llvm: Any, options: dict[str, str]) -> Iterator[None]:
    _set_options(llvm, options.values())
    try:
        yield
    finally:
        _set_options(llvm, options)


def compile_module(ir: str, job: Job) -> str:
    """Raises `RuntimeError` with what LLVM said, or `ImportError`."""
    llvm, (chip, ptx) = _llvm(), stand_in(job.chip, job.ptx)
    try:
        module = llvm.parse_assembly(ir, context := llvm.create_context())
        module.verify()
        machine = llvm.Target.from_triple(module.triple).create_target_machine(
            cpu=chip, features=f"+ptx{ptx}", opt=3 if job.level is None else job.level
        )
        if job.libdevice:
            _link(module, job.libdevice, context)
        optimized = _optimized(llvm, module, machine, job)
        if job.emit == "llvm":
            return optimized
        return with_header(_ptx(llvm, atomic_orderings.mark(optimized, chip), machine, job), job.chip, job.ptx)
    except UnicodeDecodeError:
        raise RuntimeError("PTX can hold only ASCII text") from None


def _optimized(llvm: Any, module: Any, machine: Any, job: Job) -> str:
    if job.level:
        tuning = llvm.create_pipeline_tuning_options(speed_level=job.level)
        tuning.loop_unrolling = job.unrolls
        builder = llvm.create_pass_builder(machine, tuning)
        with _switched(llvm, _MERGES):
            builder.getModulePassManager().run(module, builder)
    return moved_code.with_own_locations(str(module))


def _ptx(llvm: Any, ir: str, machine: Any, job: Job) -> str:
    def generated() -> str:
        return atomic_orderings.qualify(machine.emit_assembly(llvm.parse_assembly(ir, llvm.create_context())))

    code = generated()
    if not (job.traces_moves and moved_code.has_unlocated_code(code)):
        return code
    with _switched(llvm, _MOVES | _MERGES):
        return moved_code.with_locations_from(generated(), code)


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
