"""The worker process, and the only place that loads LLVM, which ends the process when it meets what it cannot do.

It reads one JSON request a line from standard input, and answers each with one JSON line.
"""

from __future__ import annotations

import json
import sys
from typing import Any

import llvmlite.binding as llvm


def compile_module(ir: str, chip: str, ptx: int, emit: str, level: int | None) -> str:
    module = llvm.parse_assembly(ir, llvm.create_context())
    module.verify()
    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        cpu=chip, features=f"+ptx{ptx}", opt=3 if level is None else level
    )
    if level:
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=level))
        builder.getModulePassManager().run(module, builder)
    return str(module if emit == "llvm" else machine.emit_assembly(module))


def main() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for line in sys.stdin.buffer:
        reply: dict[str, Any]
        try:
            reply = {"text": compile_module(**json.loads(line))}
        except RuntimeError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
