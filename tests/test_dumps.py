"""What the dumps of Triton, Mosaic GPU, IREE and CuTe DSL say of their own device code."""

import re

import pytest

from nvvm_lsp.catalog.chips import Target
from nvvm_lsp.config.settings import Settings
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.chosen_chip import chip_at
from support.fixtures import codes, function, problems
from support.judges import ptxas_errors
from support.lowering import llvm_ir, lowered, refusals

POOL = "llvm.mlir.global external @pool() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<0 x i8>"
ELECT = "%leader = nvvm.elect.sync -> i1"
OWN_SLOT = """
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %pool = llvm.mlir.addressof @pool : !llvm.ptr<3>
    %slot = llvm.getelementptr %pool[%thread] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    llvm.store volatile %thread, %slot : i32, !llvm.ptr<3>"""


def marked(attributes, body=""):
    kernel = f"llvm.func @step() attributes {{nvvm.kernel}} {{\n{body}\nllvm.return\n}}"
    return f"module attributes {{{attributes}}} {{\n{POOL}\n{kernel}\n}}"


def entries(text, **options):
    code = lowered(text, **options).text
    assert ptxas_errors(code) == ""
    return re.findall(r"\.entry (\w+)", code)


@pytest.mark.parametrize(
    ("attributes", "chip"),
    [
        ('ttg.target = "cuda:86"', "sm_86"),
        ('ttg.target = "cuda:90"', "sm_90a"),
        ('ttg.target = "cuda:120"', "sm_120a"),
        ("mosaic_gpu.arch_major = 10 : i32, mosaic_gpu.arch_minor = 3 : i32", "sm_103a"),
        ('ttg.target = "cuda:999"', None),
        ('ttg.target = "hip:gfx942"', None),
        ("ttg.target = 90, mosaic_gpu.arch_major = 9 : i32", None),
    ],
)
def test_a_modules_attributes_name_the_chip(attributes, chip):
    target = lowered(marked(attributes)).target
    assert (target.chip, target.inferred) == (chip or "sm_75", chip is None)


def test_ops_are_checked_against_the_named_chip():
    assert codes(marked('ttg.target = "cuda:80"', ELECT)) == ["ptx/chip"]
    kernel = "lir.func @step() attributes {{cc_attr = #core.compute_capability<arch = sm_{}>}} {{\n{}\nreturn\n}}"
    assert (codes(kernel.format(80, ELECT)), codes(kernel.format(90, ELECT))) == (["ptx/chip"], [])


def test_only_cute_dsl_has_nvvm_ops_of_its_own():
    kernel = "lir.func @step(%x: f32) attributes {{{}}} {{\n%most = nvvm.fmax %x, %x\nreturn\n}}"
    assert codes(kernel.format("cc_attr = #core.compute_capability<arch = sm_90>")) == []
    assert codes(kernel.format("")) == ["mlir/unknown-op"]


def test_the_users_choice_comes_before_the_compilers():
    text = marked('ttg.target = "cuda:80"', ELECT)
    assert lowered(text, target="sm_100").target.chip == "sm_100"
    assert chip_at(Document(text), 0) == ("sm_80", "attribute")
    assert chip_at(Document(f"// nvvm-lsp: target=sm_90\n{text}"), 0) == ("sm_90", "comment")
    assert chip_at(Document(text, Settings(fallback=Target("sm_90"))), 0) == ("sm_90", "defaults")


def test_tritons_shared_memory_must_fit_the_chip():
    text = marked('ttg.shared = 101377 : i32, ttg.target = "cuda:89"')
    assert [(found.code, text[slice(*found.span)]) for found in problems(text)] == [("ptx/memory-size", "101377 : i32")]
    assert codes(text.replace("101377", "101376")) == []


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('ttg.shared = 512 : i32, "ttg.num-warps" = 4 : i32', []),
        ('ttg.shared = 508 : i32, "ttg.num-warps" = 4 : i32', ["ptx/out-of-bounds"]),
        ('ttg.shared = 512 : i32, "ttg.num-warps" = 4 : i32, "ttg.total-num-warps" = 8 : i32', ["ptx/out-of-bounds"]),
        ('"ttg.num-warps" = 4 : i32', []),
    ],
)
def test_accesses_are_held_to_tritons_sizes(attributes, expected):
    assert codes(marked(attributes, OWN_SLOT)) == expected


def test_a_load_that_a_compiler_leaves_unused_is_no_race():
    body = OWN_SLOT.replace("volatile", "") + "\n%old = llvm.load %pool : !llvm.ptr<3> -> i32"
    used = body + "\nnvvm.bar.warp.sync %old : i32"
    assert codes(marked('ttg.target = "cuda:80", "ttg.num-warps" = 4 : i32', body)) == []
    assert codes(marked('ttg.target = "cuda:80", "ttg.num-warps" = 4 : i32', used)) == ["sync/shared-race"]


def test_triton_may_say_that_a_barrier_is_not_aligned_in_the_older_syntax():
    body = "nvvm.cluster.arrive {aligned}\nnvvm.cluster.wait {aligned}\nnvvm.barrier {aligned = false}"
    assert codes(text := marked('ttg.target = "cuda:100"', body)) == []
    assert "barrier.sync" in lowered(text).text


def test_lowering_tells_the_dynamic_shared_memory():
    assert lowered(marked("ttg.shared = 512 : i32", OWN_SLOT)).dynamic_shared == {"step": 512}
    assert lowered(marked("ttg.shared = 0 : i32")).dynamic_shared == {}


def unmarked(name, linkage="", body=""):
    size = "gpu.known_block_size = array<i32: 64, 1, 1>"
    return f"llvm.func {linkage} @{name}() attributes {{{size}}} {{\n{body}\nllvm.return\n}}"


def variant(name, backend, arch, code):
    return f"""
      hal.executable.variant public @{backend} target(<"{backend}", "binary", {{
          iree_codegen.target_info = #iree_gpu.target<arch = "{arch}", features = "+ptx76", wgp = <dot = none>>}}>) {{
        hal.executable.export public @{name} ordinal(0) count(%device: !hal.device) -> index {{
          %one = arith.constant 1 : index
          hal.return %one : index
        }} <subgroup_size = 32, workgroup_local_memory = 256>
        builtin.module {{
          {code}
        }}
      }}"""


PROGRAM = f"""
    util.global private @device : !hal.device
    hal.executable private @first {{
      {variant("scale", "cuda", "sm_86", POOL + unmarked("scale", body=OWN_SLOT) + unmarked("helper"))}
      {variant("scale", "rocm", "gfx942", unmarked("scale", body="rocdl.barrier"))}
    }}
    hal.executable private @second {{
      {variant("shift", "cuda", "sm_86", POOL + unmarked("shift", body=OWN_SLOT))}
    }}
    util.func public @main(%size: index) {{
      %bytes = stream.resource.alloc : !stream.resource<external>{{%size}}
      util.return
    }}"""


def test_a_program_gives_what_it_exports_for_cuda():
    assert codes(PROGRAM) == []
    assert entries(PROGRAM) == ["scale", "shift"]
    assert entries(PROGRAM, function="second") == ["shift"]
    result = lowered(PROGRAM)
    assert (result.target, result.dynamic_shared) == (("sm_86", 76, False), {"scale": 256, "shift": 256})
    assert ".maxntid 64, 1, 1" in result.text
    assert lowered(PROGRAM, target="sm_90").target[:2] == ("sm_90", 78)
    assert codes(PROGRAM.replace("memory = 256", "memory = 252")) == ["ptx/out-of-bounds"] * 2


TARGET = '#hal.executable.target<"cuda", "binary", {iree_codegen.target_info = #iree_gpu.target<arch = "sm_89">}>'


def test_a_variant_may_be_generic():
    text = f"""
        "hal.executable.variant"() <{{sym_name = "cuda", target = {TARGET}}}> ({{
          "hal.executable.export"() <{{sym_name = "step", workgroup_local_memory = 8 : index}}> : () -> ()
          module {{ {unmarked("step")} }}
        }}) : () -> ()"""
    assert entries(text) == ["step"]
    assert (lowered(text).target.chip, lowered(text).dynamic_shared) == ("sm_89", {"step": 8})


def test_a_variants_target_may_be_an_alias_that_is_edited():
    code = unmarked("step", body=ELECT)
    document = Document(f"#gpu = {TARGET}\nhal.executable.variant @cuda target(#gpu) {{\nmodule {{\n{code}\n}}\n}}")
    assert "ptx/chip" in [found.code for found in document.diagnostics()]
    document.edit(Span(0, len("sm_89")).shifted(document.text.index("sm_89")), "sm_90")
    assert "ptx/chip" not in [found.code for found in document.diagnostics()]


def test_in_a_passs_dump_the_kernels_are_the_functions_that_state_their_block():
    assert entries(unmarked("scale") + unmarked("helper", "internal") + unmarked("shift")) == ["scale", "shift"]


def test_a_stated_block_makes_no_kernel_elsewhere():
    caller = "llvm.func @step() attributes {nvvm.kernel} {\nllvm.call @helper() : () -> ()\nllvm.return\n}"
    assert entries(unmarked("helper") + caller) == ["step"]
    assert entries(f"gpu.module @library {{ {unmarked('helper')} }}") == []


def test_foreign_ops_give_way_to_kernels_and_to_nothing_else():
    kernel = marked("plan.mark")
    assert entries(f"plan.note @beside\n{kernel}") == entries(f"plan.holder {{\n{kernel}\n}}") == ["step"]
    assert [found.code for found in refusals("plan.note @alone")] == ["ptx/no-lowering"]
    assert [found.code for found in refusals(f"llvm.func @broken(\n{kernel}")] == ["mlir/syntax"]


def cast(result, value, source, to):
    return f"{result} = builtin.unrealized_conversion_cast {value} : {source} to {to}\n"


@pytest.mark.parametrize(("source", "parameters"), [("%half", 1), ("%given", 2)])
def test_a_launch_may_undo_a_cast_of_its_host(source, parameters):
    code = llvm_ir(
        f"""func.func @host(%given: f32, %out: !llvm.ptr) {{
          %one = arith.constant 1 : index
          %half = arith.constant 0.5 : f32
          {cast("%splat", source, "f32", "vector<64x64xf32>")}
          gpu.launch blocks(%a, %b, %c) in (%d = %one, %e = %one, %f = %one)
                     threads(%g, %h, %i) in (%j = %one, %k = %one, %l = %one) {{
            {cast("%back", "%splat", "vector<64x64xf32>", "f32")}
            llvm.store %back, %out : f32, !llvm.ptr
            gpu.terminator
          }}
          return
        }}""",
        level=1,
    )
    assert re.search(r"@host_kernel\(.*", code)[0].count("%") == parameters
    assert f"store float {'%given' if source == '%given' else '5.000000e-01'}" in code


def test_casts_that_are_unused_or_undone_lower_to_nothing():
    body = cast("%unused", "%a, %b", "i32, i64", "vector<256xf16>")
    body += cast("%handle", "%a", "i32", "memref<4xf32, #tile.memory>")
    body += cast("%again", "%handle", "memref<4xf32, #tile.memory>", "i32")
    body += cast("%pair", "%again, %b", "i32, i64", "!tile.pair")
    body += cast("%first, %second", "%pair", "!tile.pair", "i32, i64")
    body += "llvm.store %first, %out : i32, !llvm.ptr\nllvm.store volatile %second, %out : i64, !llvm.ptr"
    code = llvm_ir(function("%a: i32, %b: i64, %out: !llvm.ptr", body), level=1)
    assert "store i32 %a" in code
    assert "store volatile i64 %b" in code


def test_casts_that_lead_to_another_type_are_refused():
    body = cast("%handle", "%a", "i32", "!tile.handle") + cast("%wide", "%handle", "!tile.handle", "i64")
    text = function("%a: i32, %out: !llvm.ptr", body + "llvm.store %wide, %out : i64, !llvm.ptr")
    assert [found.code for found in refusals(text)] == ["ptx/no-lowering"]


def test_an_array_that_a_launch_takes_the_address_of_is_a_grid_constant():
    text = f"""
        func.func @main(%host: !llvm.ptr) {{
          %one = arith.constant 1 : index
          %bytes = arith.constant 1024 : i32
          %maps = llvm.load %host : !llvm.ptr -> !llvm.array<128 x i8>
          gpu.launch blocks(%i, %j, %k) in (%a = %one, %b = %one, %c = %one)
                     threads(%x, %y, %z) in (%d = %one, %e = %one, %f = %one) dynamic_shared_memory_size %bytes {{
            {cast("%map", "%maps", "!llvm.array<128 x i8>", "!llvm.ptr")}
            llvm.inline_asm has_side_effects "prefetch.tensormap [$0];", "l" %map : (!llvm.ptr) -> ()
            gpu.terminator
          }}
          return
        }}"""
    result = lowered(text)
    assert ".param .align 64 .b8 main_kernel_param_0[128]" in result.text
    assert "cvta.param" in result.text
    assert ".local" not in result.text
    assert (ptxas_errors(result.text), result.dynamic_shared) == ("", {"main_kernel": 1024})


@pytest.mark.parametrize("pointer", ["!llvm.ptr", "!llvm.ptr<3>"])
def test_an_intrinsic_may_have_its_later_name(pointer):
    call = f'llvm.call_intrinsic "llvm.nvvm.tcgen05.commit.cg1"(%barrier) : ({pointer}) -> ()'
    assert "tcgen05.commit.cta_group::1" in lowered(function(f"%barrier: {pointer}", call), target="sm_100a").text
