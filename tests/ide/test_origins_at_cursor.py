"""Hover and go-to-definition lead to the program that generated the IR."""

import pytest

from nvvm_lsp.documents.source_files import SourceFiles
from nvvm_lsp.ide.hover import hover
from nvvm_lsp.ide.origins import source_at
from support.fixtures import with_cursor
from support.lowering import wait_for

TEXT = """\
#note = "inlined"
#kernel = loc("kernel.py":2:9)
func.func @f(%n: i32 loc("n"("kernel.py":1:7))) {
  %sum = arith.addi %n, %n : i32 loc(#call)
  tile.step loc(fused<#note>["kernel.py":1:1, #kernel])
  return loc(#nothing)
} loc("gone.py":5:1)
#nothing = loc(unknown)
#call = loc(callsite("gone.py":7:3 at callsite("gone.py":9:3 at #kernel)))
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "kernel.py").write_text("def f(n):\n    s = n + n  # ```\n")
    return SourceFiles([tmp_path])


def at(marked, text=TEXT):
    return with_cursor(text.replace(marked.replace("$0", ""), marked, 1))


async def no_instructions(_):
    return None


def shown(marked, files, text=TEXT):
    return wait_for(hover(*at(marked, text), no_instructions, files))[1]


@pytest.mark.parametrize("cursor", ["l$0oc(#call)", "loc(#ca$0ll)", "#ca$0ll =", "#call = lo$0c("])
def test_a_location_shows_its_place_and_all_callers(cursor, files, tmp_path):
    assert shown(cursor, files).startswith(
        "Generated from `gone.py:7:3`\n\nCalled from `gone.py:9:3`\n\n"
        f"Called from [`kernel.py:2:9`]({tmp_path.as_uri()}/kernel.py#L2)\n\n````python\ns = n + n  # ```\n````"
    )


def test_an_alias_still_shows_its_definition(files):
    assert shown("#ker$0nel]", files).endswith('```mlir\n#kernel = loc("kernel.py":2:9)\n```')
    assert shown("<#no$0te>", files) == '```mlir\n#note = "inlined"\n```'
    assert shown("(#noth$0ing)", files) == "```mlir\n#nothing = loc(unknown)\n```"


def test_an_op_shows_its_place_and_one_caller_above_its_manual(files):
    origin, manual = shown("arith.ad$0di", files).split("\n\n---\n\n")
    assert "gone.py:7:3" in origin and "s = n + n" in origin and "gone.py:9:3" not in origin
    assert manual.startswith("### arith.addi")
    assert shown("tile.st$0ep", files).endswith("def f(n):\n```")
    assert shown("fu$0nc.func", files).startswith("Generated from `gone.py:5:1`\n\n---")
    assert shown("ret$0urn", files).startswith("### func.return")


def test_names_and_fused_places(files):
    assert "#L1) (`n`)" in shown('lo$0c("n"', files)
    assert "Fused with [`kernel.py:2:9`]" in shown("fu$0sed", files)


def test_a_name_stays_text(files):
    text = TEXT.replace('"gone.py":5:1', r'"`a\n\n# [b](c)\FF":5:1')
    assert shown('} lo$0c("`', files, text) == "Generated from `` `a  # [b](c)\\udcff:5:1 ``"


@pytest.mark.parametrize(
    ("cursor", "expected"),
    [
        ("loc(#ca$0ll)", "kernel.py:2:9"),
        ("#ker$0nel =", "kernel.py:2:9"),
        ('"n"("kernel.py"$0:1:7)', "kernel.py:1:7"),
        ("fu$0sed", "kernel.py:1:1"),
        ("#ker$0nel]", "kernel.py:2:9"),
        ("<#no$0te>", "None"),
        ('"go$0ne.py":5', "None"),
        ("addi %$0n", "None"),
    ],
)
def test_definition_takes_the_part_at_the_cursor_whose_file_exists(cursor, expected, files):
    assert str(source_at(*at(cursor), files)) == expected
