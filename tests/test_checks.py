"""The checks that hold for every op: values, structure and targets."""

import pytest

from nvvm_lsp.config.settings import Settings, parse_target
from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.toolchain import toolchain
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function, problems

DIAMOND = """
    llvm.func @f(%c: i1) {{
      llvm.cond_br %c, ^left, ^right
    ^left:
      %x = nvvm.read.ptx.sreg.tid.x : i32
      llvm.br ^join
    ^right:
      {}
    ^join:
      nvvm.bar.warp.sync %x : i32
      llvm.return
    }}
"""


def test_a_type_mismatch_points_to_the_definition():
    text = function("%wide: i64", "nvvm.bar.warp.sync %wide : i32")
    (found,) = problems(text)
    assert found.code == "mlir/value-type"
    assert [span.start for span, _ in found.related] == [text.index("%wide")]


def test_each_undefined_value_of_an_op_is_reported_once():
    assert_marks("""
        llvm.func @f() {
          %a = llvm.add %x, %x : i32
          //            ^^ mlir/undefined-value
          %b = llvm.add %y, %a#1 : i32
          //            ^^ mlir/undefined-value
          //                ^^^^ mlir/undefined-value
          llvm.return
        }
    """)


def test_scopes_and_blocks_are_judged_as_by_mlir():
    define, use = "%x = nvvm.read.ptx.sreg.tid.x : i32", "nvvm.bar.warp.sync %x : i32"
    valid = [
        DIAMOND.format("llvm.return"),
        function("%c: i1", f"scf.if %c {{\n{define}\n}} else {{\n{define}\n}}\n{define}"),
        function("", f'"other.graph"() ({{\n{use}\n{define}\n}}) : () -> ()'),
        f"{use}\n{define}",
        f"llvm.func @f() {{\nllvm.return\n^dead:\n{use}\n{define}\nllvm.return\n}}",
    ]
    invalid = [
        DIAMOND.format("llvm.br ^join"),
        function("%c: i1", f"{define}\nscf.if %c {{\n{define}\n}}"),
        function("%c: i1", f"scf.if %c {{\n{define}\n}}\n{use}"),
        function("%c: i1", f"scf.if %c {{\n{use}\n}}\n{define}"),
        function("%x: i32, %x: i32", ""),
        f"{define}\n{function('', use)}",
        "llvm.func @f() {\nllvm.return\nllvm.return\n}",
        "llvm.func @f() {\nllvm.br ^a\n^a:\n^b:\nllvm.return\n}",
        "llvm.func @f() {\nllvm.br ^a\n^a:\nllvm.return\n^a:\nllvm.return\n}",
        "llvm.func @f() {\n^entry:\nllvm.br ^entry\n}",
        "llvm.func @f(%x: i32) {\n^entry:\nllvm.return\n}",
    ]
    assert assert_agrees_with_mlir(valid + invalid) == len(invalid)


RELEASE_FENCE = "llvm.func @f() {\n  nvvm.fence.proxy.release #nvvm.mem_scope<gpu>\n  llvm.return\n}\n"


@pytest.mark.parametrize(
    ("flag", "attribute", "comment", "editor", "lacking"),
    [
        (None, None, None, None, []),
        (None, None, None, "sm_70", ["sm_70"]),
        (None, None, "sm_75", "sm_70", ["sm_75"]),
        (None, '#nvvm.target<chip = "sm_80">', "sm_75", None, ["sm_80"]),
        (None, "#nvvm.target<O = 3>", "sm_75", None, ["sm_75"]),
        ("sm_86", '#nvvm.target<chip = "sm_80">', "sm_75", "sm_70", ["sm_86"]),
        ("sm_90", '#nvvm.target<chip = "sm_80">', None, None, []),
        (None, '#nvvm.target<chip = "sm_90">, #nvvm.target<chip = "sm_89">', None, None, ["sm_89"]),
    ],
)
def test_where_the_chip_comes_from(flag, attribute, comment, editor, lacking):
    text = f"gpu.module @m {f'[{attribute}]' if attribute else ''} {{\n{RELEASE_FENCE}}}\n"
    text += f"// nvvm-lsp: target={comment}\n" if comment else ""
    found = Document(text, Settings(parse_target(flag, None), parse_target(editor, None))).diagnostics()
    assert [(one.code, one.message.split()[0]) for one in found] == [("ptx/chip", chip) for chip in lacking]


def test_the_ptx_version_comes_from_the_features():
    module = 'gpu.module @m [#nvvm.target<chip = "sm_90", features = "+ptx{}">] {{\n{}}}'
    assert codes(module.format(82, RELEASE_FENCE)) == ["ptx/version"]
    assert codes(module.format(83, RELEASE_FENCE)) == []


def test_a_rule_that_fails_costs_only_its_op(monkeypatch):
    monkeypatch.setattr(toolchain("22").registry.op("nvvm.vote.sync"), "context_rules", [lambda op: [1 / 0]])
    assert codes(
        function("%m: i32, %p: i1", "%v = nvvm.vote.sync any %m, %p -> i1\nnvvm.bar.warp.sync %gone : i32")
    ) == ["internal", "mlir/undefined-value"]
