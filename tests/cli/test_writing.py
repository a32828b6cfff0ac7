"""No command loses a user's text, or calls a run a success whose output was cut off."""

import fcntl
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from nvvm_lsp.cli import check_file, format, outputs
from nvvm_lsp.cli.status import UsageError
from support.command import RIGHT_VOTE, WRONG_VOTE, run, write

COMMAND = [sys.executable, "-m", "nvvm_lsp"]
LONG = "// " + "x" * 200_000 + "\n" + RIGHT_VOTE
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a file of another user")


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_lower_does_not_write_over_its_source(link):
    write({"k.mlir": RIGHT_VOTE})
    if link:
        link("k.mlir", "k.ptx")
    done = run("lower", "k.mlir", "-o", "k.ptx" if link else "./k.mlir")
    assert (done.status, "is the input file" in done.stderr, Path("k.mlir").read_text()) == (2, True, RIGHT_VOTE)


def test_nor_over_a_source_that_is_standard_input():
    write({"k.mlir": RIGHT_VOTE})
    with Path("k.mlir").open() as source:
        done = subprocess.run([*COMMAND, "lower", "-", "-o", "k.mlir"], stdin=source, capture_output=True)
    assert (done.returncode, Path("k.mlir").read_text()) == (2, RIGHT_VOTE)


@pytest.mark.parametrize("saved", ["// saved meanwhile\n", None])
@pytest.mark.parametrize(
    ("module", "step", "arguments"), [(check_file, "fixed_text", ["check", "--fix"]), (format, "formatted", ["format"])]
)
def test_a_save_or_a_deletion_during_the_run_is_kept(module, step, arguments, saved, monkeypatch):
    def meanwhile(document, original=getattr(module, step)):  # noqa: B008
        write({"a.mlir": saved}) if saved else Path("a.mlir").unlink()
        return original(document)

    write({"a.mlir": WRONG_VOTE.replace("  llvm.return", "llvm.return")})
    monkeypatch.setattr(module, step, meanwhile)
    done = run(*arguments, "a.mlir")
    assert (done.status, "a.mlir changed while" in done.stderr) == (2, True)
    assert [path.read_text() for path in Path().iterdir()] == [saved] * bool(saved)


@as_root
@pytest.mark.parametrize("may_give_away", [True, False])
def test_a_fixed_file_keeps_its_owner_and_mode(may_give_away, monkeypatch):
    def refuse(*_):
        raise PermissionError

    write({"a.mlir": WRONG_VOTE})
    os.chown("a.mlir", 1234, 5678)
    Path("a.mlir").chmod(0o664)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", refuse)
    assert run("check", "--fix", "a.mlir").status == 0
    after = Path("a.mlir").stat()
    assert (after.st_uid, after.st_gid, after.st_mode & 0o777) == (1234, 5678, 0o664)
    assert [path.read_text() for path in Path().iterdir()] == [RIGHT_VOTE]


@pytest.mark.parametrize("new", [b"short", b"a good deal longer than before"])
def test_hard_links_stay_one_file(new):
    write({"a": "the old text"})
    os.link("a", "b")
    outputs.write(Path("a"), new)
    assert [path.read_bytes() for path in Path().iterdir()] == [new, new]


def test_a_linked_file_that_cannot_grow_keeps_its_text(monkeypatch):
    def limit_from_now_on(_descriptor):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))

    write({"a": "the old text"})
    os.link("a", "b")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    monkeypatch.setattr(os, "fsync", limit_from_now_on)
    try:
        with pytest.raises(UsageError, match="File too large"):
            outputs.write(Path("a"), b"x" * 100)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in Path().iterdir()] == ["the old text"] * 2


def start(arguments, unbuffered, **streams):
    environment = {**os.environ, "PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen([*COMMAND, *arguments], env=environment, **{"stderr": subprocess.PIPE, **streams})


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "arguments", [["lower", "a.mlir"], ["check", "--output-format", "json"], ["explain", "nvvm.barrier"], ["--version"]]
)
def test_a_full_disk_is_named_as_the_cause(arguments, unbuffered):
    write({"a.mlir": RIGHT_VOTE})
    with Path("/dev/full").open("w") as full, start(arguments, unbuffered, stdout=full) as process:
        assert process.stderr.read() == b"error: cannot write to standard output: No space left on device\n"
    assert process.returncode == 2


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_short_write_is_a_failure(unbuffered):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    write({"a.mlir": LONG})
    with Path("a.mlir").open() as source, Path("out").open("w") as out:
        process = start(["format", "-"], unbuffered, stdin=source, stdout=out, preexec_fn=limit)
        assert (b"File too large" in process.communicate()[1], process.returncode) == (True, 2)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_pipe_that_does_not_block_still_gets_everything(unbuffered):
    write({"a.mlir": LONG})
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    with Path("a.mlir").open() as source, start(["format", "-"], unbuffered, stdin=source, stdout=writing) as process:
        os.close(writing)
        with os.fdopen(reading) as pipe:
            assert pipe.read() == LONG
    assert process.returncode == 0


def test_a_stream_that_is_closed_or_full_fails_the_run_only_if_it_is_needed():
    write({"a.mlir": RIGHT_VOTE})
    statuses = [
        subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, *arguments], capture_output=True).returncode
        for arguments, redirection in [
            (["check"], ">&-"),
            (["check", "--output-format", "json"], ">&-"),
            (["check"], "2>/dev/full"),
        ]
    ]
    assert statuses == [0, 2, 2]
