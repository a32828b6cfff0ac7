"""`nvvm-lsp run`: how a launch is described, and what is printed."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nvvm_lsp.config.manual import all_rules
from support.command import run, write
from support.runs import EXAMPLES, ptx_kernel

SCALE = """gpu.module @m {
  gpu.func @scale(%x: memref<?xf32>, %by: f32) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %t = gpu.thread_id x
    %old = memref.load %x[%t] : memref<?xf32>
    %new = arith.mulf %old, %by : f32
    memref.store %new, %x[%t] : memref<?xf32>
    gpu.return
  }
}
"""
RACE = all_rules()["run/race"].as_file(all_rules()["run/race"].wrong)


def saved(*flags, number=0):
    done = run("run", *flags, "--save", "out")
    assert done.status == 0, done.stderr + done.stdout
    return np.load(f"out/{number}.npy")


def refusal(*flags):
    done = run("run", *flags)
    assert (done.status, done.stdout) == (2, "")
    return done.stderr


def test_every_example_with_a_kernel_runs_clean():
    done = run("run", EXAMPLES)
    kernels = len(list(EXAMPLES.glob("*.mlir"))) - 1  # `mistakes.mlir` is there to be rejected
    assert (done.status, done.stdout.count("ran clean")) == (0, kernels)
    assert done.stderr == f"0 faults in {kernels} runs; skipped 1 file with no `run` comment\n"


def test_the_manual_shows_what_is_printed(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    assert run("run", "examples/warp_specialized.mlir").stdout in Path("docs/run.md").read_text()


def test_a_clean_run_tells_of_each_buffer_that_it_wrote():
    write({"k.mlir": SCALE})
    np.save("x.npy", np.array([1, 2, np.nan, 4], ">f4"))
    assert run("run", "k.mlir", "--arg", "x.npy", "--arg", "-1e1").stdout.splitlines()[:2] == [
        "k.mlir:2: `scale` ran clean: 1 block of 4 threads",
        "  %x: f32[4], from -40 to -10, 1 NaN",
    ]


def test_a_flag_comes_before_the_comment_whose_files_lie_beside_it():
    write({"sub dir/k.mlir": f"\ufeff// nvvm-lsp: run --arg 'a b.npy' --arg 2 -- twice\n{SCALE}".replace("\n", "\r\n")})
    np.save("sub dir/a b.npy", np.arange(4, dtype=np.float32))
    assert saved("sub dir").tolist() == [0, 2, 4, 6]
    assert saved("sub dir/k.mlir", "--block", "2").tolist() == [0, 2, 2, 3]
    assert saved("sub dir/k.mlir", "--arg", "f32[4]=1", "--arg", "3").tolist() == [3] * 4


def test_each_comment_is_a_run_of_the_kernel_below_it():
    comment = "// nvvm-lsp: run --arg f32[4]=1 --arg {}\n"
    other = SCALE.replace("mulf", "subf")  # of the same name, in another section
    write({"k.mlir": comment.format(2) + comment.format(3) + SCALE + "// -----\n" + comment.format(5) + other})
    assert run("run", "k.mlir", "--save", "out").status == 0
    assert [np.load(f"out/{at}/0.npy")[0] for at in range(3)] == [2, 3, -4]


def test_a_seed_makes_a_run_repeatable():
    write({"k.mlir": SCALE})
    first, again, other = (
        saved("k.mlir", "--arg", "f32[4]", "--arg", "1", "--seed", seed).tolist() for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("is_outlined", [False, True])
def test_a_launch_in_the_file_needs_no_flag(is_outlined):
    body = """%t = gpu.thread_id x
        %b = gpu.block_id x
        memref.store %value, %out[%b, %t] : memref<3x2xi16>"""
    launch = f"gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {{\n{body}\ngpu.terminator\n}}"
    kernels = ""
    if is_outlined:
        kernels = (
            f"gpu.module @m {{\ngpu.func @k(%out: memref<3x2xi16>, %value: i16) kernel {{\n{body}\ngpu.return\n}}\n}}"
        )
        launch = "gpu.launch_func @m::@k blocks in (%c3, %c1, %c1) threads in (%c2, %c1, %c1) args(%out : memref<3x2xi16>, %value : i16)"
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (1, 2, 3)) + "%value = arith.constant -9 : i16"
    host = f"func.func @host(%out: memref<3x2xi16>) {{\n{constants}\n{launch}\nreturn\n}}"
    write({"k.mlir": f"module attributes {{gpu.container_module}} {{\n{kernels}\n{host}\n}}"})
    assert saved("k.mlir").tolist() == [[-9, -9]] * 3


def test_a_strided_memref_and_a_type_that_numpy_lacks():
    write({"k.mlir": SCALE.replace("memref<?xf32>", "memref<4xbf16, strided<[3], offset: 2>>").replace("f32", "bf16")})
    assert saved("k.mlir", "--arg", "bf16[4]=1.5", "--arg", "2").view(ml_dtypes.bfloat16).tolist() == [3] * 4
    assert saved("k.mlir", "--arg", "out/0.npy", "--arg", "2").view(ml_dtypes.bfloat16).tolist() == [6] * 4


def test_what_is_missing_is_asked_for_with_a_line_to_paste():
    write({"k.mlir": SCALE.replace("attributes {known_block_size = array<i32: 4, 1, 1>} ", "")})
    message = refusal("k.mlir")
    assert "give its block size, `%x: memref<?xf32>` and `%by: f32`" in message
    assert message.endswith("// nvvm-lsp: run --grid 1 --block THREADS --arg f32[N] --arg NUMBER\n")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--arg f32[4]", "`scale` has 2 arguments, not 1: %x: memref<?xf32>, %by: f32"),
        ("--arg 3 --arg 1", "argument 0 of `scale`, `%x: memref<?xf32>`: it takes a buffer, such as `f32[N]`, not 3"),
        ("--arg f16[4] --arg 1", "`%x: memref<?xf32>`: f16[4] has elements of another type"),
        ("--arg f32[2,2] --arg 1", "f32[2,2] has another shape"),
        ("--arg f32[4] --arg f32[4]", "argument 1 of `scale`, `%by: f32`: it takes a number, not the buffer f32[4]"),
        ("--arg f32[4] --arg null", "it is no pointer, so it cannot be null"),
        ("--arg f32[4] --arg 1e99", "1e+99 is too large for it"),
        ("--arg float[4] --arg 1", "`float` is not a type of element"),
        ("--arg f32[4 --arg 1", "`f32[4` is not a number, `null`, a buffer"),
        ("--arg f32[4]:box=4 --arg 1", "it cannot take a tensor map"),
        ("--arg none.npy --arg 1", "cannot read none.npy: No such file"),
        ("--arg text.npy --arg 1", "text.npy is not a whole `.npy` file of numbers"),
        ("--arg f32[99999999999] --arg 1", "the buffers have 381,470 MiB, and a run takes at most 256 MiB"),
        ("--arg f32[4] --arg 1 --block 8", "a block of this kernel has at most 4 threads, not 8"),
        ("--arg f32[4] --arg 1 --grid 3 --cluster 2", "a grid of 3 is not made of whole clusters of 2"),
        ("--arg f32[4] --arg 1 --grid 2000000000", "2000000000 blocks are too many to simulate; run a sample of them"),
        ("--function scael", "there is no kernel `scael`; did you mean `scale`?"),
    ],
)
def test_a_wrong_launch_is_refused_by_name(flags, message):
    write({"k.mlir": SCALE, "text.npy": "1 2 3"})
    assert message in refusal("k.mlir", *flags.split())


def test_a_broken_comment_is_refused_at_its_line():
    write({"k.mlir": f"\n// nvvm-lsp: run --grid 0\n{SCALE}"})
    assert (
        refusal(".")
        == "error: k.mlir:2: cannot read the `run` comment: argument --grid: expected a number from 1 up, not '0'\n"
    )


def test_a_sample_has_the_first_and_the_last_block():
    write({"k.ptx": ptx_kernel("mov.u32 %r1, %ctaid.x; mad.wide.u32 %d1, %r1, 4, %out; st.global.b32 [%d1], 1;")})
    flags = ["k.ptx", "--grid", "100000", "--block", "1", "--arg", "u32[100000]=0", "--sample", "5"]
    ran = np.flatnonzero(saved(*flags))
    assert (len(ran), ran[0], ran[-1]) == (5, 0, 99999)
    assert "ran clean: 5 of 100000 blocks" in run("run", *flags).stdout


def test_findings_have_the_formats_of_check():
    write({"k.mlir": RACE})
    done = run("run", "k.mlir", "--output-format", "json")
    (found,) = json.loads(done.stdout)
    assert (done.status, found["code"], found["severity"], len(found["related"])) == (1, "run/race", "error", 1)
    assert "llvm.load" in RACE.splitlines()[found["line"] - 1] and "ran with 1 fault" in done.stderr
    assert (
        json.loads(run("run", "k.mlir", "--output-format", "sarif").stdout)["runs"][0]["results"][0]["ruleId"]
        == "run/race"
    )
    assert run("run", "k.mlir", "--output-format", "github").stdout.startswith("::error title=run/race,")


def test_a_finding_can_be_silenced_and_check_knows_the_code():
    write({"k.mlir": RACE.replace("-> i32\n", "-> i32  // nvvm-lsp: ignore[run/race]\n")})
    done = run("run", "k.mlir")
    assert done.status == 0 and "ran with 0 faults and 1 silenced" in done.stdout
    assert "settings-comment" not in run("check", "k.mlir").stdout


def test_the_status_tells_an_error_in_the_file_from_a_run_without_a_verdict():
    write(
        {
            "bad.mlir": SCALE.replace("%old, %by", "%old, %bye"),
            "odd.ptx": ptx_kernel("tex.1d.v4.s32.s32 %r1, [%d1, {%r1}];"),
        }
    )
    write({"cut.ptx": ptx_kernel("")[:-8]})
    launch = ["--block", "1", "--arg", "f32[4]", "--output-format", "concise"]
    results = [
        run("run", "bad.mlir", *launch, "--arg", "1"),
        run("run", "odd.ptx", *launch),
        run("run", "cut.ptx", *launch),
    ]
    assert [(done.status, re.search(r"\[(.*?)\]", done.stdout)[1][:4]) for done in results] == [
        (1, "mlir"),
        (2, "run/"),
        (2, "run/"),
    ]


def test_what_a_kernel_prints_stays_text():
    write({"k.mlir": SCALE.replace("gpu.return", 'gpu.printf "::error::\\1B[2J%.1f\\n", %by : f32\ngpu.return')})
    flags = ["run", "k.mlir", "--block", "1", "--arg", "f32[4]", "--arg", "2"]
    assert run(*flags).stdout.startswith("::error:: [2J2.0\n")
    done = run(*flags, "--output-format", "github")
    assert done.stdout == "" and done.stderr.startswith("printf: ")


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_long_run_shows_progress_and_stops_on_ctrl_c():
    import os
    import pty

    write({"k.ptx": ptx_kernel("again: add.u32 %r1, %r1, 1; bra again;")})
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "nvvm_lsp", "run", "k.ptx", "--block", "1", "--arg", "null", "--save", "out"]
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(theirs)
        assert b"kernel: 0 of 1 blocks" in os.read(ours, 200)
        process.send_signal(signal.SIGINT)
    os.close(ours)
    assert process.returncode == 130 and not Path("out").exists()


def test_only_a_run_loads_numpy_and_only_a_small_float_its_package():
    def loaded(code):
        script = (
            f"import sys\nfrom nvvm_lsp import api\n{code}\nprint(*{{'numpy', 'lark', 'ml_dtypes'}} & set(sys.modules))"
        )
        return set(
            subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
        )

    assert loaded("import nvvm_lsp.cli.main, nvvm_lsp.lsp.server\napi.check('', ignore=['run/race'])") == set()
    assert loaded(f"api.run({SCALE!r}, args=['f32[4]', 2])") == {"numpy", "lark"}


def test_saving_leaves_the_inputs_as_they_are():
    write({"k.mlir": SCALE})
    np.save("x.npy", np.ones(4, np.float32))
    assert saved("k.mlir", "--arg", "x.npy", "--arg", "2").tolist() == [2] * 4
    assert_array_equal(np.load("x.npy"), 1)
