"""Completion where there is text after the cursor already."""

import re
from pathlib import Path

import pytest

from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.ide.completion.complete import complete, wants_no_list
from nvvm_lsp.ide.snippets import as_plain_text, generic_snippet
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.tokens import tokens_in
from support.fixtures import analysed, function, pinned, with_cursor

ARGUMENTS = "%mask: i32, %pred: i1, %p: !llvm.ptr<1>, %a: vector<4x2xf16>, %b: vector<2x2xf16>, %c-1: index"
EXAMPLES = sorted(path for path in (Path(__file__).parents[2] / "examples").glob("*.mlir") if path.stem != "mistakes")
OTHER_FORMS = """\
#unit = #nvvm.mem_scope<gpu>
module attributes {gpu.container_module} {
  gpu.module @kernels [#nvvm.target<chip = "sm_90">] {
    gpu.func @empty() kernel {
      gpu.return
    }
  }
  func.func @host(%c-1: index, %mask: i32, %pred: i1, %v: memref<?x4xf32>) {
    %pair:2 = arith.addui_extended %mask, %mask : i32, i1
    %any = "nvvm.vote.sync"(%pair#0, %pair#1) <{kind = #nvvm<vote_sync_kind any>}> : (i32, i1) -> i1
    %less = "arith.cmpi"(%mask, %mask) <{predicate = 2 : i64}> : (i32, i32) -> i1
    %sum = llvm.add
        %mask, %mask overflow<nsw, nuw>
        : i32
    nvvm.fence.proxy.release #unit
    gpu.launch_func @kernels::@empty blocks in (%c-1, %c-1, %c-1) threads in (%c-1, %c-1, %c-1)
    return
  }
}
"""
LATER_FORMS = pinned(
    24, function("%s: !llvm.ptr<3>", "nvvm.tcgen05.wait <load>\nnvvm.mbarrier.arrive %s scope = cta : !llvm.ptr<3>")
)


def accepted(text, found, item):
    return text[: found.span.start] + item.inserted + text[item.end :]


def errors(text):
    return [found.message for found in Document(text).diagnostics(of_functions=[]) if found.severity == "error"]


@pytest.mark.parametrize(
    "text",
    [*map(Path.read_text, EXAMPLES), OTHER_FORMS, LATER_FORMS],
    ids=[*(p.stem for p in EXAMPLES), "other", "later"],
)
def test_accepting_what_is_there_already_leaves_the_file_valid(text):
    document, tried = Document(text), 0
    assert errors(text) == []
    for start, end in (token.span for token in tokens_in(text, Span(0, len(text)))):
        for offset in {start, min(start + 1, end), (start + end) // 2, end}:
            found = complete(document, offset)
            for item in found.items:
                assert found.span.start <= offset <= item.end and "\n" not in text[found.span.start : item.end]
                if re.compile(rf'"?{re.escape(item.label)}(?![\w.$#-])').match(text, found.span.start):
                    result, tried = accepted(text, found, item), tried + 1
                    assert result == text or errors(result) == [], (text[start - 30 : offset], item.label)
    assert tried > text.count("\n")


@pytest.mark.parametrize(
    ("line", "label", "result"),
    [
        ("nvvm.fence.proxy.release #nvvm.mem_$0scope<gpu>", None, "nvvm.fence.proxy.release #nvvm.mem_scope<gpu>"),
        ("nvvm.fence.proxy.release #nvvm.mem_$0<sys>", None, "nvvm.fence.proxy.release #nvvm.mem_scope<sys>"),
        ("nvvm.fence.proxy.release #nvvm.mem_$0scope<gpu>", "#nvvm.mem_scope<cta>", "nvvm.fence.proxy.release #nvvm.mem_scope<cta>"),
        ("%v = nvvm.vote.sync ballot $0%mask, %pred -> i32", None, "%v = nvvm.vote.sync ballot %mask, %pred -> i32"),
        ("%v = nvvm.vote.sync $0%mask, %pred -> i32", "ballot", "%v = nvvm.vote.sync ballot %mask, %pred -> i32"),
        ("nvvm.fence.proxy {ki$0nd = #nvvm.proxy_kind<async>}", None, "nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}"),
        ("%v = llvm.load %p : !llvm.pr$0<1> -> i32", None, "%v = llvm.load %p : !llvm.ptr<1> -> i32"),
        ("%v = llvm.load %p : !llvm.pr$0<1> -> i32", "!llvm.ptr<3>", "%v = llvm.load %p : !llvm.ptr<3> -> i32"),
        ("%v = llvm.load %p : !llvm.ptr<1> -> $0vector<4xi8>", "i32", "%v = llvm.load %p : !llvm.ptr<1> -> i32"),
        ("%v = llvm.load %p : !llvm.ptr<1> -> vector<4x$0>", "f16", "%v = llvm.load %p : !llvm.ptr<1> -> vector<4xf16>"),
        ("%t = tid.x$0", None, "%t = nvvm.read.ptx.sreg.tid.x : i32"),
        ("%t = clock64$0", None, "%t = nvvm.read.ptx.sreg.clock64 : i64"),
        ("%t = nvvm.read.ptx.sreg.laneid $0", ": i32", "%t = nvvm.read.ptx.sreg.laneid : i32"),
        ("%v = arith.addi %c-$01, %c-1 : index", None, "%v = arith.addi %c-1, %c-1 : index"),
        ("%d = nvgpu.mma.sync(%a, %b, %b) {mmaShape = [$08, 8, 4]}", None, "%d = nvgpu.mma.sync(%a, %b, %b) {mmaShape = [16, 8, 16]}"),
        ("%d = nvgpu.mma.sync(%a, %b, %b) {mmaShape = [$0]}", None, "%d = nvgpu.mma.sync(%a, %b, %b) {mmaShape = [16, 8, 16]}"),
        ('%t = "nvvm.vote$0', None, '%t = "nvvm.vote.sync"(%mask, %pred) <{kind = #nvvm<vote_sync_kind any>}> : (i32, i1) -> type'),
        ('%t = "nvvm.vote$0"(%mask)', None, '%t = "nvvm.vote.sync"(%mask)'),
        ("return$0", None, "return"),
    ],
)  # fmt: skip
def test_what_accepting_gives(line, label, result):
    """Without a label, the first item is accepted."""
    document, offset = with_cursor(function(ARGUMENTS, line))
    found = complete(document, offset)
    item = next(item for item in found.items if label in (None, item.label))
    assert accepted(document.text, found, item) == function(ARGUMENTS, result)


@pytest.mark.parametrize(
    "line", ["%m$0", "%m$0ore = llvm.add %mask, %mask : i32", "scf.for %m$0", "%v = arith.constant 1$06 : i32"]
)
def test_nothing_is_offered_for_a_new_name_or_a_number(line):
    assert complete(*with_cursor(function(ARGUMENTS, line))).items == []


@pytest.mark.parametrize(
    ("line", "is_complete"),
    [("nvvm.barrier $0", True), ("%v = llvm.add %mask, $0%mask : i32", True), ("%v = nvvm.vote.sync $0", False)],
)
def test_a_complete_op_wants_no_list(line, is_complete):
    assert wants_no_list(*with_cursor(function(ARGUMENTS, line))) == is_complete


@pytest.mark.parametrize("dialect", ["nvvm", "nvgpu"])
def test_each_generic_snippet_has_the_parts_of_its_op(dialect):
    tools = toolchain("22")
    for spec in map(tools.catalog.op, tools.catalog.op_names(dialect)):
        snippet = generic_snippet(tools, spec, names_results=False)
        text = function("", as_plain_text(snippet.replace(":type}", ":i32}")))
        kinds = ("mlir/syntax", "mlir/count", "mlir/type-count", "mlir/result-names", "mlir/missing-attribute")
        faults = [found for found in analysed(text).diagnostics() if found.code in kinds]
        assert [(text, found.message) for found in faults if f":{text[slice(*found.span)]}}}" not in snippet] == []
