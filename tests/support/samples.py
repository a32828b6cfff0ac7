"""Valid uses of nvvm and nvgpu ops, one for each variant that has an instruction or a requirement of its own.

Each module in `tests/samples/<dialect>` has `SAMPLES`, a list of these. `test_samples.py` holds them to `mlir-opt`,
LLVM and `ptxas`, on every chip.
"""

import re
import runpy
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Sample(NamedTuple):
    arguments: str  # of a function around the body
    body: str  # the op comes last; its result, if it has one, is `%r`
    opcode: str  # an instruction, or the start of one, or a register, that the PTX must have
    result: str = ""  # the type of `%r`, which is returned so that the op is not dead code

    def text(self, name="f"):
        signature, ending = (f" -> {self.result}", f"return %r : {self.result}") if self.result else ("", "return")
        return f"func.func @{name}({self.arguments}){signature} {{\n{self.body}\n{ending}\n}}\n"

    @property
    def op(self):
        return re.findall(r"(?<![#!\w.])nv(?:vm|gpu)\.[\w.]+", self.body)[-1]


@cache
def all_samples():
    """By module, such as "nvvm/vote"."""
    paths = sorted(Path(__file__).parent.parent.glob("samples/*/*.py"))
    return {f"{path.parent.name}/{path.stem}": runpy.run_path(str(path))["SAMPLES"] for path in paths}
