"""Which chip and PTX version an operation is meant for, and whether they have it."""

from __future__ import annotations

from functools import lru_cache

from nvvm_lsp.catalog.chips import CHIPS, Requirement, Target, ptx_among, ptx_text
from nvvm_lsp.dialects.compilers import compiled_for
from nvvm_lsp.ir.attributes import ArrayAttr, DialectAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Statement

CHIP = Rule(
    "ptx/chip",
    "The chip lacks this op, or this variant of it. MLIR accepts it, and LLVM or `ptxas` then fails. A target that "
    "ends in `a` or `f` has instructions that later chips need not have.",
    given="",
    target="sm_80",
    wrong="nvvm.fence.proxy.release #nvvm.mem_scope<gpu>",
    right="nvvm.barrier",
)
_LOAD = "%m = nvgpu.ldmatrix %tile[%i, %i] {{numTiles = {0} : i32, transpose = false}} : {1} -> vector<{0}x2xf16>"
NO_INSTRUCTION = Rule(
    "ptx/no-instruction",
    "MLIR accepts this variant of the op, but PTX has no instruction for its shape, types or count on any chip. For "
    "an nvvm or nvgpu op, this is reported even without a target.",
    given="%tile: memref<32x8xf16, 3>, %i: index",
    wrong=_LOAD.format(3, "memref<32x8xf16, 3>"),
    right=_LOAD.format(4, "memref<32x8xf16, 3>"),
)
PTX_VERSION = Rule(
    "ptx/version",
    "The op, or the chip itself, needs a newer PTX version than the one chosen. Without a choice, the version follows "
    "from the ops and the chip.",
    given="",
    target="sm_90 ptx-version=8.0",
    wrong="nvvm.fence.proxy.release #nvvm.mem_scope<gpu>",
    right="nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}",
)


@lru_cache(maxsize=256)
def stated_targets(module: Statement) -> tuple[Target, ...]:
    """What the `#nvvm.target`s of a `gpu.module` spell out."""
    targets = module.find("targets", ArrayAttr)
    found = []
    for target in targets.items if targets else ():
        if isinstance(target, DialectAttr) and target.name == "nvvm.target":
            ptx = ptx_among(target["features"] or "")
            found.append(Target(target["chip"] if target["chip"] in CHIPS else None, ptx))
    return tuple(found)


class TargetChoice(Record):
    """`override` comes before a module's `#nvvm.target`, and `fallback` after it. Last comes a compiler's own mark."""

    override: Target = Target()
    fallback: Target = Target()

    def at(self, op: Operation | None) -> list[Target]:
        around = (op, *op.ancestors()) if op else ()
        module = next((outer for outer in around if outer.name == "gpu.module"), None)
        stated = (stated_targets(module.statement) if module else ()) or (Target(),)
        last = self.fallback.otherwise(Target(compiled_for(op).chip)) if op else self.fallback
        return list(dict.fromkeys(self.override.otherwise(target).otherwise(last) for target in stated))


def check_requirement(op: Statement, needs: Requirement, targets: list[Target]) -> Findings:
    if not needs.chips:
        yield NO_INSTRUCTION.at(op.name_span, f"no chip has this `{op.name}`" + (needs.reason and f": {needs.reason}"))
        return
    for target in targets:
        if target.chip and target.chip not in needs.chips:
            yield CHIP.at(op.name_span, f"{target.chip} lacks this `{op.name}`; it needs {needs.describe_chips()}")
        elif target.ptx and target.ptx < (version := needs.ptx_on(target.chip)):
            message = f"this `{op.name}` needs PTX {ptx_text(version)}, but the version is {ptx_text(target.ptx)}"
            yield PTX_VERSION.at(op.name_span, message)
