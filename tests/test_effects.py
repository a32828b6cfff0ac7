"""Every op declares its effects, and they agree with the instructions that it lowers to."""

import re

import pytest

from nvvm_lsp.checks import function
from nvvm_lsp.dialects import effects
from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.lowering.target_inference import requirement_of
from support.fixtures import analysed
from support.kernels import check
from support.lowering import ptx
from support.samples import all_samples

TOOLS, LATEST = toolchain("22"), toolchain("newer")
KNOWN = [
    op
    for dialect in TOOLS.catalog.dialect_names
    for op in map(TOOLS.registry.op, {*TOOLS.catalog.op_names(dialect), *LATEST.catalog.op_names(dialect)})
    if op
]
# The start of an instruction, and an effect that an op must have exactly if it lowers to that.
INSTRUCTIONS = {
    r"bar(rier)?\.(cta\.)?(sync|arrive|red|warp|cluster)": effects.Barrier,
    r"mbarrier\.init": effects.Initializes,
    r"mbarrier\.inval": effects.Invalidates,
    r"(cp\.async\.)?mbarrier\.arrive|tcgen05\.commit": effects.Arrives,
    r"mbarrier\S*\.expect_tx": effects.ExpectsBytes,
    r"\S*complete_tx": effects.BringsBytes,
    r"mbarrier\.(test|try)_wait": effects.AwaitsPhase,
    r"\S*\.commit_group": effects.Commits,
    r"\S*\.wait_group": effects.Awaits,
    r"cp\.async\.c[ag]|\S*\.bulk_group|wgmma\.mma_async": effects.Starts,
    r"tcgen05\.alloc": effects.TakesTensorMemory,
    r"tcgen05\.dealloc": effects.FreesTensorMemory,
}


def test_every_op_that_a_family_knows_declares_its_effects():
    assert [op.name for op in KNOWN if not op.declares_effects] == []


def test_no_gpu_op_just_inherits_its_effects():
    assert [op.name for op in KNOWN if op.name.startswith(("nvvm.", "nvgpu.")) and op.family_effects is not None] == []


@pytest.mark.parametrize("module", all_samples())
def test_the_effects_are_those_of_the_instructions(module):
    for sample in all_samples()[module]:
        document = analysed(sample.text())
        ops = [op for op in document.sections[0].walk() if op.name.startswith(("nvvm.", "nvgpu."))]
        declared = [effect for op in ops for effect in TOOLS.registry.op(op.name).effects_of(op.statement)]
        if effects.Unknown() in declared:
            continue
        code = ptx(sample.text(), target=requirement_of(document.sections[0].operations, TOOLS.registry).oldest_chip())
        found = {kind for start, kind in INSTRUCTIONS.items() if re.search(rf"(?:^|\s)(?:{start})", code)}
        assert {kind for kind in INSTRUCTIONS.values() if any(isinstance(one, kind) for one in declared)} == found, (
            sample
        )
        for op in ops:
            names = (getattr(one, "name", "") for one in TOOLS.registry.op(op.name).effects_of(op.statement))
            spec = document.toolchain.catalog.op(op.name)
            assert {*names} <= {"", *spec.operands, *spec.attributes}


@pytest.mark.parametrize(
    ("declared", "mark"), [(None, ""), ((effects.Barrier("block"),), ""), ((), "// shared-race")], ids=str
)
def test_the_analyses_know_an_op_only_by_its_declaration(declared, mark, monkeypatch, request):
    request.addfinalizer(function._declarations.cache_clear)
    function._declarations.cache_clear()
    monkeypatch.setattr(TOOLS.registry.op("nvvm.breakpoint"), "effects", declared)
    check(f"WRITE(%own) | nvvm.breakpoint | READ(%mirror) {mark}")
