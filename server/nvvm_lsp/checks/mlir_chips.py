"""MLIR's own comparison of a `gpu.module`'s ops with its `#nvvm.target`.

It covers a few ops, and is not always right about them. What a chip really has is the matter of `checks.targets`.
"""

from __future__ import annotations

import re
from functools import lru_cache

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.catalog.chips import CHIPS, chip_number
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.dialects.family import OpKnowledge
from nvvm_lsp.ir.attributes import ArrayAttr, DialectAttr
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.wording import one_of

_OLDEST = 20

TARGET_CHIP = Rule(
    "mlir/target-chip",
    "MLIR holds some ops to the `chip` of each `#nvvm.target` on their `gpu.module`, and takes no chip before "
    "sm_20. Without a `chip` that is sm_50, or sm_75 from MLIR 23. From MLIR 24 it must be spelt like `sm_90` or "
    "`sm_100f`. MLIR's lists lack some chips that have the op, such as sm_103a for `tcgen05` in MLIR 22; "
    "`verifyTarget = false` in the attribute turns the check off.",
    wrong='gpu.module @kernels [#nvvm.target<chip = "sm_80">] {\n'
    "  llvm.func @step() {\n    nvvm.cluster.wait\n    llvm.return\n  }\n}",
    right='gpu.module @kernels [#nvvm.target<chip = "sm_90">] {\n'
    "  llvm.func @step() {\n    nvvm.cluster.wait\n    llvm.return\n  }\n}",
)


class _Chip(Record):
    name: str
    number: int | None  # None where the name has none
    stated: bool


def _passes(name: str, number: int, spec: OpSpec) -> bool:
    if spec.min_sm:
        return number >= spec.min_sm[0]
    in_family = any(first <= number and first // 10 == number // 10 for first in spec.family_sm)
    return (name.endswith("a") and number in spec.exact_sm) or (name.endswith(("a", "f")) and in_family)


@lru_cache(maxsize=256)
def _verified_chips(module: Statement, catalog: Catalog) -> tuple[_Chip, ...]:
    targets, definition = module.find("targets", ArrayAttr), catalog.attribute("nvvm.target")
    assert definition is not None
    chips = []
    for target in targets.items if targets else ():
        if isinstance(target, DialectAttr) and target.name == "nvvm.target" and target["verifyTarget"] is not False:
            name = str(target["chip"] or definition.parameters["chip"].default)
            # MLIR reads whatever digits follow the first three characters; without any, its verdict is arbitrary.
            digits = re.match(r"...([0-9]{1,9})(?![0-9])", name)
            chips.append(_Chip(name, int(digits[1]) if digits else None, target["chip"] is not None))
    return tuple(chips)


def check_mlir_chips(op: Operation, spec: OpSpec, knowledge: OpKnowledge | None, catalog: Catalog) -> Findings:
    statement = op.statement
    for chip in _verified_chips(statement, catalog) if op.name == "gpu.module" else ():
        if statement.release >= 24 and not re.fullmatch(r"sm_[0-9]{1,9}[af]?", chip.name):
            message = f"the chip must be spelt like sm_90, sm_90a or sm_100f, not `{chip.name}`"
            yield TARGET_CHIP.at(statement.span_of("targets"), message)
        elif chip.number is not None and chip.number < _OLDEST:
            yield TARGET_CHIP.at(
                statement.span_of("targets"), f"the chip must be sm_{_OLDEST} or later, not {chip.name}"
            )
    if not spec.has_chip_check:
        return
    for module in (outer for outer in op.ancestors() if outer.name == "gpu.module"):
        for chip in _verified_chips(module.statement, catalog):
            if chip.number and chip.number >= _OLDEST and not _passes(chip.name, chip.number, spec):
                related = [Related(module, module.statement.span_of("targets"), "the module's target")]
                yield TARGET_CHIP.at(statement.name_span, _explain(statement, spec, knowledge, chip), related=related)


def _explain(op: Statement, spec: OpSpec, knowledge: OpKnowledge | None, chip: _Chip) -> str:
    passing = (name for name in CHIPS if _passes(name, chip_number(name), spec))
    accepted = f"sm_{spec.min_sm[0]} or later" if spec.min_sm else one_of(passing)
    needs = knowledge.requirement(op) if knowledge and op.is_valid else None
    if needs and chip.name in needs.chips:
        return (
            f"{chip.name} has `{op.name}`, but MLIR accepts it only for {accepted}; add `verifyTarget = false` to "
            "the `#nvvm.target`"
        )
    origin = f"is for {chip.name}" if chip.stated else f"has no `chip`, which means {chip.name}"
    return f"`{op.name}` needs {accepted}, but the module's `#nvvm.target` {origin}"
