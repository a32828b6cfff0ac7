"""Types, attributes and the forms of a statement."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.ir import attributes as a
from nvvm_lsp.ir import types as t
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.syntax.op_formats import compile_format
from nvvm_lsp.syntax.reader import Reader
from support.fixtures import analysed, assert_agrees_with_mlir, codes, function

TOOLS = toolchain("22")


def reader(text):
    return Reader(TOOLS.language, text, 0, len(text), {})


scalars = st.sampled_from([t.I1, t.I32, t.IntegerType(7, "u"), t.F16, t.BF16, t.FloatType("f8E4M3FN"), t.INDEX])
sizes = st.lists(st.integers(1, 300), max_size=3).map(tuple)
shapes = st.none() | st.lists(st.none() | st.integers(0, 300), max_size=3).map(tuple)
llvm_types = st.recursive(
    st.sampled_from([t.I32, t.F32]) | st.builds(t.PointerType, st.integers(0, 7)),
    lambda inner: (
        st.builds(t.ArrayType, st.integers(0, 9), inner)
        | st.builds(t.StructType, st.lists(inner, max_size=3).map(tuple), st.booleans())
    ),
    max_leaves=6,
)
elements = scalars | st.builds(t.VectorType, sizes, scalars)
spaces = st.sampled_from([None, a.IntegerAttr(3), a.EnumAttr(("workgroup",), "gpu.address_space")])
types = st.recursive(
    elements
    | llvm_types
    | st.builds(t.MemRefType, shapes, elements, st.none(), spaces)
    | st.builds(t.TensorType, shapes, elements),
    lambda inner: st.builds(
        t.FunctionType, st.lists(inner, max_size=2).map(tuple), st.lists(inner, max_size=2).map(tuple)
    ),
    max_leaves=5,
)
attributes = st.recursive(
    st.builds(a.IntegerAttr, st.integers(-(2**31), 2**31 - 1), st.sampled_from([t.I32, t.INDEX]))
    | st.builds(a.StringAttr, st.text())
    | st.builds(a.TypeAttr, types)
    | st.builds(a.SymbolRef, st.lists(st.text(min_size=1), min_size=1, max_size=2).map(tuple))
    | st.builds(a.DenseArrayAttr, st.just(t.I32), sizes),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: a.ArrayAttr(tuple(items)))
        | st.dictionaries(st.sampled_from(["a", "b.c", "unit"]), inner).map(a.DictionaryAttr.of)
    ),
    max_leaves=6,
)


@given(types)
def test_a_printed_type_reads_back(type_):
    assert reader(str(type_)).type() == type_


@given(attributes)
def test_a_printed_attribute_reads_back(attribute):
    assert reader(str(attribute)).attribute() == attribute


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("!llvm.ptr<0>", "!llvm.ptr"),
        ("!llvm<ptr<3>>", "!llvm.ptr<3>"),
        ("!llvm.array<4xi32>", "!llvm.array<4 x i32>"),
        ("!llvm.struct<(!llvm.ptr, i32)>", "!llvm.struct<(ptr,i32)>"),
        ("memref<0x4 x f32, 0>", "memref<0x4xf32>"),
        ("memref<4x4xf32, affine_map<(i, j) -> (i, j)>>", "memref<4x4xf32>"),
        ("!nvgpu.mbarrier.group<memorySpace = 3>", "!nvgpu.mbarrier.group<num_barriers = 1, memorySpace = 3>"),
    ],
)
def test_two_spellings_are_one_type(one, other):
    assert reader(one).type() == reader(other).type()


def test_literals_are_judged_as_by_mlir():
    valid = [
        *(
            "255 : i8",
            "-128 : i8",
            "0x7FC00000 : f32",
            "1.5e3 : bf16",
            '"a\\0A\\"b"',
            "@a::@b",
            "array<i1: true>",
            "array<f32>",
        ),
        *(
            "dense<[1, 2]> : vector<2xi32>",
            "strided<[?, 1], offset: ?>",
            "distinct[0]<>",
            "vector<[4]x2xf32>",
            "tuple<>",
        ),
        *("affine_map<(d0)[s0] -> (d0 floordiv s0, -d0 mod 3)>", "affine_set<(d0) : (d0 - 1 >= 0, d0 <= 9)>"),
        *(
            'loc(fused<"x">["a":1:2 to :5, callsite("f" at unknown)])',
            "#other.thing<{a -> b}>",
            "#nvvm<mem_scope<cta>>",
        ),
        *('#nvvm.target<chip = "sm_90a", O = 3>', "#nvvm.target", "#llvm.fastmath<nnan, ninf>", "#gpu.thread<x>"),
    ]
    invalid = [
        *(
            "256 : i8",
            "-1 : ui8",
            "1 : f32",
            "1.0 : i32",
            '"\\q"',
            "{a, a}",
            "vector<?xf32>",
            "vector<0xf32>",
            "memref<4xtensor<f32>>",
        ),
        *(
            "affine_map<(d0, d1) -> (d0 * d1)>",
            "affine_map<(d0) -> (d1)>",
            "memref<4xf32, strided<[1, 1]>>",
            "dense<0> : i32",
            "array<i7: 1>",
        ),
        *(
            "#nvvm.shape<m = 16, n = 8>",
            "#nvvm.shape<m = 1, n = 1, k = 1, z = 1>",
            "#nvvm.vote_sync_kind<any>",
            "#missing",
        ),
        *("!llvm.array<2 x void>", "!llvm.ptr<f32>", "!nvgpu.warpgroup.descriptor<tensor = i32>", "!nvgpu.nothing"),
    ]
    texts = [f"module attributes {{test.value = {literal}}} {{}}" for literal in valid + invalid]
    assert assert_agrees_with_mlir(texts) == len(invalid)


def test_properties_are_only_for_ops_that_have_some():
    bodies = [
        '"nvvm.barrier0"() <{}> : () -> ()',
        '"nvvm.barrier0"() {note} : () -> ()',
        '"nvvm.cluster.wait"() <{}> : () -> ()',
    ]
    assert assert_agrees_with_mlir(function("", body) for body in bodies) == 1


def test_every_op_of_the_catalog_has_its_syntax():
    specs = [
        TOOLS.catalog.op(name)
        for dialect in sorted(TOOLS.catalog.dialect_names)
        for name in TOOLS.catalog.op_names(dialect)
    ]
    custom = [spec for spec in specs if spec.format or spec.hand_written]
    assert [
        s.name
        for s in custom
        if not (TOOLS.registry.op_syntax(s.name) or (s.format and compile_format(s, TOOLS.registry)))
    ] == []


def test_layout_does_not_matter():
    one_line = (
        "llvm.func @f(%m: i32, %p: i1) { %v = nvvm.vote.sync any %m, %p -> i1 nvvm.bar.warp.sync %m : i32 llvm.return }"
    )
    spread = one_line.replace(" ", " // a %comment }\n")
    for text in (one_line, spread, spread.replace("\n", "\r\n"), spread.replace("\n", "\n\t")):
        document = analysed(text)
        assert document.diagnostics() == []
        assert [(op.name, op.statement.kind) for op in document.sections[0].walk()] == [
            (name, Kind.KNOWN) for name in ("llvm.func", "nvvm.vote.sync", "nvvm.bar.warp.sync", "llvm.return")
        ]


def test_lines_that_share_a_statement_keep_their_own_spans():
    text = function(
        "%m: i32, %long_mask: i32, %p: i1",
        "%a = nvvm.vote.sync ballot %m, %p -> i1\n%longer = nvvm.vote.sync ballot %long_mask, %p -> i1",
    )
    document = analysed(text)
    first, second = (op for op in document.sections[0].walk() if op.name == "nvvm.vote.sync")
    assert first.statement is second.statement
    assert [text[slice(*found.span)] for found in document.diagnostics()] == ["i1", "i1"]


def test_the_same_line_follows_its_section_s_aliases():
    section = "!mask = {}\nfunc.func @f(%m: !mask) {{\n  nvvm.bar.warp.sync %m : !mask\n  return\n}}\n"
    assert codes("// -----\n".join(map(section.format, ["i32", "f32", "i32"]))) == ["mlir/operand-type"]


def test_results_in_groups_locations_and_resources():
    assert (
        codes("""
        func.func @f() -> i1 {
          %pair:2, %last = "other.three"() : () -> (i32, i1, i32) loc(#later)
          %v = nvvm.vote.sync any %pair#0, %pair#1 -> i1
          return %v : i1
        } loc(unknown)
        #later = loc("kernel.py":3:1)
        {-# dialect_resources: { builtin: { blob: "0x0800000001" } } #-}
    """)
        == []
    )


@pytest.mark.parametrize(
    "nest",
    [
        lambda n: "module {\n" * n + "}\n" * n,
        lambda n: f"#a = {'[' * n}{']' * n}",
        lambda n: f"!t = {'!llvm.array<1 x ' * n}i8{'>' * n}",
    ],
)
def test_deep_nesting_is_read_or_refused_with_one_finding(nest):
    assert codes(nest(200)) == []
    assert codes(nest(20_000)) == ["mlir/nesting-limit"]


@pytest.mark.parametrize(
    "form",
    [
        "%c{0} = arith.constant {1} : i8",
        "%{0} = llvm.mlir.constant({1} : ui8) : i32 // 7",
        "%c{0} = llvm.mlir.constant({1} : i32) : f32",
        '%c{0} = "arith.constant"() <{{value = {1} : i8}}> : () -> i8',
        "%c{0} = arith.constant {{note = {1}}} 5 : i8",
        "%c{0}:1 = index.constant {1}",
    ],
)
def test_a_constant_reads_the_same_after_one_that_differs_only_in_its_digits(form):
    lines = [form.format(*pair) for pair in enumerate(["100", "255", "256", "-12", "007", "0x7", "1.0", "101"])]

    def read(text):
        document = analysed(text)
        return [
            (op.statement.attributes, op.statement.is_valid, [(f.message, op.locate(f.span).shifted(-op.start)) for f in op.statement.findings])
            for op in document.sections[0].items
        ]  # fmt: skip

    alone = []
    for line in lines:
        TOOLS.language.trim_caches(0)
        alone += read(line)
    TOOLS.language.trim_caches(0)
    assert read("\n".join(lines)) == alone
