"""LLVM reasons about one thread. These kernels are right only if it also respects what the others do."""

import re

import pytest

from support.judges import ptxas_errors
from support.lowering import llvm_ir, opcodes, ptx
from support.samples import all_samples

# The same condition on both sides invites LLVM to copy the middle into each branch.
BETWEEN_BRANCHES = """gpu.module @m {{
  {helpers}
  gpu.func @k(%p: memref<1xf32>, %all: memref<64xf32>, %v: f32, %callee: !llvm.ptr) kernel {{
    %t = gpu.thread_id x
    %zero = arith.constant 0 : index
    %first = arith.cmpi eq, %t, %zero : index
    scf.if %first {{
      memref.store %v, %p[%zero] : memref<1xf32>
    }}
    {middle}
    scf.if %first {{
      memref.store %v, %all[%zero] : memref<64xf32>
    }}
    gpu.return
  }}
}}"""
CALL = "func.call @helper() : () -> ()"


def kernel_code(text, **options):
    code = ptx(text, **options)
    assert ptxas_errors(code) == ""
    return re.search(r"\.entry .*?^}", code, re.DOTALL | re.MULTILINE)[0]


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize(
    ("helpers", "middle", "instruction"),
    [
        ("func.func private @helper() {\ngpu.barrier\nreturn\n}", CALL, "bar.sync"),
        ("func.func private @helper() attributes {no_inline} {\ngpu.barrier\nreturn\n}", CALL, "call"),
        ("func.func private @helper()", CALL, "call"),
        ("llvm.func @helper() {\nnvvm.barrier\nllvm.return\n}", "llvm.call @helper() : () -> ()", "bar.sync"),
        ("llvm.func @helper()", "llvm.call @helper() : () -> ()", "call"),
        ("", "llvm.call %callee() : !llvm.ptr, () -> ()", "call"),
        ("", 'llvm.inline_asm has_side_effects "bar.sync 0;", "" : () -> ()', "bar.sync"),
        ("", 'nvvm.inline_ptx "bar.sync 0;"', "bar.sync"),
    ],
)
def test_what_may_be_a_barrier_is_not_copied_into_branches(helpers, middle, instruction, level):
    code = kernel_code(BETWEEN_BRANCHES.format(helpers=helpers, middle=middle), level=level)
    assert sum(opcode.startswith(instruction) for opcode in opcodes(code)) == 1


def test_a_reduction_in_a_helper_sees_all_lanes():
    helper = (
        "func.func private @sum(%x: f32) -> f32 {\n%s = gpu.subgroup_reduce add %x : (f32) -> f32\nreturn %s : f32\n}"
    )
    middle = "%sum = func.call @sum(%v) : (f32) -> f32\nmemref.store %sum, %all[%t] : memref<64xf32>"
    assert opcodes(kernel_code(BETWEEN_BRANCHES.format(helpers=helper, middle=middle))).count("activemask.b32") == 1


def test_a_helper_without_a_barrier_is_still_optimized_freely():
    helper = "func.func private @helper() attributes {no_inline} {\nreturn\n}"
    assert "convergent" not in llvm_ir(BETWEEN_BRANCHES.format(helpers=helper, middle=CALL), level=2)


MMA = """nvvm.mma.sync A[%a, %a] B[%a] C[%a, %a] {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 16, n = 8, k = 8>} : (vector<2xf16>, vector<2xf16>, vector<2xf16>) -> !pair"""
MMA_INTRINSIC = """llvm.call_intrinsic "llvm.nvvm.mma.m16n8k8.row.col.f16.f16"(%a, %a, %a, %a, %a) : (vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16>) -> !pair"""


@pytest.mark.parametrize("multiply", [MMA, MMA_INTRINSIC])
def test_an_mma_does_not_sink_into_the_branch_that_uses_it(multiply):
    text = f"""!pair = !llvm.struct<(vector<2xf16>, vector<2xf16>)>
    llvm.func @k(%a: vector<2xf16>, %out: !llvm.ptr<1>) attributes {{nvvm.kernel}} {{
      %d = {multiply}
      %t = nvvm.read.ptx.sreg.tid.x : i32
      %odd = llvm.trunc %t : i32 to i1
      scf.if %odd {{
        llvm.store %d, %out : !pair, !llvm.ptr<1>
      }}
      llvm.return
    }}"""
    assert [op[:3] for op in opcodes(kernel_code(text, target="sm_80")) if op.startswith(("mma", "bra"))] == [
        "mma",
        "bra",
    ]


@pytest.mark.parametrize("module", all_samples())
def test_every_instruction_that_joins_threads_is_convergent(module):
    samples = all_samples()[module]
    for sample in {sample.op: sample for sample in samples}.values():
        if not any(re.search(r"^bar|\.sync\b|\.aligned", opcode) for opcode in opcodes(ptx(sample.text()))):
            continue
        ir = llvm_ir(sample.text())
        groups = set(re.findall(r"^attributes (#\d+) = .*\bconvergent", ir, re.MULTILINE))
        declared = dict(re.findall(r"^declare .*?(@[\w.]+)\(.* (#\d+)$", ir, re.MULTILINE))
        calls = re.findall(r"call .*?(@llvm\.nvvm\.(?!read)[\w.]+|asm).*?(#\d+)?$", ir, re.MULTILINE)
        assert calls and [name for name, group in calls if not groups & {group, declared.get(name)}] == []


READS_TWICE = """gpu.module @m {{
  func.func private @sync() {{
    gpu.barrier
    return
  }}
  gpu.func @k(%p: memref<64xi32> {{llvm.noalias}}, %given: memref<64xi32> {{llvm.noalias}}, %out: memref<64xi32> {{llvm.noalias}}, %flag: !llvm.ptr) kernel {{
    %t = gpu.thread_id x
    %zero = arith.constant 0 : index
    %old = memref.load %p[%zero] : memref<64xi32>
    {meet}
    %new = memref.load %p[%zero] : memref<64xi32>
    %change = arith.subi %new, %old : i32
    memref.store %change, %out[%t] : memref<64xi32>
    %next = memref.load %given[%t] : memref<64xi32>
    memref.store %next, %p[%t] : memref<64xi32>
    gpu.return
  }}
}}"""


@pytest.mark.parametrize("bare_pointers", [False, True])
@pytest.mark.parametrize(
    "meet",
    [
        "gpu.barrier",
        "func.call @sync() : () -> ()",
        'llvm.inline_asm has_side_effects "bar.sync 0;", "" : () -> ()',
        "%lanes = arith.constant -1 : i32\nnvvm.bar.warp.sync %lanes : i32",
        "nvvm.memory.barrier #nvvm.mem_scope<gpu>",
        "llvm.fence acquire",
    ],
)
def test_noalias_does_not_keep_a_value_that_other_threads_may_change(meet, bare_pointers):
    loads = opcodes(kernel_code(READS_TWICE.format(meet=meet), bare_pointers=bare_pointers))
    assert (loads.count("ld.global.b32"), loads.count("ld.global.nc.b32")) == (2, 1)  # `%given` is never written


def test_noalias_stays_where_threads_never_meet():
    assert llvm_ir(READS_TWICE.format(meet="")).count("noalias") == 3


@pytest.mark.parametrize(("on_parameter", "on_call"), [("{llvm.noalias}", ""), ("", "{llvm.noalias}")])
def test_a_helper_reads_again_after_a_barrier(on_parameter, on_call):
    text = f"""llvm.func internal @change(%p: !llvm.ptr<1> {on_parameter}) -> i32 {{
      %old = llvm.load %p : !llvm.ptr<1> -> i32
      nvvm.barrier
      %new = llvm.load %p : !llvm.ptr<1> -> i32
      %change = llvm.sub %new, %old : i32
      llvm.return %change : i32
    }}
    llvm.func @k(%p: !llvm.ptr<1>) attributes {{nvvm.kernel}} {{
      %change = llvm.call @change(%p) : (!llvm.ptr<1> {on_call}) -> i32
      llvm.store %change, %p : i32, !llvm.ptr<1>
      llvm.return
    }}"""
    assert opcodes(kernel_code(text)).count("ld.global.b32") == 2


def test_a_flag_is_polled_with_its_ordering_though_the_kernel_never_writes_it():
    text = """llvm.func @k(%flag: !llvm.ptr<1> {llvm.noalias}, %out: !llvm.ptr<1> {llvm.noalias}) attributes {nvvm.kernel} {
      %seen = llvm.load %flag atomic syncscope("device") acquire {alignment = 4} : !llvm.ptr<1> -> i32
      llvm.store %seen, %out : i32, !llvm.ptr<1>
      llvm.return
    }"""
    assert "ld.acquire.gpu.global.b32" in opcodes(kernel_code(text))


REDUCES = """gpu.module @m {{
  gpu.func @k(%x: f32, %n: index, %flag: i1, %out: memref<128xf32>) kernel attributes {{{size}}} {{
    %t = gpu.thread_id x
    %one = arith.constant 1 : index
    %some = arith.cmpi ult, %t, %n : index
    {before}
    %sum = gpu.subgroup_reduce add %x {uniform} : (f32) -> f32
    memref.store %sum, %out[%t] : memref<128xf32>
    {after}
    gpu.return
  }}
}}"""
FULL_WARPS = "known_block_size = array<i32: 16, 4, 1>"
ROLLED = "} {loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}"


@pytest.mark.parametrize(
    ("size", "before", "after", "uniform", "is_whole"),
    [
        (FULL_WARPS, "", "", "", True),
        (FULL_WARPS, "", "", "uniform", True),
        ("nvvm.reqntid = array<i32: 128>", "", "", "", True),
        (FULL_WARPS, "scf.if %flag {", "}", "", True),
        (FULL_WARPS, "scf.for %i = %one to %n step %one {", ROLLED, "", True),
        (FULL_WARPS, "cf.cond_br %some, ^a, ^b\n^a:\ncf.br ^b\n^b:", "", "", True),
        (FULL_WARPS, "scf.if %some {", "}", "uniform", True),
        (FULL_WARPS, "scf.if %some {", "}", "", False),
        (FULL_WARPS, "scf.for %i = %t to %n step %one {", ROLLED, "", False),
        (FULL_WARPS, "cf.cond_br %some, ^a, ^b\n^a:\ngpu.return\n^b:", "", "", False),
        (FULL_WARPS, "cf.br ^a\n^a:", "cf.cond_br %some, ^a, ^b\n^b:", "", False),
        (FULL_WARPS, "scf.if %some {\nnvvm.exit\n}", "", "", False),
        ("known_block_size = array<i32: 48, 1, 1>", "", "", "uniform", False),
        ("nvvm.maxntid = array<i32: 128>", "", "", "", False),
        ("", "", "", "", False),
    ],
)
def test_a_reduction_is_five_shuffles_where_all_lanes_are_certainly_there(size, before, after, uniform, is_whole):
    text = REDUCES.format(size=size, before=before, after=after, uniform=uniform)
    kinds = [op.split(".")[2] for op in opcodes(kernel_code(text)) if op.startswith("shfl")]
    assert kinds.count("bfly") == 5
    assert kinds.count("idx") == (0 if is_whole else 1)
