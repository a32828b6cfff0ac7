import pytest

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.spans import Span
from support.command import FENCE, found, run


def lines(document):
    return [document.lines.line_of(one.span.start) + 1 for one in document.diagnostics() if one.severity == "error"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_suppression_covers_one_op(line_end):
    text = """\
func.func @f(%mask: i32, %pred: i1) { // nvvm-lsp: ignore[all]
  nvvm.first // nvvm-lsp: ignore[mlir/unknown-op] our fork has it
  nvvm.second
  // nvvm-lsp: ignore[ptx/chip, mlir]
  // Another comment.

  nvvm.third
  nvvm.fourth // nvvm-lsp: ignore[mlir/syntax]
  %bits = nvvm.vote.sync ballot // why // nvvm-lsp: ignore[mlir/vote-result-type]
    %mask, %pred -> i1
  nvvm.fifth {note = "// nvvm-lsp: ignore[mlir]"}
  return
}
"""
    assert lines(Document(text.replace("\n", line_end))) == [3, 8, 11]


def test_comments_follow_edits():
    document = Document(FENCE.replace("<gpu>", "<gpu> // nvvm-lsp: ignore[ptx]") + FENCE.replace("@g", "@h"))
    assert lines(document) == []
    document.edit(Span(0, 0), "// nvvm-lsp: target=sm_80\n")
    assert lines(document) == [7]
    document.edit(Span(26, 26), "// a comment that is longer than the lines after it\n" * 3)
    assert lines(document) == [10]
    start = document.text.index("ptx]")
    document.edit(Span(start, start + 3), "sync")
    assert lines(document) == [6, 10]


@pytest.mark.parametrize(
    "comment",
    ["target=sm_90 ptx-version=8.0", "select = ptx, sync, target = sm_90, ptx-version=8.0 -- the driver is old"],
)
def test_settings_share_a_comment(comment):
    assert found("code", "-", stdin=f"// nvvm-lsp: {comment}\n{FENCE}") == ["ptx/version"]


@pytest.mark.parametrize(
    ("comment", "said"),
    [
        ("traget=sm_80", "did you mean `target`"),
        ("target=", "takes one value"),
        ("target sm_80", "such as `target=sm_90a`"),
        ("mlir-version=3", "not an MLIR release"),
        ("ignore", "expected `ignore[RULE]`"),
        ("ignore[]", "is missing"),
        ("ignore-file[ptx/chpi]", "did you mean `ptx/chip`"),
    ],
)
def test_a_wrong_comment_is_a_warning(comment, said):
    text = f"// nvvm-lsp: {comment}\n"
    done = run("check", "-", stdin=text)
    assert (done.status, done.stdout.count("warning[ptx/settings-comment]"), said in done.stdout) == (0, 1, True)
    assert run("check", "-", "--deny-warnings", stdin=text).status == 1
