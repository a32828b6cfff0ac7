"""The simulator models all that `lower` can emit, but for what `docs/run.md` lists."""

import re
from pathlib import Path

from nvvm_lsp.simulator.launch import Launch, PlainPtx
from nvvm_lsp.simulator.machine.grid import Grid
from nvvm_lsp.simulator.ptx.parser import parse
from support.lowering import ptx
from support.samples import all_samples

PAGE = (Path(__file__).parents[2] / "docs/run.md").read_text()
TABLE = re.search(r"## What is not modelled.*?\n(\|.*?)\n\n", PAGE, re.DOTALL)[1]
LISTED = set(re.findall(r"`([^`]+)`", TABLE))
IN_PART = {"tcgen05.cp", ".b8x16", "tcgen05.mma.ws"}  # the table says in which forms


def steps_of(text):
    """Compiles the function as if it were a kernel."""
    module = parse(text)
    function = module.functions["f"]
    module.functions["f"] = function._replace(parameters=function.parameters + function.results)
    launch = Launch("f", (1, 1, 1), (128, 1, 1), [bytes(one.size) for one in module.functions["f"].parameters])
    return Grid(module, launch, PlainPtx(), None).program.steps


def test_the_list_of_what_is_not_modelled_is_true_and_whole():
    met = set()
    for sample in (sample for samples in all_samples().values() for sample in samples):
        for step in steps_of(ptx(sample.text())):
            listed = {entry for entry in LISTED if re.search(rf"{re.escape(entry)}\b", step.opcode)}
            if step.refusal:
                assert listed - IN_PART or re.search("zero columns|b8x16", step.refusal), (
                    f"{step.opcode}: {step.refusal}"
                )
                met |= listed
            else:
                assert listed <= IN_PART or ".prefetch." in step.opcode, step.opcode
    assert met == LISTED
