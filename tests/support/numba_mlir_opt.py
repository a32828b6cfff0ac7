"""An `mlir-opt` for MLIR 23, made of the MLIR in numba-cuda-mlir. It parses, verifies and prints standard input."""

import argparse
import importlib.util
import re
import sys

# The package's own `__init__` would load the whole compiler and its dependencies, so it is registered but never run.
sys.modules["numba_cuda_mlir"] = importlib.util.module_from_spec(importlib.util.find_spec("numba_cuda_mlir"))
ir = importlib.import_module("numba_cuda_mlir._mlir.ir")

SPLIT = "// -----"


def new_context():
    context = ir.Context()
    context.allow_unregistered_dialects = True
    context.enable_multithreading(False)
    return context


SHARED = new_context()


def context_for(part):
    """A context is slow to make, but it remembers each named struct for good."""
    return new_context() if re.search(r'struct<\s*"', part) else SHARED


def main():
    parser = argparse.ArgumentParser()
    for flag in ("--split-input-file", "--mlir-print-op-generic", "--mlir-print-local-scope"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("-o", dest="output", default="-")
    flags, _ = parser.parse_known_args()
    text, lines_before, printed, failed = sys.stdin.read(), 0, [], False
    for part in text.split(SPLIT) if flags.split_input_file else [text]:
        with context_for(part):
            try:
                module = ir.Module.parse(part).operation
                generic, local = flags.mlir_print_op_generic, flags.mlir_print_local_scope
                printed.append(module.get_asm(print_generic_op_form=generic, use_local_scope=local).rstrip() + "\n")
            except ir.MLIRError as error:
                first, failed = error.error_diagnostics[0], True
                place = re.search(r'"-":(\d+):(\d+)', str(first.location))
                where = f"<stdin>:{lines_before + int(place[1])}:{place[2]}: " if place else ""
                print(f"{where}error: {first.message}", file=sys.stderr, flush=True)
                printed.append("")
            lines_before += part.count("\n")
    if flags.output == "-":
        print(f"{SPLIT}\n".join(printed), end="")
    return failed


if __name__ == "__main__":
    sys.exit(main())
