"""The Helix set-up, taken from the text of the manual and run in an emulated terminal."""

import os
import re
import sysconfig
from contextlib import suppress
from pathlib import Path

import pexpect
import pyte

from support.judges import tool
from support.processes import eventually

KERNEL = """\
llvm.func @poll(%out: !llvm.ptr<1>, %mask: i32, %pred: i1) attributes {nvvm.kernel} {
  %bits = nvvm.vote.sync ballot %mask, %pred -> i1
  llvm.return
}
"""
ROWS, COLUMNS = 50, 250
ESCAPE, ENTER, NEXT = "\x1b[27u", "\r", "\t"  # a bare escape byte would join the key after it


class Terminal:
    def __init__(self, command, **options):
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self._screen)
        self.program = pexpect.spawn(command[0], command[1:], dimensions=(ROWS, COLUMNS), **options)

    def text(self):
        with suppress(pexpect.TIMEOUT):
            while True:
                self._stream.feed(self.program.read_nonblocking(1 << 16, timeout=0.05))
        return "\n".join(line.rstrip() for line in self._screen.display)

    def type(self, keys, until):
        self.program.send(keys)
        try:
            return eventually(lambda: re.search(until, self.text()))
        except AssertionError:
            raise AssertionError(f"the screen never had `{until}`:\n{self.text()}") from None


def test_the_documented_set_up_diagnoses_fixes_completes_and_lowers(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/editors.md").read_text()
    (tmp_path / "CONFIG/helix").mkdir(parents=True)
    languages = re.search(r"^## Helix$.*?^```toml\n(.*?)^```", manual, re.S | re.M)[1]
    (tmp_path / "CONFIG/helix/languages.toml").write_text(languages)
    (tmp_path / "poll.mlir").write_text(KERNEL)
    environment = {
        **os.environ,
        **{f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")},
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "TERM": "xterm-256color",
    }
    helix = Terminal([tool("hx"), "poll.mlir"], cwd=tmp_path, env=environment)
    with helix.program:
        helix.type("", until="●")
        helix.type("]d", until="mlir/vote-result-type")
        helix.type(" a", until="Change to `i32`")
        helix.type(ENTER, until=r"%pred -> i32")
        helix.type("o%next = nvvm.shfl.sync bf", until=r"\n.*llvm\.return +bfly")
        helix.type(NEXT, until=r"sync bfly")
        helix.type(f" %mask, %bits, %mask, %mask : i32 -> i32{ESCAPE}", until=r"i32 -> i32(?s:.*)NOR")
        helix.type(" a", until="Show PTX")
        path = helix.type(ENTER, until=r"nvvm-lsp: wrote (\S+\.ptx)")[1]
        helix.type(f":open {path}{ENTER}", until=r"\.target sm_80(?s:.*)shfl\.sync\.bfly\.b32")
        helix.program.send(f":quit-all!{ENTER}")
        helix.program.expect(pexpect.EOF)
    assert (tmp_path / "poll.mlir").read_text() == KERNEL
    assert "nvvm-lsp" not in (tmp_path / "CACHE/helix/helix.log").read_text()  # it logs only errors and warnings
