"""No nvvm or nvgpu op is left out."""

import pytest

from nvvm_lsp.documents.toolchain import toolchain
from support.samples import all_samples

TOOLS = toolchain("22")
OPS = TOOLS.catalog.op_names("nvvm") + TOOLS.catalog.op_names("nvgpu")
HOST_OPS = {"nvgpu.tma.create.descriptor"}  # its lowering is an error that says so


@pytest.mark.parametrize("part", ["lowering", "doc", "requires"])
def test_every_op_has(part):
    assert [name for name in OPS if not getattr(TOOLS.registry.op(name), part, None)] == []


def test_every_op_has_a_sample():
    sampled = {sample.op for samples in all_samples().values() for sample in samples}
    assert sorted(set(OPS) - sampled - HOST_OPS) == []
