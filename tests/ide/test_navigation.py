"""Names, symbols and folds, in a file that has mistakes."""

import textwrap

import pytest

from nvvm_lsp.ide.names import named_at
from nvvm_lsp.ide.outline import folds, outline
from nvvm_lsp.ide.rename import RenameError, rename
from support.fixtures import analysed

TEXT = textwrap.dedent("""\
    // %x and @helper in a comment
    // stay as they are.
    !word = i32
    #lanes = #tile.layout<4>
    gpu.module @device {
      llvm.func @helper(%x: !word) -> !word {
        llvm.return %x : !word
      }
      llvm.func @kernel(%x: i32, %c: i1) attributes {nvvm.kernel, note = "%x @helper !word"} {
        %y = llvm.call @helper(%x) : (i32) -> i32
        nvvm.vote.sync oops %x,
        llvm.cond_br %c, ^next(%y : i32), ^next(%x : i32)
      ^next(%z: i32):
        %pair:2 = tile.loop %i over %z : tensor<4xf32, #lanes> {
          %sum = llvm.add %i, %z : i32
        }
        nvvm.bar.warp.sync %pair#1 : i32
        llvm.return
      }
    }
    func.func @helper(%n: index) {
      gpu.launch_func @device::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n)
      return
    }
""")


def lines_of(place):
    """Of the definition and the uses of the name at the start of `place`, counted from 1."""
    document = analysed(TEXT)
    found = named_at(document, TEXT.index(place) + 1)
    return [document.lines.line_of(span.start) + 1 for span in (found.definition, *found.uses)]


@pytest.mark.parametrize(
    ("place", "lines"),
    [
        ("%x: !word", [6, 7]),
        ("%x,\n", [9, 10, 11, 12]),
        ("%z : i32", [13, 14, 15]),
        ("%i, ", [14, 15]),
        ("%pair#1", [14, 17]),
        ("^next(%y", [13, 12, 12]),
        ("@helper(%x) ", [6, 10]),
        ("@helper(%n", [21]),
        ("@kernel blocks", [9, 22]),
        ("@device::", [5, 22]),
        ("!word {", [3, 6, 6, 7]),
        ("#lanes>", [4, 14]),
    ],
)
def test_definition_and_uses(place, lines):
    assert lines_of(place) == lines


def renamed(text, place, name):
    for span, replacement in reversed(rename(analysed(text), text.index(place) + 1, name)):
        text = text[: span.start] + replacement + text[span.end :]
    return text


def test_rename_changes_the_name_and_nothing_else():
    assert renamed(TEXT, "%y =", "%result") == TEXT.replace("%y", "%result")
    assert renamed(TEXT, "^next(%z", "join") == TEXT.replace("^next", "^join")
    assert renamed(TEXT, "@kernel(", "two words") == TEXT.replace("@kernel", '@"two words"')
    assert renamed(TEXT, "!word =", "lane") == TEXT.replace("!word", "!lane").replace(
        '@helper !lane"', '@helper !word"'
    )


def test_rename_reaches_a_symbol_in_generic_form():
    text = '"llvm.func"() <{sym_name = "old", function_type = !llvm.func<void ()>}> ({}) : () -> ()\nllvm.func @f() {\n  llvm.call @old() : () -> ()\n  llvm.return\n}'
    assert renamed(text, "@old", "new") == text.replace("old", "new")


@pytest.mark.parametrize(
    ("place", "name"),
    [("%y =", "z"), ("%y =", "c"), ("%y =", "a b"), ("@kernel(", "helper"), ("!word =", "a.b"), ("llvm.call", "x")],
)
def test_rename_refuses_what_would_change_the_meaning(place, name):
    with pytest.raises(RenameError):
        renamed(TEXT, place, name)


def test_outline():
    def shown(symbols):
        return [(symbol.name, symbol.kind, *shown(symbol.children)) for symbol in symbols]

    assert shown(outline(analysed(TEXT))) == [
        ("!word", "alias"),
        ("#lanes", "alias"),
        ("@device", "module", ("@helper", "function"), ("@kernel", "function", ("^next", "block"))),
        ("@helper", "function"),
    ]


def test_folds():
    assert sorted((first + 1, last + 1) for first, last, _ in folds(analysed(TEXT))) == [
        (1, 2),
        (5, 19),
        (6, 7),
        (9, 18),
        (13, 18),
        (14, 15),
        (21, 23),
    ]
