import os
import subprocess
from concurrent import futures
from pathlib import Path
from types import SimpleNamespace

import pytest

from nvvm_lsp.cli import inputs, parallel
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.fixes import fitted
from nvvm_lsp.ir.spans import Span
from support.command import RIGHT_VOTE, WRONG_VOTE, found, run, write


def test_a_folder_yields_the_files_that_git_sees():
    names = [
        "a",
        "a.tmp",
        "keep.tmp",
        "top",
        "local",
        "build/b",
        "src/top",
        "src/b.tmp",
        "src/gen/c",
        "src/x y",
        "only/d/e",
        "only/f",
    ]
    names += ["src/part/in/kept", "src/part/in/lost", "src/part/sub/out/lost"]
    write({f"{name}.mlir": WRONG_VOTE for name in names})
    subprocess.run(["git", "init", "-q", "--template="], check=True)
    write(
        {
            ".gitignore": "# comment\r\nbuild/\r\n*.tmp.mlir\r\n!keep.tmp.mlir\r\n/top.mlir\r\n!build/b.mlir\r\n!\nodd\\\n",
            "src/.gitignore": "gen\n!b.tmp.mlir\n",
            "only/.gitignore": "*\n!*/\n!e.mlir\n",
            "src/part/.gitignore": "in/**\n!in/kept.mlir\nout/\n!sub\n",
            ".git/info/exclude": "local.mlir\n",
        }
    )
    listed = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard", "*.mlir"], text=True)
    assert found("path") == listed.splitlines()
    assert len(listed.splitlines()) == 7
    assert found("path", "build", "top.mlir") == ["build/b.mlir", "top.mlir"]


def test_ignores_above_the_folder_count_up_to_the_repository():
    write({".gitignore": "a.mlir", "r/.git/HEAD": "", "r/.gitignore": "b.mlir"})
    write({"r/src/a.mlir": WRONG_VOTE, "r/src/b.mlir": WRONG_VOTE})
    assert found("path", "r/src") == found("path", "r") == found("path") == ["r/src/a.mlir"]


def test_an_ignore_file_above_a_folder_in_no_repository_does_not_count():
    write(
        {".gitignore": "*\n", "kernels/a.mlir": WRONG_VOTE, "kernels/b.mlir": WRONG_VOTE, "kernels/.gitignore": "b.*"}
    )
    assert found("path", "kernels") == ["kernels/a.mlir"]


def test_windows_gets_no_more_processes_than_it_can_wait_for(monkeypatch):
    asked = []
    write({f"{number}.mlir": WRONG_VOTE for number in range(70)})
    monkeypatch.setattr(parallel, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(
        futures, "ProcessPoolExecutor", lambda count, **_: asked.append(count) or futures.ThreadPoolExecutor(1)
    )
    assert (len(found("path", "--jobs", "64")), asked) == (70, [61])


def test_an_excluded_path_is_checked_only_where_it_is_named():
    write({"nvvm-lsp.toml": 'exclude = ["vendor/"]', "a.mlir": WRONG_VOTE, "vendor/b.mlir": WRONG_VOTE})
    assert found("path") == ["a.mlir"]
    assert found("path", "vendor") == found("path", "vendor/b.mlir") == ["vendor/b.mlir"]
    assert found("path", "--force-exclude", "vendor", "vendor/b.mlir", "a.mlir", "./a.mlir") == ["a.mlir"]


def test_several_processes_print_what_one_does():
    write({f"{number:02}.mlir": WRONG_VOTE * (1 + 20 * (number == 0)) for number in range(20)} | {"07.mlir": b"\xff"})
    alone = run("check", "--jobs", 1)
    assert (alone.status, alone.stdout.count("vote-result-type")) == (2, 39)
    assert run("check", "--jobs", 3) == alone


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (WRONG_VOTE.replace("llvm.return", "\x1b[1mllvm.return\x1b[0m"), "terminal colour codes (line 3)"),
        (WRONG_VOTE.encode("latin-1"), "not UTF-8 (line 2)"),
        ("module {}".encode("utf-16-le"), "UTF-16"),
        (" " * 1001, "larger than the limit"),
    ],
)
def test_a_refusal_names_its_cause(contents, cause, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_FILE_SIZE", 1000)
    write({"a.mlir": contents, "b.mlir": WRONG_VOTE})
    done = run("check", "--output-format", "concise")
    assert (done.status, done.stdout.startswith("b.mlir:2:49:")) == (2, True)
    assert cause in done.stderr and "1 file could not be checked" in done.stderr


def test_the_editor_names_a_colour_code_too():
    assert "terminal colour code" in Document("\x1b[1mmodule {}").diagnostics()[0].message


def test_a_colour_code_may_stand_in_a_string_or_a_comment():
    assert found("code", "-", stdin='module attributes {a.b = "\x1b[1m"} {} // \x1b[0m\n') == []


@pytest.mark.parametrize(
    "text",
    [
        "module {" * 20_000 + "}" * 20_000,
        "module {\n" * 20_000,
        "!t = " + "tuple<" * 20_000 + "i32" + ">" * 20_000,
        "#a = " + "[" * 20_000 + "]" * 20_000,
        '"builtin.module"() ({\n' * 20_000 + "}) : () -> ()\n" * 20_000,
        "module attributes " + "{a.b = " * 20_000 + "1" + "}" * 20_000 + " {}",
        "#m = affine_map<(d0) -> (" + "d0 + " * 20_000 + "1)>",
    ],
    ids=["regions", "open regions", "types", "attributes", "generic ops", "dictionaries", "terms"],
)
def test_nesting_past_the_limit_is_one_finding(text):
    assert found("code", "-", stdin=text) == ["mlir/nesting-limit"]


def test_nesting_up_to_the_limit_and_a_megabyte_line_are_ordinary():
    weights = f"%w = arith.constant dense<[{', '.join(['1.25'] * 180_000)}]> : tensor<180000xf32>\n"
    assert found("code", "-", stdin="module {\n" * 490 + weights + "}\n" * 490) == []


@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("  ", "\t").rstrip()],
    ids=["plain", "windows", "tabs, unended"],
)
def test_a_fix_changes_nothing_else_and_the_diff_does_the_same(saved):
    before, after = (
        saved(text.replace("llvm.return\n}\n", "llvm.return }\n").replace(" // é\n", "\n// é\n"))
        for text in (WRONG_VOTE, RIGHT_VOTE)
    )
    file = Path("my kernel.mlir")
    write({file: before})
    file.chmod(0o750)
    Path("link.mlir").symlink_to(file)
    diff = run("check", "--diff", file)
    assert (diff.status, file.read_bytes()) == (1, before.encode())
    assert run("check", "--fix") == (0, "", "fixed 1 file, leaving 0 errors and 0 warnings in 1 file\n")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after.encode(), 0o750)
    assert Path("link.mlir").is_symlink() and len(list(Path().iterdir())) == 2
    assert run("check", "--diff")[:2] == (0, "")
    write({file: before})
    subprocess.run(["git", "apply", "-p0", "--whitespace=nowarn"], input=diff.stdout.encode(), check=True)
    assert file.read_bytes() == after.encode()


def test_a_fix_of_several_lines_keeps_the_comments_and_line_ends_in_it():
    document = Document('a "//" // lost\r\nb // kept\r\nc // outside\r\n')
    span = Span(0, document.text.index("c //") + 1)
    assert fitted(document, span, "x // kept\ny") == "x // kept\r\ny // lost\r\n"


def test_fixing_standard_input_prints_the_text_and_reports_beside_it():
    done = run("check", "--fix", "-", stdin=WRONG_VOTE + "llvm.call @nowhere() : () -> ()\n")
    assert (done.status, done.stdout) == (1, RIGHT_VOTE + "llvm.call @nowhere() : () -> ()\n")
    assert "@nowhere" in done.stderr


def test_a_failed_write_loses_nothing(monkeypatch):
    def disk_full(*_):
        raise OSError(28, os.strerror(28))

    write({"a.mlir": WRONG_VOTE})
    monkeypatch.setattr(Path, "replace", disk_full)
    done = run("check", "--fix")
    assert (done.status, "cannot write a.mlir: No space" in done.stderr) == (2, True)
    assert [file.read_text("utf-8") for file in Path().iterdir()] == [WRONG_VOTE]


def test_format_says_why_it_leaves_a_file_with_a_missing_brace():
    text = "llvm.func  @f() {\n    llvm.return\n"
    done = run("format", "-", stdin=text)
    assert (done.status, done.stdout) == (0, text)
    assert "lines 1 to 2 are left as they are, since the braces there do not pair" in done.stderr
