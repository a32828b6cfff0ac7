"""The dialect's attributes that no op takes: `#nvvm.target` and `#nvvm.memory_space`."""

from __future__ import annotations

from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import ArrayAttr, DialectAttr, StringAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.type_facts import is_vague

family = Family()

TARGET_PARAMETERS = Rule(
    "mlir/target-parameters",
    "In `#nvvm.target`, the optimization level `O` is from 0 to 3, `triple` and `chip` are not empty, and `link` "
    "lists paths as strings.",
    wrong='gpu.module @kernels [#nvvm.target<O = 4, chip = "sm_90">] {\n}',
    right='gpu.module @kernels [#nvvm.target<O = 3, chip = "sm_90">] {\n}',
)

family.cases(
    "NVVMMemorySpace",
    {
        "generic": "Address space 0: a window onto the others, resolved at run time.",
        "global": "Address space 1: device memory, which all threads share.",
        "shared": "Address space 3: on-chip memory of one block.",
        "constant": "Address space 4: cached memory that a kernel can only read.",
        "local": "Address space 5: a thread's own stack.",
        "tensor": "Address space 6: the tensor cores' memory, which only `tcgen05` ops reach.",
        "shared_cluster": "Address space 7: the shared memory of any block in the cluster.",
    },
)


@family.literal_rule("#nvvm.target")
def _check_target(target: DialectAttr, span: Span) -> Findings:
    if target["O"] not in (None, 0, 1, 2, 3):
        yield TARGET_PARAMETERS.at(span, f"the optimization level `O` is from 0 to 3, not {target['O']}")
    for name, example in (("triple", "nvptx64-nvidia-cuda"), ("chip", "sm_90")):
        if target[name] == "":
            yield TARGET_PARAMETERS.at(span, f'`{name}` cannot be empty; leave it out, or give one such as "{example}"')
    for path in target["link"].items if isinstance(target["link"], ArrayAttr) else ():
        if not isinstance(path, StringAttr) and not is_vague(path):
            yield TARGET_PARAMETERS.at(span, f"`link` lists paths as strings, not `{path}`")
