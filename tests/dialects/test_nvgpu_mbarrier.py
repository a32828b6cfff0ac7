import pytest

from support.execution import Program
from support.fixtures import function
from support.lowering import llvm_ir, refusals

GROUP = "!nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 4>"
ALIASES = f"!group = {GROUP}\n!token = !nvgpu.mbarrier.token\n"


def test_each_op_reaches_the_barrier_that_its_index_picks():
    body = """
        nvgpu.mbarrier.init %g[%i], %n : !group
        nvgpu.mbarrier.init %g[%i], %n, predicate = %p : !group
        nvgpu.mbarrier.arrive.expect_tx %g[%i], %n : !group
        %first = nvgpu.mbarrier.arrive.nocomplete %g[%i], %n : !group -> !token
        %token = nvgpu.mbarrier.arrive %g[%i] : !group -> !token
        %over = nvgpu.mbarrier.test.wait %g[%i], %token : !group, !token
        nvgpu.mbarrier.try_wait.parity %g[%i], %p, %n : !group
    """
    state = 1 << 40
    program = Program(
        ALIASES + function("%g: !group, %i: index, %n: index, %p: i1", body),
        gpu=lambda name, arguments: state if name == "llvm.nvvm.mbarrier.arrive.shared" else None,
    )
    program("f", 1000, 3, 77, 1)
    expected = [[1024, 77], [1024, 77, 1], [1024, 77], [1024, 77], [1024], [1024, state], [1024, 1, 77]]
    assert [arguments for _, arguments in program.calls] == expected


def test_each_create_has_storage_of_its_own():
    text = f"""
        func.func @f(%i: index) -> (i64, i64) {{
          %one = nvgpu.mbarrier.create -> {GROUP}
          %other = nvgpu.mbarrier.create -> {GROUP}
          %a = nvgpu.mbarrier.get %one[%i] : {GROUP} -> i64
          %b = nvgpu.mbarrier.get %other[%i] : {GROUP} -> i64
          return %a, %b : i64, i64
        }}
    """
    program = Program(text)
    addresses = [address for index in range(4) for address in program("f", index)]
    assert len(set(addresses)) == 8 and all(address % 8 == 0 for address in addresses)
    assert llvm_ir(text).count("addrspace(3) global [4 x i64]") == 2


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [("#gpu.address_space<global>", "only in shared memory"), ("3, num_barriers = 0", "at least one barrier")],
)
def test_a_group_that_cannot_work_is_refused(parameters, reason):
    [refusal] = refusals(
        function("", f"%g = nvgpu.mbarrier.create -> !nvgpu.mbarrier.group<memorySpace = {parameters}>")
    )
    assert reason in refusal.message
