import re

import pytest

from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.ide.hover import hover
from nvvm_lsp.ide.inlay_hints import inlay_hints
from nvvm_lsp.ide.signature_help import signature_at
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.instructions import instructions_of
from support.fixtures import analysed, function, with_cursor
from support.lowering import WORKER, wait_for

TOOLS = toolchain("22")
GPU_OPS = TOOLS.catalog.op_names("nvvm") + TOOLS.catalog.op_names("nvgpu")
ARGUMENTS = "%m: i32, %p: i1, %s: !llvm.ptr<3>, %g: !llvm.ptr<1>"


def lower_op(excerpt):
    return instructions_of(excerpt, WORKER)


def broken(line):
    return with_cursor("!tile = memref<8xf16, 3>\n" + function(ARGUMENTS, f"nvvm.wrong [\n{line}"))


def shown(line):
    return wait_for(hover(*broken(line), lower_op))[1]


def test_an_op_shows_the_instruction_of_this_very_variant():
    text = shown("nvvm.cp.as$0ync.shared.global %s, %g, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>")
    assert re.search(r"```ptx\n(?:.*\n)*cp\.async\.cg\.shared\.global \[%\w+\], \[%\w+\], 16;\n```", text)
    assert "Needs sm_80 or later, and PTX 7.0." in text
    assert "[PTX ISA](https://docs.nvidia.com/" in text


def test_a_constant_operand_stays_a_constant():
    assert "bar.warp.sync 255;" in shown("%c = llvm.mlir.constant(255 : i32) : i32\nnvvm.bar$0.warp.sync %c : i32")


def test_a_location_alias_from_further_down_is_no_obstacle():
    text = function(ARGUMENTS, "nvvm.bar$0.warp.sync %m : i32 loc(#loc3)") + '#loc3 = loc("kernel.py":3:1)\n'
    assert "```ptx\nbar.warp.sync %" in wait_for(hover(*with_cursor(text), lower_op))[1]


def test_the_traps_are_told():
    assert re.search("spin|loop", TOOLS.registry.op("nvvm.mbarrier.try_wait.parity").doc)
    assert "newest" in TOOLS.registry.op("nvvm.cp.async.wait.group").doc


def test_every_case_of_every_gpu_enum_has_a_meaning():
    enums = [enum for name in ("nvvm", "nvgpu") for enum in TOOLS.catalog.dialect(name).enums.values()]
    assert [(enum.name, case) for enum in enums for case in enum.cases if not TOOLS.case_meanings(enum).get(case)] == []


def test_every_gpu_op_links_to_its_section_of_the_isa():
    assert [name for name in GPU_OPS if not toolchain("22").registry.op(name).isa_link] == []


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("%v = nvvm.vote.sync bal$0lot %m, %p -> i32", "bit N"),
        ("nvvm.fence.proxy.release #nvvm.mem_scope<c$0ta>", "this block"),
        ("nvvm.mbarrier.inval %$0s : !llvm.ptr<3>", "%s: !llvm.ptr<3>"),
        ("nvvm.mbarrier.inval %$0s : !llvm.ptr<3>", "Argument 2"),
        ("%v = llvm.add %m, %m : i32\nnvvm.bar.warp.sync %v$0 : i32", "Defined on line 4"),
        ("nvvm.mbarrier.inval %s : !llvm.ptr<$03>", "**shared**"),
        ("%v = other.op : memref<4xf32, strided<[1]>, $01>", "**global**"),
        ("%v = other.op : memref<4xf32, #gpu.address_space<work$0group>>", "**shared**"),
        ("%v = other.op : !ti$0le", "!tile = memref<8xf16, 3>"),
        ("func.call @$0f() : () -> ()", "func.func @f(%m: i32"),
        ("other.op {nvvm.max$0ntid}", "threads"),
    ],
)
def test_other_things(line, said):
    assert said in shown(line)


def test_the_user_s_text_cannot_leave_its_code_block():
    assert '````mlir\n%v = other.op "``` [x](y)"\n````' in shown('%v = other.op "``` [x](y)"\nother.use %$0v')


@pytest.mark.parametrize(
    ("line", "active"),
    [
        ("%v = nvvm.vote.sync $0", "kind"),
        ("%v = nvvm.vote.sync any %m$0", "%mask"),
        ("%v = nvvm.vote.sync any %m, $0", "%pred"),
        ("nvvm.cp.async.shared.global %s, %g, $0", "size"),
        ("nvvm.barrier id = %m number_of_threads = $0", "%numberOfThreads"),
        ("nvvm.mbarrier.arrive %s {$0", "{attributes}"),
    ],
)
def test_signature_help(line, active):
    found = signature_at(*broken(line))
    assert found.label[slice(*found.parameters[found.active][0])] == active


def test_inlay_hints():
    document = analysed(
        function(
            ARGUMENTS,
            '%less = llvm.icmp "slt" %m, %m : i32\n%mask = llvm.add %m, %m : i32\n%v = nvvm.vote.sync any %mask, %p -> i1\nnvvm.barrier id = %m number_of_threads = %m',
        )
    )
    text = document.text
    for hint in reversed(list(inlay_hints(document, Span(0, len(text))))):
        text = f"{text[: hint.offset]}«{hint.text}»{text[hint.offset :]}"
    assert re.findall(r"\S*«.*?»\S*", text) == ["%less«: i1»", "«pred:»%p"]


@pytest.mark.parametrize(
    ("arguments", "line", "row"),
    [
        (
            "%a: vector<4x2xf16>, %b: vector<2x2xf16>",
            "%d = nvgpu.mma$0.sync(%a, %b, %b) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>",
            "| A[3] | (8, 8-9) | (8, 10-11) | (8, 14-15) | (9, 8-9) | (15, 14-15) |",
        ),
        (
            "%a: f64",
            "%d = nvvm.mma$0.sync A[%a] B[%a] C[%a, %a] {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 8, n = 8, k = 4>} : (f64, f64, f64) -> !llvm.struct<(f64, f64)>",
            "| B[0] | (0, 0) | (1, 0) | (3, 0) | (0, 1) | (3, 7) |",
        ),
        (
            "%m: memref<8x8xf16, 3>, %i: index",
            "%d = nvgpu.ld$0matrix %m[%i, %i] {numTiles = 1 : i32, transpose = true} : memref<8x8xf16, 3> -> vector<1x2xf16>",
            "| tile 0 | (0-1, 0) | (2-3, 0) | (6-7, 0) | (0-1, 1) | (6-7, 7) |",
        ),
        (
            "%s: !llvm.ptr<3>",
            "%d = nvvm.ld$0matrix %s {num = 1 : i32, layout = #nvvm.mma_layout<row>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>} : (!llvm.ptr<3>) -> i32",
            "| tile 0 | (0, 0-1) | (0, 2-3) | (0, 6-7) | (1, 0-1) | (7, 6-7) |",
        ),
    ],
)
def test_matrix_ops_show_which_lane_holds_what(arguments, line, row):
    assert row in wait_for(hover(*with_cursor(function(arguments, line)), lower_op))[1]
