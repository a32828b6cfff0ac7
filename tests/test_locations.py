"""Location aliases, and the ops that need a location to end them."""

import pytest

from nvvm_lsp.ir.spans import Span
from support.fixtures import analysed, assert_agrees_with_mlir, assert_marks, codes, function, problems

# Each place where a location can stand, with `LOC` for it.
PLACES = [
    function("", "nvvm.barrier0 LOC"),
    function("", "nvvm.barrier0 LOC // a comment"),
    function("", "%t = nvvm.read.ptx.sreg.tid.x : i32\n  LOC"),
    function("", '"nvvm.barrier0"() : () -> () LOC'),
    function("", '"tile.step"() : () -> () LOC'),
    function("%n: i32 LOC", ""),
    function("%n: i32", "cf.br ^next(%n : i32)\n^next(%m: i32 LOC):"),
    function("%n: index", "scf.for %i = %n to %n step %n {\n} LOC"),
    function("", "affine.for %i LOC = 0 to 4 {\n}"),
    "module {\n} LOC\n",
]


def with_location(location, above="", below=""):
    return [above + text.replace("LOC", location) + below for text in PLACES]


@pytest.mark.parametrize(
    ("texts", "is_wrong"),
    [
        (with_location("loc(#loc7)"), True),
        (with_location("loc(#loc7)", above="#loc7 = loc(unknown)\n"), False),
        (with_location("loc(#loc7)", below='#loc7 = loc("kernel.py":3:1)\n'), False),
        (with_location("loc( #loc7 )", below='#loc7 = loc("kernel.py":3:1)\n'), False),
        (with_location("loc(#loc7)", below="#loc7 = 3 : i32\n"), True),
        (with_location("loc(#loc7)", above="#loc7 = [1]\n"), True),
        (with_location('loc("name"(#loc7))', above="#loc7 = loc(unknown)\n"), False),
        (with_location('loc("name"(#loc7))', below="#loc7 = loc(unknown)\n"), True),
        (with_location("loc(#loc7)", below="#loc7 = loc(#loc8)\n#loc8 = loc(unknown)\n"), True),
        (with_location("loc(#b)", below='#a = loc("f":1:2)\n#b = loc(callsite(#a at #a))\n'), False),
        (with_location("loc(callsite(#a at #b))", above="#a = loc(unknown)\n#b = 1\n"), True),
        (with_location("loc(unknown) loc(unknown)"), True),
    ],
)
def test_a_location_is_judged_as_by_mlir(texts, is_wrong):
    assert assert_agrees_with_mlir(texts) == len(texts) * is_wrong


def test_the_finding_is_at_the_alias_whatever_the_names_on_its_line():
    assert_marks("""
        func.func @f(%a: i32, %long_name: i32) {
          %b = arith.addi %a, %a : i32 loc(#loc1)
          %longer = arith.addi %long_name, %a : i32 loc(#loc12)
          //                                            ^^^^^^ mlir/undefined-alias
          return
        }
        #loc1 = loc(unknown)
    """)


def test_a_barrier_may_have_a_location_as_compilers_print_it():
    """MLIR 22 prints this, and then reads the location as the barrier's reduction."""
    assert codes(function("", "nvvm.barrier loc(#a)") + "#a = loc(unknown)\n") == []


def test_a_definition_in_another_section_does_not_count():
    assert codes(function("", "nvvm.barrier0 loc(#a)") + "// -----\n#a = loc(unknown)\n") == ["mlir/undefined-alias"]


def test_a_missing_brace_does_not_undefine_the_aliases_below_it():
    text = "func.func @f() {\n  nvvm.barrier0 loc(#a)\n  return loc(#a)\n#a = loc(unknown)\n"
    assert "mlir/undefined-alias" not in codes(text)


def test_a_finding_follows_an_edit_of_the_definition():
    document = analysed(function("", "nvvm.barrier0 loc(#a)") + "#a = loc(unknown)\n")
    name = document.text.rindex("#a") + 1
    for new, expected in (("b", ["mlir/undefined-alias"]), ("a", [])):
        document.edit(Span(name, name + 1), new)
        assert [found.code for found in document.diagnostics()] == expected


NEXT = "%c = arith.constant 0 : i32"
# Each ends where an operand may follow.
OPEN_ENDED = [
    "%g = nvgpu.device_async_create_group",
    "gpu.wait",
    'gpu.printf "here"',
    "vector.print",
    "%t = gpu.wait async",
    "nvvm.fence.sc.cluster",
]


def test_an_op_that_may_take_an_operand_takes_the_next_result_as_in_mlir():
    endings = [
        f"\n{NEXT}",
        f" loc(unknown)\n{NEXT}",
        f"\nnvvm.barrier0\n{NEXT}",
        f" {{note}}\n{NEXT}",
        f" // end\n\n{NEXT}",
    ]
    texts = [function("", op + ending) for op in OPEN_ENDED for ending in endings]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts) / 2


def test_the_taken_result_is_named_with_the_way_out():
    text = function("", f"%g = nvgpu.device_async_create_group\n{NEXT}")
    (found,) = problems(text)
    assert (found.code, text[slice(*found.span)]) == ("mlir/syntax", "%c")
    assert "loc(unknown)" in found.message
