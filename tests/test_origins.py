"""What each kind of location says, and how a finding gets that of its op."""

import os
from pathlib import Path

import pytest

from nvvm_lsp import api
from nvvm_lsp.documents import locations, source_files
from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.source_files import SourceFiles
from nvvm_lsp.ir.places import MOST_PLACES, Place, main_caller
from nvvm_lsp.ir.spans import Span
from support.fixtures import function
from support.judges import mlir_errors

VOTE = "%bits = nvvm.vote.sync ballot %m, %p -> i1"
ABOVE = '#a = loc("a.py":1:2)\n#b = loc("b.py":3:4)\n#same = #a\n'
A, B = Place("a.py", 1, 2), Place("b.py", 3, 4)
KINDS = {
    '"a.py":1:2': [A],
    ' "a.py" : 0x1 : // why not\n 2 ': [A],
    '"a.py":7': [Place("a.py", 7)],
    '"a.py":7:0': [Place("a.py", 7)],
    '"a.py":0:5': [Place("a.py")],
    '"a.py":1:2 to :9': [Place("a.py", 1, 2, 1, 9)],
    '"a.py":1:2 to 3:1': [Place("a.py", 1, 2, 3, 1)],
    '"a.py":5:2 to 3:1': [Place("a.py", 5, 2)],
    r'"d\\ \"loc(\" \C3\A9.py":1:2': [Place('d\\ "loc(" é.py', 1, 2)],
    '"":0:0': [],
    "unknown": [],
    '"name"': [],
    '"outer"("inner"(#a))': [Place("a.py", 1, 2, name="outer")],
    "#a": [A],
    "#same": [A],
    "callsite(#a at #b)": [A, B],
    'callsite(callsite(#a at #b) at callsite(#b at "c.py":5:6))': [A, B, B, Place("c.py", 5, 6)],
    "callsite(unknown at #b)": [B],
    "fused[]": [],
    'fused[unknown, "c.py":0:0, #b, #a]': [B],
    'fused<{why = loc("no.py":9:9), f = (i32) -> i32}>[#a]': [A],
}


def frames(text, code="mlir/vote-result-type"):
    (found,) = (found for found in Document(text).diagnostics() if found.code == code)
    return list(found.origin.frames)


def vote(location, above="", below=""):
    return above + function("%m: i32, %p: i1", f"{VOTE} loc({location})") + below


@pytest.mark.parametrize(("location", "expected"), KINDS.items())
def test_each_kind_inline_and_as_an_alias_above_or_below(location, expected):
    alias = f"#it = loc({location})\n"
    for text in (vote(location, ABOVE), vote("#it", ABOVE + alias), vote("#it", below=ABOVE + alias)):
        assert frames(text) == expected


def test_mlir_accepts_each_kind():
    assert not any(mlir_errors([vote(location, ABOVE).replace("-> i1", "-> i32") for location in KINDS]))


@pytest.mark.parametrize(
    ("op", "code"),
    [
        (
            '%r = "nvvm.vote.sync"(%m, %p) {kind = #nvvm<vote_sync_kind ballot>} : (i32, i1) -> i1',
            "mlir/vote-result-type",
        ),
        ("nvvm.bar.warp.sync %m i32", "mlir/syntax"),
        ('tile.map %m {at = loc("no.py":9:9)} {\n  tile.done loc(#b)\n}', "mlir/unknown-dialect"),
        ("scf.if %nowhere {\n  nvvm.barrier loc(#b)\n}", "mlir/undefined-value"),
    ],
)
def test_generic_broken_unknown_and_enclosing_ops(op, code):
    assert frames(ABOVE + function("%m: i32, %p: i1", f"{op} loc(#a) // loc(#b)"), code) == [A]


def test_a_location_that_is_not_the_ops_own_is_not_taken():
    text = (
        ABOVE + function("%m: i32 loc(#b), %p: i1", f"{VOTE} // loc(#b)\n// nvvm-lsp: nonsense").rstrip() + " loc(#a)"
    )
    assert [bool(found.origin) for found in Document(text).diagnostics()] == [False, False]


def test_each_section_has_its_own_aliases():
    text = "// -----\n".join(vote("#it", below=f'#it = loc("a.py":{line}:1)\n') for line in (4, 5))
    assert [problem.origin.line for problem in api.check(text)] == [4, 5]


@pytest.mark.parametrize(
    ("aliases", "expected"),
    [
        ("", []),
        ("#it = 3", []),
        ("#it = loc(#it)", []),
        ("#it = #it", []),
        ('#it = loc("a.py":', []),
        ('#it = loc(fused[#other])\n#other = loc(callsite("a.py":1:2 at #it))', [A]),
        ("#it = loc(" + '"n"(' * 5000 + '"a.py":1:2' + ")" * 5001, []),
    ],
    ids=range(7),
)
def test_wrong_aliases_end(aliases, expected):
    problems = api.check(function("", "nvvm.bar.warp.sync loc(#it)") + aliases)
    assert "internal" not in [problem.code for problem in problems]
    assert [str(problems[0].origin)] == ([*map(str, expected)] or ["None"])


def test_a_long_chain_that_doubles_keeps_its_start_and_its_end():
    chain = "".join(f"#c{n + 1} = loc(callsite(#c{n} at #c{n}))\n" for n in range(12_000))
    found = frames(vote("callsite(#c12000 at #b)", ABOVE + "#c0 = loc(#a)\n" + chain))
    assert found == [A] * (MOST_PLACES - 1) + [B]


def test_only_the_locations_of_findings_are_read(monkeypatch):
    read, real = [], locations.locations_in
    monkeypatch.setattr(
        locations, "locations_in", lambda *given: read.append(given[0][slice(*given[1])]) or real(*given)
    )
    assert frames(vote("#a", ABOVE) + function("", "nvvm.barrier loc(#b)").replace("@f", "@g")) == [A]
    assert set(read) == {'#a = loc("a.py":1:2)'}


def test_an_origin_follows_an_edit_of_a_distant_alias():
    document = Document(vote("#it", below=ABOVE + "#it = loc(callsite(#a at #b))\n"))
    assert document.diagnostics()[0].origin.frames == (A, B)
    at = document.text.index(":3:4")
    document.edit(Span(at, at + 2), ":30")
    assert document.diagnostics()[0].origin.frames == (A, Place("b.py", 30, 4))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["k.py"], 0),
        (["k.py", "k.py", "k.py"], 2),
        (["lib.py", "lib.py", "/v/site-packages/jit.py", "k.py", "main.py"], 3),
    ],
)
def test_the_caller_to_name(files, expected):
    assert main_caller(files) == expected


def test_the_folder_of_the_mlir_file_comes_before_the_current_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dumps").mkdir()
    Path("a.py").write_text("here")
    assert SourceFiles.beside("dumps/k.mlir").line_of(A) == "here"
    Path("dumps/a.py").write_bytes(b"\xef\xbb\xbfbeside\r\n\xff")
    files = SourceFiles.beside("dumps/k.mlir")
    assert [files.line_of(Place("a.py", line)) for line in range(4)] == [None, "beside", "\ufffd", None]
    assert api.check(vote("#a", ABOVE), path="dumps/k.mlir")[0].origin == api.Origin(
        "dumps/a.py", 1, 2, None, None, None
    )


def test_only_small_regular_text_files_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(source_files, "MAX_SOURCE_SIZE", 10)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name, data in {"small": b"x" * 10, "large": b"x" * 11, "binary": b"x\n\0"}.items():
        (tmp_path / name).write_bytes(data)
    names = ["small", "large", "binary", "pipe", "loop", ".", "missing", "small/below", "nul\0", "x" * 5000]
    files = SourceFiles([tmp_path])
    assert [name for name in names if files.line_of(Place(name, 1))] == ["small"]
    assert [name for name in names if files.path_of(Place(name, 1))] == ["small", "large", "binary"]
