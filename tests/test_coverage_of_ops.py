"""No nvvm or nvgpu op is left out."""

import pytest

from nvvm_lsp.documents.toolchain import toolchain
from support.instances import gpu_ops
from support.samples import all_samples

TOOLS = toolchain("22")
OPS = sorted({*gpu_ops("22"), *gpu_ops("23"), *gpu_ops("24")})
HOST_OPS = {"nvgpu.tma.create.descriptor"}  # its lowering is an error that says so


@pytest.mark.parametrize("part", ["lowering", "doc", "requires"])
def test_every_op_has(part):
    assert [name for name in OPS if not getattr(TOOLS.registry.op(name), part, None)] == []


def test_every_op_has_a_sample():
    sampled = {sample.op for samples in all_samples().values() for sample in samples}
    assert sorted(set(OPS) - sampled - HOST_OPS) == []
