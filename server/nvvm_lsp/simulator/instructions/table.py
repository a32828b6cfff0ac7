"""Every family of instructions, and the way from a statement to its step."""

from __future__ import annotations

from functools import cache, partial

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.instructions import (
    atomics,
    barriers,
    bits,
    bulk_copies,
    comparisons,
    control,
    conversions,
    copies,
    floats,
    integers,
    loads,
    mbarriers,
    moves,
    tensor_copies,
    warps,
)
from nvvm_lsp.simulator.instructions.matrix import mma, tcgen05, tcgen05_mma, tile_moves, wgmma, wmma
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.ptx.instruction import COMPILERS, Instruction, UnsupportedError
from nvvm_lsp.simulator.ptx.operands import reader
from nvvm_lsp.simulator.ptx.scopes import Scope
from nvvm_lsp.simulator.ptx.step import Step
from nvvm_lsp.simulator.ptx.tree import Statement
from nvvm_lsp.simulator.types import PRED

FAMILIES = (
    *(integers, floats, bits, comparisons, conversions, moves, control),
    *(loads, atomics, copies, bulk_copies, tensor_copies),
    *(warps, barriers, mbarriers),
    *(tile_moves, mma, wmma, wgmma, tcgen05, tcgen05_mma),
)


@cache
def _name_of(opcode: str) -> str:
    while opcode and opcode not in COMPILERS:
        opcode = opcode.rpartition(".")[0]
    return opcode


def _refuse(reason: str, threads: Threads) -> None:
    raise threads.stop(rules.UNSUPPORTED, f"`{threads.step.opcode}` cannot be simulated: {reason}")


def compile_statement(statement: Statement, scope: Scope, step: Step) -> None:
    """What is not modelled becomes a step that says so, if a thread ever gets to it."""
    try:
        step.guard = reader(statement.guard, PRED, scope, step) if statement.guard else None
        if not (name := _name_of(statement.opcode)):
            raise UnsupportedError("the instruction is not modelled")
        op = Instruction(name, statement, scope, step)
        step.action = COMPILERS[name](op)
        op.refuse_other_modifiers()
    except UnsupportedError as error:
        step.refusal = str(error)
    except (LookupError, ValueError):  # PTX from a file has not been through an assembler
        step.refusal = "its operands or modifiers are not those of any form that is modelled"
    if step.refusal:
        step.action, step.gathering, step.steers = partial(_refuse, step.refusal), None, False
