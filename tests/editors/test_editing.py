"""What an editor's user does to a file that is already there, over LSP."""

from pathlib import Path

import pytest

from support.fixtures import function
from support.processes import RawServer

EXAMPLES = Path(__file__).parents[2] / "examples"
URI = "file:///edited.mlir"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = RawServer(tmp_path_factory.mktemp("editing"))
    yield started
    started.close()


def position(text, offset):
    return {"line": text.count("\n", 0, offset), "character": offset - text.rfind("\n", 0, offset) - 1}


def applied(text, edit):
    lines = text.splitlines(keepends=True)
    start, end = (sum(map(len, lines[: at["line"]])) + at["character"] for at in edit["range"].values())
    return text[:start] + edit["newText"] + text[end:]


def request(server, method, **parameters):
    return server.request(f"textDocument/{method}", {"textDocument": {"uri": URI}, **parameters})["result"]


def completions(server, line, **context):
    marked = function("%mask: i32, %pred: i1, %p: !llvm.ptr<1>", line)
    text = marked.replace("|", "")
    server.open(URI, text)
    parameters = {"position": position(text, marked.index("|"))} | ({"context": context} if context else {})
    return text, request(server, "completion", **parameters)["items"]


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("nvvm.fence.proxy.release #nvvm.mem_|scope<gpu>", "#nvvm.mem_scope<gpu>\n"),
        ("%v = nvvm.vote.sync ballot |%mask, %pred -> i32", "ballot %mask, %pred -> i32\n"),
        ("nvvm.fence.proxy {ki|nd = #nvvm.proxy_kind<async>}", "{kind = #nvvm.proxy_kind<async>}\n"),
        ("%v = llvm.load %p : !llvm.pr|<1> -> i32", "%p : !llvm.ptr<1> -> i32\n"),
        ("%t = tid.x|", "%t = nvvm.read.ptx.sreg.tid.x : i32\n"),
        ('%t = "nvvm.vote|', '%t = "nvvm.vote.sync"(%mask, %pred) <{kind = '),
    ],
)
def test_the_first_suggestion_fits_the_text_around_it(server, line, result):
    text, (first, *_) = completions(server, line)
    assert result in applied(text, first["textEdit"])
    assert first.get("filterText", first["label"]).startswith('"') == ('"' in line)


@pytest.mark.parametrize(
    ("line", "trigger", "opens"),
    [
        ("nvvm.barrier |", " ", False),
        ("cf.br ^next\n^next:|", ":", False),
        ("%v = nvvm.vote.sync |", " ", True),
        ("%b = nvvm.vo|", " ", True),  # the editor asks again, and still names the space
    ],
)
def test_a_trigger_opens_a_list_only_in_an_unfinished_op(server, line, trigger, opens):
    assert bool(completions(server, line, triggerKind=2, triggerCharacter=trigger)[1]) == opens


@pytest.mark.parametrize(
    ("right", "wrong"), [("scf.if %loads {", "scf.if %loads "), ("!b_tile\n      }", "!b_tile\n      ")]
)
def test_a_deleted_brace_has_a_fix_and_stops_formatting_but_not_renaming(server, right, wrong):
    original, uri = (EXAMPLES / "tma_wgmma_matmul.mlir").read_text(), f"file:///{len(right)}.mlir"
    text = original.replace(right, wrong, 1)
    gap = position(text, original.index(right) + len(wrong))
    server.open(uri, text)
    assert [line for _, line in server.published(uri)] == [gap["line"]]
    server.open(URI, text)
    assert request(server, "formatting", options={"tabSize": 2, "insertSpaces": True}) == []
    renamed = request(server, "rename", position=position(text, text.index("%loaded")), newName="full")
    assert len(renamed["changes"][URI]) == text.count("%loaded")
    context = {"diagnostics": [], "only": ["quickfix"]}
    (fix,) = request(server, "codeAction", range={"start": gap, "end": gap}, context=context)
    assert applied(text, *fix["edit"]["changes"][URI]) == original


def lowered(server, text, **argument):
    server.open(URI, text)
    return server.reply(server.command("nvvm.lower", uri=URI, emit="ptx", **argument))


def test_the_line_map_follows_a_sunk_instruction(server):
    text = (EXAMPLES / "count_positive.mlir").read_text()
    result = lowered(server, text)["result"]
    (entry,) = [one for one in result["lines"] if "popc.b32" in result["text"].split("\n")[one["line"]]]
    assert entry["range"]["start"] == position(text, text.index("%in_warp ="))


def kernel(name, op="nvvm.barrier"):
    return f"llvm.func @{name}() attributes {{nvvm.kernel}} {{\n  {op}\n  llvm.return\n}}\n"


LAUNCH = "gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {\n{}\ngpu.terminator\n}\n"
MARK = "nvvm.cp.async.commit.group"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (kernel("first") + kernel("second", MARK), "second"),
        (f"gpu.module @a {{\n{kernel('k')}}}\ngpu.module @b {{\n{kernel('k', MARK)}}}\n", "b::k"),
        (f"{kernel('k')}// -----\n{kernel('k', MARK)}", "k#2"),
        (function("%n: index", LAUNCH.replace("{}", "gpu.barrier") + LAUNCH.replace("{}", MARK)), "f::f_kernel_1"),
    ],
)
def test_a_selection_is_found_again_by_its_name(server, text, name):
    place = position(text, text.index(MARK))
    first = lowered(server, text, position=place)["result"]
    assert first["selection"]["name"] == name and "commit_group" in first["text"] and "bar.sync" not in first["text"]
    assert lowered(server, "//\n" * 4 + text, position=place, selection=name)["result"]["text"] == first["text"]
    assert f"no longer has `{name}`" in lowered(server, kernel("other"), selection=name)["error"]["message"]


def test_a_selection_outside_every_kernel_stays_the_whole_section(server):
    text = kernel("first") + kernel("second")
    whole = lowered(server, f"// two kernels\n{text}", position={"line": 0, "character": 0})["result"]
    assert lowered(server, text, selection=whole["selection"]["name"])["result"]["text"].count(".entry") == 2


def test_a_broken_launch_still_has_a_chip(server):
    text = function("%n: index", LAUNCH.replace("{}", MARK).replace("blocks(", "blocs("))
    server.open(URI, text)
    reply = server.reply(server.command("nvvm.target", uri=URI, position=position(text, text.index(MARK))))
    assert reply["result"]["target"] == "sm_80"
