import pytest

from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.ide.completion.complete import complete
from nvvm_lsp.ide.completion.items import BEST, FORBIDDEN
from nvvm_lsp.ide.snippets import as_plain_text, op_snippet
from support.fixtures import analysed, function, pinned, with_cursor

TOOLS = toolchain("22")
ARGUMENTS = "%m: i32, %p: i1, %s: !llvm.ptr<3>, %g: !llvm.ptr<1>, %x: f32"
SCOPES = ["cta", "cluster", "gpu", "sys"]


def items(line, before=""):
    """In a file that has other mistakes, above and below."""
    return complete(*with_cursor(before + function(ARGUMENTS, f"nvvm.wrong [\n{line}\n%late = llvm.add %m,"))).items


def labels(line, before="", kind=None, rank=None):
    return [item.label for item in items(line, before) if kind in (None, item.kind) and rank in (None, item.rank)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("nvvm.fence.proxy.release #nvvm.mem_scope<$0", SCOPES),
        ("nvvm.fence.proxy.release #nvvm.mem_scope<cl$0>", SCOPES),
        ("nvvm.fence.proxy.release $0", [f"#nvvm.mem_scope<{scope}>" for scope in SCOPES]),
        ("nvvm.mbarrier.arrive %s {scope = #nvvm.mem$0", [f"#nvvm.mem_scope<{scope}>" for scope in SCOPES]),
        ("nvvm.mbarrier.arrive %s {\n  relaxed = true,\n  scope = #nvvm.mem_scope<$0", SCOPES),
        ("nvvm.mbarrier.arrive oops {scope = #nvvm.mem_scope<$0", SCOPES),
        ("other.op {scope = #nvvm.mem_scope<$0", SCOPES),
        ("%v = nvvm.vote.sync $0", ["any", "all", "ballot", "uni"]),
        ('%v = "nvvm.vote.sync"(%m, %p) <{kind = #nvvm<vote_sync_kind $0', ["any", "all", "ballot", "uni"]),
        (
            '%v = "nvvm.vote.sync"(%m, %p) <{kind = $0',
            [f"#nvvm<vote_sync_kind {kind}>" for kind in ("any", "all", "ballot", "uni")],
        ),
        ("nvvm.cp.async.shared.global %s, %g, 16, cache = $0", ["ca", "cg", "cs", "lu", "cv"]),
        ("%v = llvm.add %m, %m overflow<nsw, $0", ["none", "nsw", "nuw"]),
        ("%v = gpu.thread_id $0", ["x", "y", "z"]),
        ("%v = other.op : !nvgpu.tensormap.descriptor<oob = $0", ["zero", "nan"]),
        ("nvvm.barrier // #nvvm.mem_scope<$0", []),
    ],
)
def test_enum_cases(line, expected):
    assert sorted(labels(line, kind="case")) == sorted(expected)


def test_a_quoted_case_replaces_both_quotes():
    document, offset = with_cursor(function(ARGUMENTS, '%v = llvm.icmp "s$0" %m, %m : i32'))
    found = complete(document, offset)
    assert document.text[slice(*found.span)] == '"s"'
    assert '"slt"' in [item.label for item in found.items]


@pytest.mark.parametrize("dialect", sorted(TOOLS.catalog.dialect_names))
def test_every_enum_of_the_catalog_completes_in_generic_form(dialect):
    for spec in map(TOOLS.catalog.op, TOOLS.catalog.op_names(dialect)):
        for attribute in (attribute for attribute in spec.attributes.values() if attribute.enum):
            offered = labels(f'"{spec.name}"() <{{{attribute.name} = $0', kind="case")
            assert len(offered) == len([case for case in attribute.enum.cases if case]), (spec.name, attribute.name)


def test_cases_carry_their_meaning():
    assert "bit N" in next(item.documentation for item in items("%v = nvvm.vote.sync $0") if item.label == "ballot")


@pytest.mark.parametrize(
    ("line", "before", "allowed"),
    [
        ("nvvm.cp.async.shared.global %s, %g, 16, cache = $0", "", ["ca", "cg"]),
        ("%v = nvvm.vote.sync $0 %m, %p -> i32", "", ["ballot"]),
        ("nvvm.fence.proxy.release #nvvm.mem_scope<gpu> to_proxy = #nvvm.proxy_kind<$0", "", ["tensormap"]),
        ("nvvm.fence.proxy {kind = #nvvm.proxy_kind<$0", "// nvvm-lsp: target=sm_80\n", ["alias"]),
    ],
)
def test_forbidden_cases_come_last(line, before, allowed):
    found = items(line, before)
    assert [item.label for item in found[: len(allowed)]] == allowed
    assert {item.rank for item in found[len(allowed) :]} == {FORBIDDEN}


@pytest.mark.parametrize("typed", ["nvvm.vote", "vote", "%v = vote.s", "nvvote"])
def test_op_names_from_any_prefix(typed):
    assert labels(f"{typed}$0")[0] == "nvvm.vote.sync"


def test_an_op_comes_with_its_syntax_and_manual():
    vote = items("vote$0")[0]
    assert vote.snippet == "%${1:result} = nvvm.vote.sync ${2|any,all,ballot,uni|} %${3:mask}, %${4:pred} -> ${5:type}"
    assert "hangs the warp" in vote.documentation
    assert items("%v = vote$0")[0].snippet.startswith("nvvm.vote.sync ")
    assert items("%v = nvvm.vote$0 any %m, %p -> i1")[0].snippet == ""


def test_an_op_that_the_chip_lacks_says_so():
    found = items("nvvm.fence.proxy$0", "// nvvm-lsp: target=sm_80\n")
    assert (found[0].label, found[-1].rank, found[-1].detail) == ("nvvm.fence.proxy", FORBIDDEN, "needs sm_90 or later")


@pytest.mark.parametrize("dialect", ["nvvm", "nvgpu"])
@pytest.mark.parametrize("release", ["22", "23", "24"])
def test_each_snippet_follows_its_op_s_syntax(dialect, release):
    tools = toolchain(release)
    for spec in map(tools.catalog.op, tools.catalog.op_names(dialect)):
        snippet = op_snippet(tools, spec, names_results=False)
        text = pinned(release, function("", as_plain_text(snippet.replace(":type}", ":i32}"))))
        kinds = ("mlir/syntax", "mlir/type-count", "mlir/older-spelling", "mlir/missing-attribute")
        faults = [found for found in analysed(text).diagnostics() if found.code in kinds]
        assert [(text, found.message) for found in faults if f":{text[slice(*found.span)]}}}" not in snippet] == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("nvvm.memory.barrier $0", SCOPES),
        ("nvvm.mbarrier.arrive %s scope = $0", SCOPES),
        ("nvvm.mbarrier.arrive %s relaxed = $0", ["true", "false"]),
        ("nvvm.mbarrier.arrive %s scope = cta $0", ["relaxed"]),
        ("nvvm.tcgen05.wait $0", ["<load>", "<store>"]),
        ("nvvm.tcgen05.wait <$0", ["load", "store"]),
        ("nvvm.cluster.arrive {$0", []),
        ("%v = nvgpu.rcp %m <approx = true, $0", ["rounding", "ftz"]),
    ],
)
def test_mlir_24_completes_its_keywords_and_their_values(line, expected):
    found = [item for item in items(line, pinned(24, "")) if item.kind in ("case", "keyword", "key")]
    assert sorted(item.snippet or item.label for item in found) == sorted(expected)


def test_mlir_24_completes_a_shape_without_the_attribute_s_name():
    assert "<m = 16, n = 8, k = 16>" in labels("%v = nvvm.mma.sync A[%m] B[%m] C[%m] shape = $0", pinned(24, ""))
    assert "m = 16, n = 8, k = 16>" in labels("%v = nvvm.mma.sync A[%m] B[%m] C[%m] shape = <$0", pinned(24, ""))


def test_every_op_with_hand_written_syntax_has_a_snippet_in_that_syntax():
    specs = [
        TOOLS.catalog.op(name) for dialect in TOOLS.catalog.dialect_names for name in TOOLS.catalog.op_names(dialect)
    ]
    assert [
        spec.name
        for spec in specs
        if spec.hand_written and '"' + spec.name in op_snippet(TOOLS, spec, names_results=True)
    ] == []


def test_values_of_the_right_type_come_first():
    assert labels("%v = nvvm.vote.sync any %m, $0", kind="value", rank=BEST) == ["%p"]
    assert labels("nvvm.cp.async.shared.global %s, %$0", kind="value")[0] == "%g"
    assert labels("%w = llvm.zext %m : i32 to i64\n%v = llvm.add %w, $0", kind="value", rank=BEST) == ["%w"]


def test_only_values_in_scope_are_offered():
    text = """
        llvm.func @f(%c: i1) {
          llvm.cond_br %c, ^one, ^other
        ^one:
          %elsewhere = nvvm.read.ptx.sreg.tid.x : i32
          llvm.return
        ^other:
          %above = nvvm.read.ptx.sreg.tid.x : i32
          %own = llvm.add %$0
          %below = nvvm.read.ptx.sreg.tid.x : i32
          llvm.return
        }
    """
    assert [item.label for item in complete(*with_cursor(text)).items] == ["%above", "%c"]


def test_blocks_and_symbols():
    text = "llvm.func @helper()\nllvm.func @f() {{\n  {}\n^exit:\n  llvm.return\n}}"
    assert [item.label for item in complete(*with_cursor(text.format("llvm.br $0"))).items] == ["^exit"]
    assert [item.label for item in complete(*with_cursor(text.format("llvm.call @h$0"))).items] == ["@helper"]


def test_attribute_names_and_values():
    assert labels("nvvm.mbarrier.arrive %s {$0") == ["scope", "relaxed"]
    assert labels("nvvm.mbarrier.arrive %s {relaxed = true, $0") == ["scope"]
    assert labels("nvvm.mbarrier.arrive %s {relaxed = $0", rank=BEST) == ["true", "false"]
    assert "#nvvm.shape" in labels("other.op {a = #nvvm.$0")
    assert "!nvgpu.mbarrier.group" in labels("%b = nvgpu.mbarrier.create -> !nvgpu.$0")
    assert "nvvm.maxntid" in [
        item.label for item in complete(*with_cursor("llvm.func @k() attributes {nvvm.kernel, $0")).items
    ]
    assert '"sm_90a"' in [item.label for item in complete(*with_cursor("gpu.module @m [#nvvm.target<chip = $0")).items]


def test_keywords():
    assert labels("nvvm.barrier $0", kind="keyword") == ["id", "number_of_threads"]


@pytest.mark.parametrize(
    ("line", "signature"),
    [
        ("nvvm.cp.async.shared.global %s, %g, 16, cache = ca $0", ": !llvm.ptr<3>, !llvm.ptr<1>"),
        ("nvvm.mbarrier.init %s, %m : $0", "!llvm.ptr<3>, i32"),
        ("%v = nvvm.vote.sync ballot %m, %p $0", "-> i32"),
        ("%v = nvvm.shfl.sync bfly %m, %x, %m, %m $0", ": f32 -> f32"),
        ("%v = nvvm.mbarrier.arrive %s $0", ": !llvm.ptr<3> -> i64"),
        ("nvvm.mbarrier.arrive %s $0", ": !llvm.ptr<3>"),
        ("%v = llvm.add %m, %m $0", ": i32"),
        ("%v = llvm.load %g $0", ": !llvm.ptr<1> -> …"),
        ('%v = llvm.icmp "eq" %m, %m $0', ": i32"),
        ('%v = "nvvm.vote.sync"(%m, %p) <{kind = #nvvm<vote_sync_kind any>}> $0', ": (i32, i1) -> i1"),
    ],
)
def test_the_type_signature_follows_from_the_operands(line, signature):
    assert labels(line, kind="signature") == [signature]


def test_legal_mma_shapes():
    before = "!h = vector<2xf16>\n"
    text = before + function(
        "%a: vector<4x2xf16>, %b: vector<2x2xf16>", "%d = nvgpu.mma.sync(%a, %b, %b) {mmaShape = $0"
    )
    assert [item.label for item in complete(*with_cursor(text)).items if item.rank == BEST] == ["[16, 8, 16]"]
    text = before + function(
        "%a: !h, %c: f32", "%d = nvvm.mma.sync A[%a, %a] B[%a] C[%c, %c, %c, %c] {shape = #nvvm.shape<$0"
    )
    assert "m = 16, n = 8, k = 8>" in [item.label for item in complete(*with_cursor(text)).items if item.rank == BEST]
