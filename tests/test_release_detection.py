"""A file that sets no release is read as the one that its spellings call for."""

import pytest

from nvvm_lsp.config.settings import Settings
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.fixes import fixed_text
from nvvm_lsp.ir.spans import Span
from support.fixtures import function, pinned, problems
from support.lowering import opcodes, ptx

ARGUMENTS = "%p: !llvm.ptr, %s: !llvm.ptr<3>, %n: i32, %x: f32"
ANY = "nvvm.cp.async.commit.group"
UNTIL_22, UNTIL_23 = "nvvm.barrier0", "nvvm.cluster.arrive {aligned}"
ONLY_23 = '%r = "nvvm.redux.sync"(%n, %n) <{kind = #nvvm<reduction_kind add>}> : (i32, i32) -> i32'
FROM_24, ALSO_24 = "nvvm.memory.barrier gpu", "%v = llvm.load %p <alignment = 4> : !llvm.ptr -> i32"
WRONG_SHAPE = "%d = nvvm.mma.sync A[%x] B[%x] C[%x] shape = <m = 17, n = 8, k = 4>, layout_a = row, layout_b = col, multiplicand_a_ptx_type = tf32, multiplicand_b_ptx_type = tf32 : (f32, f32, f32) -> !llvm.struct<(f32)>"
HINT = "mlir/detected-release"


def document_of(*ops, release=None):
    return Document(function(ARGUMENTS, "\n".join(ops)), Settings(release=release))


def outcome(document):
    return document.release_choice.release, [one.code for one in document.diagnostics(of_functions=[])]


@pytest.mark.parametrize(
    ("ops", "release", "codes"),
    [
        ([ANY], "22", []),
        ([UNTIL_22, UNTIL_23], "22", []),
        ([ONLY_23, UNTIL_23], "23", [HINT]),
        ([ANY, FROM_24], "24", [HINT]),
        ([WRONG_SHAPE], "24", [HINT, "mlir/mma-shape"]),
        (["nvvm.wrong", FROM_24], "24", [HINT, "mlir/unknown-op"]),
        # MLIR 22 would take these two, and ignore what is new in them.
        (['"nvvm.mbarrier.init"(%s, %n) <{layout = 0 : i32}> : (!llvm.ptr<3>, i32) -> ()'], "24", [HINT]),
        (['%r = "nvvm.barrier.reduction"(%n) <{reductionOp = #nvvm.reduction<or>}> : (i32) -> i32'], "24", [HINT]),
        ([UNTIL_23, FROM_24, ALSO_24], "24", [HINT, "mlir/older-spelling"]),
        ([FROM_24, UNTIL_23], "22", ["mlir/syntax"]),
        ([FROM_24, UNTIL_23, UNTIL_22], "22", ["mlir/syntax"]),
        (["nvvm.griddepcontrol.wait"], "22", ["mlir/older-spelling"]),
        # MLIR 21 and 24 both have two operands here.
        (['"nvvm.barrier"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> ()'], "22", ["mlir/older-spelling"]),
    ],
)
def test_the_release_that_knows_the_most_spellings_is_chosen(ops, release, codes):
    assert outcome(document_of(*ops)) == (release, codes)


def test_an_op_with_regions_or_an_alias_can_decide():
    for text in (
        '#kind = #nvvm.shfl_kind<bfly>\n"other.op"() {kind = #kind} : () -> ()',
        'module attributes {my.kind = #nvvm.shfl_kind<bfly>} {\n"other.end"() : () -> ()\n}',
    ):
        assert Document(text).release_choice.release == "24", text


def test_the_hint_says_why_and_its_fix_pins_the_release():
    document = document_of(ANY, ALSO_24, FROM_24)
    (hint,) = document.diagnostics()
    assert (hint.severity, hint.fix_applicability) == ("hint", "unsafe")
    assert "MLIR 24, for the way `llvm.load` is written in line 3" in hint.message
    document.edit(hint.span, hint.fix)
    assert (document.release_choice.setting, document.diagnostics()) == ("24", [])


@pytest.mark.parametrize("release", ["21", "22", "23"])
def test_a_release_that_is_set_is_exact_and_no_fix_leads_back_to_it(release):
    shuffle = '%r = "nvvm.shfl.sync"(%n, %n, %n, %n) <{kind = #nvvm.shfl_kind<up>}> : (i32, i32, i32, i32) -> i32'
    document = document_of(FROM_24, ALSO_24, shuffle, release=release)
    found = document.diagnostics()
    assert [(one.severity, one.fix) for one in found] == [("error", None)] * 3
    assert all(one.message.endswith("set `mlir-version` to 24)") for one in found)


def test_fix_changes_nothing_for_a_release_that_is_only_detected():
    document = document_of(UNTIL_23, FROM_24, ALSO_24)
    assert fixed_text(document) == document.text
    assert problems(fixed_text(Document(pinned(24, document.text)))) == []


def test_lowering_follows_the_detected_release():
    assert "membar.gl" in opcodes(ptx(function(ARGUMENTS, FROM_24)))


def releases_while(document, edits):
    for span, replacement in edits:
        document.edit(span, replacement)
        yield document.release_choice.release


def typing(offset, text):
    return [(Span(offset + at, offset + at), character) for at, character in enumerate(text)]


def erasing(offset, text):
    return [(Span(at - 1, at), "") for at in range(offset + len(text), offset, -1)]


@pytest.mark.parametrize("op", [FROM_24, ALSO_24, "nvvm.fence.proxy <async.shared>, space = <cta>", WRONG_SHAPE])
def test_the_choice_changes_once_while_the_deciding_op_is_typed_erased_and_typed_again(op):
    document = document_of(ANY, "", ANY)
    offset = document.text.index("\n\n") + 1
    seen = list(releases_while(document, [*typing(offset, op), *erasing(offset, op), *typing(offset, op)]))
    assert (seen[0], seen[len(op) - 1], seen) == ("22", "24", sorted(seen))


@pytest.mark.parametrize(("written", "typed", "release"), [(UNTIL_23, FROM_24, "22"), (FROM_24, UNTIL_23, "24")])
def test_typing_one_op_of_another_release_does_not_outvote_the_file(written, typed, release):
    document = document_of(written, "", ANY)
    assert document.release_choice.release == release
    assert set(releases_while(document, typing(document.text.index("\n\n") + 1, typed))) == {release}


def test_the_hint_follows_edits_and_goes_with_the_last_later_spelling():
    document = document_of(ANY, FROM_24, ALSO_24)

    def after(old, new):
        document.diagnostics()
        start = document.text.index(old)
        document.edit(Span(start, start + len(old)), new)
        return document.diagnostics(), Document(document.text).diagnostics()

    for old, new in [(ANY, f"{ANY}\n{ANY}"), (f"{FROM_24}\n", ""), (f"{ALSO_24}\n", "")]:
        kept, fresh = after(old, new)
        assert kept == fresh
    assert outcome(document) == ("22", [])


def test_a_broken_op_holds_the_choice_only_while_it_is_the_op_that_decided():
    def release_after(replacement):
        document = document_of(ANY, FROM_24)
        start = document.text.index(FROM_24)
        edits = [(Span(0, 0), ""), (Span(start, start + len(FROM_24)), replacement), (Span(0, 0), "\n")]
        return list(releases_while(document, edits))

    assert release_after("nvvm.memory.barrier gp") == ["24", "24", "24"]
    assert release_after("nvvm.wrong") == ["24", "24", "22"]


def test_newer_is_the_latest_release_but_still_reads_earlier_files():
    assert outcome(document_of(ANY, release="newer")) == ("24", [])
    assert outcome(document_of(UNTIL_22, UNTIL_23, release="newer")) == ("22", [])
    assert outcome(document_of("%c = llvm.mlir.constant(1 : index) : i64", release="newer")) == ("23", [])
    (found,) = document_of(WRONG_SHAPE, release="newer").diagnostics()
    assert (found.severity, found.code) == ("error", "mlir/mma-shape")


def test_newer_reports_each_unknown_op_or_attribute_once_with_its_count():
    ops = ["nvvm.leap %n", "nvvm.leap %x : f32", '"nvvm.leap"() : () -> ()', "nvvm.hop"]
    ops += [f"{op} {{way = #nvvm.detour<left>}}" for op in (ANY, "nvvm.exit")]
    ops += [f"{ANY} {{nvvm.lucky}}"] * 4
    found = document_of(*ops, release="newer").diagnostics(of_functions=[])
    assert {one.severity for one in found} == {"warning"}
    counts = [one.message.rpartition(" (")[2] if one.message.endswith("file)") else "" for one in found]
    assert counts == ["3 times in this file)", "", "2 times in this file)", "4 times in this file)"]


@pytest.mark.parametrize(
    "text",
    [
        "#size = 1\n#size = 2\n",
        "module {\n  #size = 1\n}\n",
        "module attributes {^a.b = 4} {\n}\n",
    ],
)
def test_a_mistake_in_every_release_is_no_sign_of_a_later_one(text):
    document = Document(text)
    assert document.release_choice.release == "22"
    assert [found.message for found in document.diagnostics() if "accepts" in found.message] == []
    assert document.diagnostics()
