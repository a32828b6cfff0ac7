"""One brace that is missing, or one too many, gives one finding at its place, whose fix restores the file."""

import re
from pathlib import Path

import pytest

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.fixes import fitted, fixed_text
from nvvm_lsp.ide.formatting import formatted
from nvvm_lsp.ide.rename import rename
from nvvm_lsp.ir.spans import Span
from support.fixtures import codes, problems
from support.lowering import refusals

EXAMPLES = {path.stem: path.read_text() for path in sorted((Path(__file__).parent.parent / "examples").glob("*.mlir"))}
MATMUL = EXAMPLES["tma_wgmma_matmul"]


def slips(text):
    """Each as the span to replace and its replacement: a brace deleted, and a `}` line deleted or written twice."""
    for brace in re.finditer(r'"[^"\n]*"|//.*|([{}])', text):
        if brace[1]:
            yield Span(*brace.span()), ""
    for line in re.finditer(r"^ *}\n", text, re.MULTILINE):
        yield from ((Span(*line.span()), ""), (Span(*line.span()), line[0] * 2))


def after_fix(text, found):
    return text[: found.span.start] + fitted(Document(text), found.span, found.fix) + text[found.span.end :]


def code_of(text):
    return re.sub(r"//.*|\s", "", text)


def renamings(document):
    """What renaming each value at its definition would change, as the text around each place."""
    text = document.text
    definitions = re.finditer(r"^ *(%\w+)\S* = ", text, re.MULTILINE)
    edits = (rename(document, found.start(1) + 1, "fresh") for found in list(definitions)[::4])
    return [[text[start - 1 : end] for (start, end), _ in one] for one in edits]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {"mistakes"}))
def test_every_brace_of_the_examples(name, line_end):
    right = EXAMPLES[name]
    names = renamings(Document(right))
    for span, replacement in slips(right):
        text = (right[: span.start] + replacement + right[span.end :]).replace("\n", line_end)
        where = f"line {right.count(chr(10), 0, span.start) + 1}"
        document = Document(text)
        (found,) = document.diagnostics()
        assert abs(document.lines.line_of(found.span.start) - right.count("\n", 0, span.start)) <= 1, where
        restored = after_fix(text, found)
        assert code_of(restored) == code_of(right), where
        assert Document(restored).diagnostics() == [], where
        assert formatted(document) == fixed_text(document) == text, where
        assert renamings(document) == names, where


@pytest.mark.parametrize("name", sorted(EXAMPLES))
def test_typing_a_slip_and_its_undo_equals_a_fresh_analysis(name):
    right = EXAMPLES[name]
    document = Document(right)
    before = document.diagnostics()
    for span, replacement in slips(right):
        document.edit(span, replacement)
        assert document.diagnostics() == Document(document.text).diagnostics()
        document.edit(Span(span.start, span.start + len(replacement)), right[slice(*span)])
        assert document.diagnostics() == before


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        (
            "scf.if %c {\n  gpu.barrier\n else {\n  gpu.barrier\n}",
            "scf.if %c {\n  gpu.barrier\n} else {\n  gpu.barrier\n}",
        ),
        (
            "scf.if %c {\n  gpu.barrier\n} else\n  gpu.barrier\n}",
            "scf.if %c {\n  gpu.barrier\n} else {\n  gpu.barrier\n}",
        ),
        ("scf.if %c {\n  gpu.barrier\n// }", "scf.if %c {\n  gpu.barrier\n}\n// }"),
        ("scf.if %c // why {\n  gpu.barrier\n}", "scf.if %c {// why {\n  gpu.barrier\n}"),
        ("scf.if %c {\ngpu.barrier", "scf.if %c {\n}\ngpu.barrier"),
        ("scf.if %c { gpu.barrier", "scf.if %c { gpu.barrier }"),
        ('scf.if %c {\n  gpu.printf "}"\n loc(unknown)', 'scf.if %c {\n  gpu.printf "}"\n} loc(unknown)'),
        (
            '"tile.run"() ({\n^body:\n  gpu.barrier\n) : () -> ()',
            '"tile.run"() ({\n^body:\n  gpu.barrier\n}) : () -> ()',
        ),
        ("tile.run\n  %x = tile.read\n}", "tile.run {\n  %x = tile.read\n}"),
        (
            "nvvm.fence.proxy\n  kind = #nvvm.proxy_kind<alias>\n}",
            "nvvm.fence.proxy{\n  kind = #nvvm.proxy_kind<alias>\n}",
        ),
        ("gpu.barrier {a = [{}, {, {}]}", "gpu.barrier {a = [{}, {}, {}]}"),
        ("gpu.barrier }", "gpu.barrier "),
        ("scf.if %c {\n  scf.if %c {\n    gpu.barrier", "scf.if %c {\n  scf.if %c {\n    gpu.barrier\n  }\n}"),
    ],
)
def test_other_layouts(wrong, right):
    def file(body):
        return "func.func @f(%c: i1) {\n  " + body.replace("\n", "\n  ") + "\n  return\n}\n"

    (found,) = [one for one in Document(file(wrong)).diagnostics() if one.severity == "error"]
    assert after_fix(file(wrong), found) == file(right)


def test_a_module_whose_body_is_not_indented():
    text = "module attributes {a.b}\nllvm.func @f() {\n  llvm.return\n}\n}\n"
    (found,) = problems(text)
    assert after_fix(text, found) == text.replace("{a.b}", "{a.b} {")


def test_other_mistakes_keep_their_places():
    text = MATMUL.replace("scf.if %loads {", "scf.if %loads", 1).replace("{transposeB,", "transposeB,")
    text = text.replace("%B : !b_map", "%Bee : !b_map").replace("%a, %b, %sum", "%a, %b, %some")
    assert [text[slice(*found.span)] for found in problems(text)] == ["", "%Bee", "%some", ""]


def test_a_guessed_structure_is_neither_analysed_nor_lowered_nor_formatted():
    racing = EXAMPLES["async_copy"].replace("nvvm.cp.async.wait.group 0", "").replace("nvgpu.device_async_wait", "//")
    (race, *_) = codes(racing)
    assert race.startswith("sync/")
    cut_off = racing.rstrip().removesuffix("}")
    text = f"{cut_off}\n// -----\n{racing}\n// -----\nllvm.func  @f()\n"
    assert codes(text) == ["mlir/unclosed-region", *codes(racing)]
    assert [found.code for found in refusals(cut_off)] == ["mlir/unclosed-region"]
    assert formatted(Document(f"   {text}")).startswith(f"   {cut_off}")
    assert formatted(Document(text)).endswith("llvm.func @f()\n")


def test_typing_a_dictionary_leaves_the_other_ops_alone():
    document, offset = Document(MATMUL), MATMUL.index("gpu.barrier") + len("gpu.barrier")
    first = document.operation_at(MATMUL.index("%c0 ="))
    for at, key in enumerate(" {note = 1}", offset):
        document.edit(Span(at, at), key)
        assert len(document.diagnostics()) == (key != "}" and at > offset)
        assert document.operation_at(MATMUL.index("%c0 =")) is first


def test_a_dump_that_is_cut_off_has_its_findings_inside_the_text():
    text = '"builtin.module"() ({\n  "tile.outer"() ({\n    "tile.inner"() ({\n      "tile.leaf"() : () -> ()'
    spans = [found.span for found in problems(text)]
    assert spans and all(start <= end <= len(text) for start, end in spans)
