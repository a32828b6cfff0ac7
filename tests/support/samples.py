"""Valid uses of nvvm and nvgpu ops, one for each variant that has an instruction or a requirement of its own.

Each module in `tests/samples/<dialect>` has `SAMPLES`, a list of these. `test_samples.py` holds them to `mlir-opt`,
LLVM and `ptxas`, on every chip. A folder such as `nvvm-24` has the ops and variants that MLIR 22 lacks, as that release
writes them.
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
    release: str = "22"  # set from its folder's name

    def text(self, name="f"):
        signature, ending = (f" -> {self.result}", f"return %r : {self.result}") if self.result else ("", "return")
        pin = f"// nvvm-lsp: mlir-version={self.release}\n" if self.release != "22" else ""
        return f"{pin}func.func @{name}({self.arguments}){signature} {{\n{self.body}\n{ending}\n}}\n"

    @property
    def op(self):
        return re.findall(r"(?<![#!\w.])nv(?:vm|gpu)\.[\w.]+", self.body)[-1]


@cache
def all_samples():
    """By module, such as "nvvm/vote"."""
    found = {}
    for path in sorted(Path(__file__).parent.parent.glob("samples/*/*.py")):
        release = path.parent.name.partition("-")[2] or "22"
        samples = runpy.run_path(str(path))["SAMPLES"]
        found[f"{path.parent.name}/{path.stem}"] = [sample._replace(release=release) for sample in samples]
    return found


def samples_of(release):
    return {module: samples for module, samples in all_samples().items() if samples[0].release == release}
