"""Slow work runs in child processes. It holds nothing up, survives their death, and leaves nothing behind."""

import os
import signal
import subprocess
import sys

import pytest

from support.kernels import kernel
from support.processes import COMMAND, PATIENCE, RawServer, children, descendants, eventually, have_ended

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")
URI = "file:///kernel.mlir"
RACY = kernel("WRITE(%own)\nREAD(%mirror)")
READ_LINE = RACY.count("\n", 0, RACY.index("llvm.load"))
RACE = [("sync/shared-race", READ_LINE)]
VOTE = (
    "llvm.func @f(%m: i32, %p: i1) attributes {nvvm.kernel} {\n%v = nvvm.vote.sync any %m, %p -> i1\nllvm.return\n}\n"
)
AT_VOTE = {"textDocument": {"uri": URI}, "position": {"line": 1, "character": 8}}
WHOLE = {"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}}


@pytest.fixture
def temporary(tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    return folder


@pytest.fixture
def endless_ptxas(tmp_path):
    """The environment in which lowering with `resources` never ends."""
    (program := tmp_path / "bin" / "ptxas").parent.mkdir()
    program.write_text("#!/bin/sh\nexec sleep 600\n")
    program.chmod(0o755)
    return {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def server(temporary, endless_ptxas):
    started = RawServer(temporary, **endless_ptxas)
    yield started
    started.close()


def open_racy(server):
    server.open(URI, RACY)
    assert [server.published(URI), server.published(URI)] == [[], RACE]
    (analyses,) = children(server.process.pid)
    return analyses


def begin_endless_lowering(server, temporary):
    server.open(URI, VOTE)
    number = server.command("nvvm.lower", uri=URI, resources=True)
    eventually(lambda: list(temporary.glob("*/module.ptx")))
    return number


def test_the_child_follows_edits_and_its_findings_move_with_their_text(server):
    open_racy(server)
    server.edit(URI, 2, 0, "\n\n")
    assert server.published(URI, 2) == [("sync/shared-race", READ_LINE + 2)]
    server.edit(URI, 3, READ_LINE + 1, "llvm.store %n, %own : i32, !llvm.ptr<3>\nnvvm.barrier\n", replaced_lines=1)
    assert [server.published(URI, 3), server.published(URI, 3)] == [[("sync/shared-race", READ_LINE + 3)], []]


def test_requests_are_answered_while_the_analyses_stand_still(server):
    analyses = open_racy(server)
    os.kill(analyses, signal.SIGSTOP)
    server.edit(URI, 2, READ_LINE, "nvvm.cp.async.commit_group\n")
    assert server.published(URI, 2) == [("mlir/unknown-op", READ_LINE), ("sync/shared-race", READ_LINE + 1)]
    params = {"textDocument": {"uri": URI}, "range": WHOLE, "context": {"diagnostics": []}}
    assert "Change to `nvvm.cp.async.commit.group`" in [
        one["title"] for one in server.request("textDocument/codeAction", params)["result"]
    ]
    server.edit(URI, 3, READ_LINE, "llvm.load %mirror : !llvm.ptr<3> -> f32\n", replaced_lines=2)
    os.kill(analyses, signal.SIGCONT)
    assert [server.published(URI, 3), server.published(URI, 3)] == [[], RACE]


def test_another_child_takes_the_place_of_a_killed_one(server):
    analyses = open_racy(server)
    os.kill(analyses, signal.SIGSTOP)
    server.edit(URI, 2, READ_LINE, "llvm.load %mirror : !llvm.ptr<3> -> f32\n", replaced_lines=1)
    assert server.published(URI, 2) == []
    os.kill(analyses, signal.SIGKILL)
    assert server.published(URI, 2) == RACE


def test_a_slow_lowering_holds_up_neither_hover_nor_shutdown(server, temporary):
    lowering = begin_endless_lowering(server, temporary)
    assert "vote.sync.any.pred" in server.request("textDocument/hover", AT_VOTE)["result"]["contents"]["value"]
    started = descendants(server.process.pid)
    assert server.request("shutdown", None) | {"id": 0} == {"jsonrpc": "2.0", "id": 0, "result": None}
    assert server.reply(lowering)["error"]["code"] == -32800
    server.send("exit", None)
    assert server.process.wait(PATIENCE) == 0
    eventually(lambda: have_ended(started) and not any(temporary.iterdir()))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, "end of input"])
def test_a_server_that_is_ended_leaves_no_process_and_no_folder(server, temporary, ending):
    server.open("file:///shown.mlir", VOTE)
    assert server.reply(server.command("nvvm.show", uri="file:///shown.mlir"))["result"].endswith("shown.ptx")
    begin_endless_lowering(server, temporary)
    started = descendants(server.process.pid)
    assert len(list(temporary.iterdir())) == 2
    server.process.stdin.close() if isinstance(ending, str) else server.process.send_signal(ending)
    server.process.wait(PATIENCE)
    eventually(lambda: have_ended(started) and not any(temporary.iterdir()))


def test_a_killed_lowering_blames_no_op(server, temporary):
    number = begin_endless_lowering(server, temporary)
    (lowering,) = filter(children, children(server.process.pid))
    os.kill(lowering, signal.SIGTERM)
    error = server.reply(number)["error"]
    assert ("was killed" in error["message"], error.get("data")) == (True, None)
    assert ".entry f" in server.reply(server.command("nvvm.lower", uri=URI))["result"]["text"]


@pytest.mark.parametrize(
    "uri", ["file://[broken/a.mlir", "file:///a%00/b.mlir", "", "file:///" + "x" * 5000 + "/a.mlir"]
)
def test_a_malformed_uri_costs_no_file_its_diagnostics(server, uri):
    for opened in (uri, URI):
        server.open(opened, "nvvm.barier\n")
        assert server.published(opened) == [("mlir/unknown-op", 0)]
    assert server.request("workspace/symbol", {"query": ""})["result"] == []


@pytest.mark.parametrize(
    "params", [{}, None, [], {"textDocument": 3}, AT_VOTE | {"position": {"line": -1, "character": 0}}]
)
def test_a_request_with_malformed_parameters_is_refused(server, params):
    assert server.request("textDocument/hover", params)["error"]["code"] == -32602


def test_many_documents_come_and_go(server):
    uris = [f"file:///many/{number}.mlir" for number in range(200)]
    for uri in uris:
        server.open(uri, RACY)
    assert [[server.published(uri), server.published(uri)] for uri in uris] == [[[], RACE]] * len(uris)
    for uri in uris:
        server.send("textDocument/didClose", {"textDocument": {"uri": uri}})
    eventually(lambda: not children(server.process.pid))


def test_a_terminated_lower_command_cleans_up(tmp_path, temporary, endless_ptxas):
    (tmp_path / "vote.mlir").write_text(VOTE)
    environment = os.environ | endless_ptxas | {"TMPDIR": str(temporary)}
    with subprocess.Popen([*COMMAND, "lower", tmp_path / "vote.mlir"], env=environment) as process:
        eventually(lambda: list(temporary.glob("*/module.ptx")))
        started = descendants(process.pid)
        process.terminate()
    eventually(lambda: have_ended(started) and not any(temporary.iterdir()))


@pytest.mark.parametrize(
    ("victim", "number"), [("parent", signal.SIGTERM), ("parent", signal.SIGKILL), ("worker", signal.SIGKILL)]
)
def test_the_workers_of_check_end_with_it(tmp_path, victim, number):
    paths = [tmp_path / f"{name}.mlir" for name in "ab"]
    for path in paths:
        os.mkfifo(path)  # reading it never ends
    with subprocess.Popen([*COMMAND, "check", "--jobs", "2", *paths], stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: len(children(process.pid)) == 2)
        workers = children(process.pid)
        os.kill(process.pid if victim == "parent" else workers[0], number)
        said = process.communicate(timeout=PATIENCE)[1]
    eventually(lambda: have_ended(workers))
    assert "Traceback" not in said
    assert victim == "parent" or (process.returncode, "was killed" in said) == (2, True)
