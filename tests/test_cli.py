import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
WRONG = (
    "llvm.func @f(%mask: i32, %pred: i1) {\n  %bits = nvvm.vote.sync ballot %mask, %pred -> i1 // é\n  llvm.return\n}\n"
)


def nvvm_lsp(*arguments, text=None, cwd=None, python=()):
    command = [sys.executable, *python, "-m", "nvvm_lsp", *map(str, arguments)]
    return subprocess.run(
        command, input=text, capture_output=True, encoding="utf-8", cwd=cwd, env={**os.environ, "NO_COLOR": "1"}
    )


def test_full_output():
    done = nvvm_lsp("check", "-", text=WRONG)
    assert done.returncode == 1
    assert done.stdout == (
        "error[mlir/vote-result-type]: a `ballot` vote returns i32, one bit per lane, not i1\n"
        " --> <stdin>:2:49\n"
        "  |\n"
        "2 |   %bits = nvvm.vote.sync ballot %mask, %pred -> i1 // é\n"
        "  |                                                 ^^ change to `i32`\n\n"
    )
    assert done.stderr == "1 error and 0 warnings in 1 file; 1 fixable with --fix\n"


def test_the_examples_are_clean_but_for_the_five_mistakes():
    done = nvvm_lsp("check", "--output-format", "json", cwd=EXAMPLES)
    assert [(found["path"], found["line"]) for found in json.loads(done.stdout)] == [
        ("mistakes.mlir", line) for line in range(5, 10)
    ]
    assert nvvm_lsp("check", "--output-format", "json", EXAMPLES / "count_positive.mlir").stdout == "[]\n"


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    forms = {
        "plain": WRONG,
        "crlf": WRONG.replace("\n", "\r\n"),
        "cr": WRONG.replace("\n", "\r"),
        "with bom": "\ufeff" + WRONG,
        "unended": WRONG.rstrip(),
    }
    for name, text in forms.items():
        (tmp_path / f"{name}.mlir").write_bytes(text.encode())
    found = json.loads(nvvm_lsp("check", "--output-format", "json", tmp_path).stdout)
    places = [
        tuple(one[key] for key in ("line", "column", "end_line", "end_column", "severity", "code")) for one in found
    ]
    assert places == [(2, 49, 2, 51, "error", "mlir/vote-result-type")] * len(forms)


@pytest.mark.parametrize(
    ("data", "cause"), [(b"ML\xefR\x0d", "bytecode"), (WRONG.encode("utf-16"), "not UTF-8"), (None, "No such file")]
)
def test_an_unreadable_file_is_named_and_the_others_are_still_checked(tmp_path, data, cause):
    if data:
        (tmp_path / "bad.mlir").write_bytes(data)
    done = nvvm_lsp("check", "--output-format", "json", tmp_path / "bad.mlir", "-", text=WRONG)
    assert done.returncode == 2
    assert cause in done.stderr and "bad.mlir" in done.stderr
    assert len(json.loads(done.stdout)) == 1


@pytest.mark.parametrize(
    ("flag", "value", "said"),
    [
        ("--target", "sm90a", "did you mean `sm_90a`"),
        ("--ptx-version", "8", "not a PTX version"),
        ("--mlir-version", "3", "not an MLIR release"),
    ],
)
def test_a_wrong_flag_value_is_a_usage_error(flag, value, said):
    done = nvvm_lsp("check", flag, value, "-", text="")
    assert (done.returncode, said in done.stderr) == (2, True)


def test_check_loads_neither_the_protocol_nor_llvm():
    imports = nvvm_lsp("check", EXAMPLES, python=["-X", "importtime"]).stderr
    assert "nvvm_lsp.syntax" in imports
    assert [name for name in ("pygls", "lsprotocol", "llvmlite") if name in imports] == []


def test_checking_one_file_loads_nothing_that_only_other_runs_need(tmp_path):
    imports = nvvm_lsp("check", "-", text=WRONG, cwd=tmp_path, python=["-X", "importtime"]).stderr
    slow = ("multiprocessing", "tomllib", "pathspec", "sarif", "asyncio", "lark", "dataclasses")
    assert [name for name in slow if name in imports] == []


def test_lower_says_which_chip_it_chose():
    done = nvvm_lsp("lower", EXAMPLES / "count_positive.mlir")
    assert done.returncode == 0
    assert ".target sm_75" in done.stdout and ".entry count_positive" in done.stdout
    assert "sm_75" in done.stderr


def test_a_refused_lowering_leaves_the_output_file_alone(tmp_path):
    output = tmp_path / "kernel.ptx"
    output.write_text("before")
    done = nvvm_lsp("lower", "-", "-o", output, text=WRONG)
    assert (done.returncode, done.stdout, output.read_text()) == (1, "", "before")
    assert "mlir/vote-result-type" in done.stderr
    assert nvvm_lsp("lower", "-", "--emit", "llvm", "-o", output, text=WRONG.replace("-> i1", "-> i32")).returncode == 0
    assert "@llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %pred)" in output.read_text()
    assert list(tmp_path.iterdir()) == [output]


def test_explain():
    assert "one bit for each lane" in nvvm_lsp("explain", "mlir/vote-result-type").stdout
    assert "PTX 8.3" in nvvm_lsp("explain", "nvvm.fence.proxy.release").stdout
    done = nvvm_lsp("explain", "nvvm.vote")
    assert (done.returncode, "did you mean `nvvm.vote.sync`" in done.stderr) == (2, True)
