"""The worker process, and the only place that loads LLVM, which ends the process when it meets what it cannot do.

It reads one JSON request a line from standard input, and answers each with one JSON line.
"""

from __future__ import annotations

import json
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

from nvvm_lsp.lowering import NO_LLVM_STATUS, atomic_orderings

try:
    import llvmlite.binding as llvm
except (ImportError, OSError) as missing:
    print(missing, file=sys.stderr)
    sys.exit(NO_LLVM_STATUS)

# libdevice asks for this setting, and without an answer it approximates square roots. `nvcc` sets it by default.
_PRECISE_SQUARE_ROOTS = "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"


def compile_module(ir: str, chip: str, ptx: int, emit: str, level: int | None, libdevice: str | None) -> str:
    context = llvm.create_context()
    module = llvm.parse_assembly(ir, context)
    module.verify()
    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        cpu=chip, features=f"+ptx{ptx}", opt=3 if level is None else level
    )
    if libdevice:
        _link(module, libdevice, context)
    if level:
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=level))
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
    module.link_in(llvm.parse_bitcode(_part_of(libdevice, wanted, module.triple, module.data_layout), context))
    for function in module.functions:
        if function.name in wanted and not function.is_declaration:
            function.linkage = "internal"  # so that it is dropped once it is inlined


@lru_cache(maxsize=32)
def _part_of(libdevice: str, wanted: frozenset[str], triple: str, data_layout: str) -> bytes:
    """The bitcode of some functions and all that they use. Reading the whole library costs more than most kernels."""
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


def main() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort is routine here, and must leave no core file
    llvm.set_option("nvvm-lsp", _PRECISE_SQUARE_ROOTS)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for line in sys.stdin.buffer:
        reply: dict[str, Any]
        try:
            reply = {"text": compile_module(**json.loads(line))}
        except UnicodeDecodeError:
            reply = {"error": "PTX can hold only ASCII text"}
        except RuntimeError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
