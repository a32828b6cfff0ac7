"""Each line of code maps back to its op, and the output is still valid without the debug information that said so."""

import re
from pathlib import Path

import pytest

from support.judges import ptxas_errors, run
from support.lowering import lowered

EXAMPLES = Path(__file__).parents[2] / "examples"
KERNEL = r"""gpu.module @m {
  memref.global "private" @tile : memref<64xf64, 3>
  func.func private @square(%x: f64) -> f64 {
    %y = arith.mulf %x, %x : f64
    return %y : f64
  }
  gpu.func @k(%data: memref<64xf64>, %n: index) kernel {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %tile = memref.get_global @tile : memref<64xf64, 3>
    %first = memref.load %data[%t] : memref<64xf64>
    %sum = scf.for %i = %t to %n step %c1 iter_args(%so_far = %first) -> f64 {
      %x = memref.load %tile[%i] : memref<64xf64, 3>
      %y = func.call @square(%x) : (f64) -> f64
      %next = arith.subf %so_far, %y : f64
      scf.yield %next : f64
    }
    %wave = math.sin %sum : f64
    llvm.inline_asm has_side_effects "{\n.reg .b32 t;\nmov.b32 t, 77;\n}", "" : () -> ()
    gpu.barrier
    memref.store %wave, %tile[%t] : memref<64xf64, 3>
    gpu.printf "!dbg !1 {\n"
    gpu.return
  }
}
"""


def sources(result, pattern):
    """The names of the ops behind the lines that match."""
    lines = [number for number, line in enumerate(result.text.split("\n")) if re.search(pattern, line)]
    texts = [KERNEL[slice(*result.origins[line])] if line in result.origins else "no.origin" for line in lines]
    return {re.search(r"[a-z]+\.\w+|^return", text)[0] for text in texts}


@pytest.mark.parametrize("level", [0, 3])
def test_ptx_lines_map_to_their_ops(level):
    result = lowered(KERNEL, level=level)
    assert "no.origin" not in sources(result, r"^\t(?:ld|st|call|bar|setp|fma|\w+\.rn)\b")
    assert sources(result, r"\.entry") == {"gpu.func"}
    assert sources(result, r"\.shared \.align") == {"memref.global"}
    assert sources(result, r"%tid\.x") == {"gpu.thread_id"}
    assert sources(result, r"\.b32 t\b") == {"llvm.inline_asm"}
    assert sources(result, r"bar\.sync") == {"gpu.barrier"}
    assert sources(result, r"__internal_trig_reduction|__cudart|fma\.rn") == {"math.sin"}
    assert "arith.mulf" in sources(result, r"mul\.rn\.f64")
    assert not re.search(r"\.loc\s|\.file|\.section|nvvm-lsp", result.text)
    assert ptxas_errors(result.text) == ""


@pytest.mark.parametrize("level", [None, 0, 3])
def test_llvm_lines_map_to_their_ops(level):
    result = lowered(KERNEL, "llvm", level=level)
    assert "no.origin" not in sources(
        result, r"^  .*(?:load|store|call|br) |^define|^@" if level else r"^  |^define|^@"
    )
    assert sources(result, r"^@tile") == {"memref.global"}
    assert sources(result, r"fmul double %x") >= {"arith.mulf"}
    assert sources(result, r"__nv_sin\(|__cudart") == {"math.sin"}
    assert (result.text.count("!dbg"), "!DI" in result.text) == (1, False)
    assert run("opt-22", "-passes=verify", "-disable-output", text=result.text).stderr == ""


def marks(text, emit="ptx", **request):
    """Each instruction, with the text of its op."""
    result = lowered(text, emit, level=3, **request)
    lines = enumerate(result.text.split("\n"))
    return [
        (" ".join(line.split()), text[slice(*result.origins.get(number, (0, 0)))])
        for number, line in lines
        if re.match(r"\t[a-z@]|  \S", line)
    ]


def example(name):
    return (EXAMPLES / f"{name}.mlir").read_text()


@pytest.mark.parametrize(
    ("name", "emit", "instruction", "ops"),
    [
        ("count_positive", "ptx", "popc", ["%in_warp"]),
        ("count_positive", "llvm", "%in_warp =", ["%in_warp"]),
        ("block_reduce", "ptx", "shr", ["%warp"]),
        ("block_reduce", "ptx", "mul.wide", ["%source", "%slot", "%target"]),
        ("block_reduce", "ptx", "add.s64", ["%source", "%slot", "%target"]),
        ("block_reduce", "ptx", "add.rn", ["%both"] * 5 + ["%total"] * 8),
        ("block_reduce", "ptx", "ld.param", ["llvm.func"] * 3),
    ],
)
def test_an_instruction_that_llvm_moves_keeps_its_op(name, emit, instruction, ops):
    assert [op.partition(" ")[0] for line, op in marks(example(name), emit) if line.startswith(instruction)] == ops


MOVED = """func.func @k(%p: memref<?xf32, 1>, %a: f32, %b: f32, %c: i1, %n: index, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sunk = math.ctlz %x : i32
  scf.for %i = %c0 to %n step %c1 {
    %hoisted = arith.divf %a, %b : f32
    %chosen = scf.if %c -> f32 {
      %speculated = arith.subf %a, %b : f32
      scf.yield %speculated : f32
    } else {
      scf.yield %hoisted : f32
    }
    memref.store %chosen, %p[%i] : memref<?xf32, 1>
  }
  scf.if %c {
    %float = arith.sitofp %sunk : i32 to f32
    memref.store %float, %p[%n] : memref<?xf32, 1>
  }
  return
}
"""


@pytest.mark.parametrize(
    ("emit", "instructions"),
    [("ptx", ("clz", "div.", "sub.rn")), ("llvm", ("ctlz", "fdiv", "fsub"))],
)
def test_sinking_hoisting_and_speculation_keep_the_op(emit, instructions):
    found = marks(MOVED, emit)
    for instruction, value in zip(instructions, ("%sunk", "%hoisted", "%speculated"), strict=True):
        assert {op.partition(" ")[0] for line, op in found if instruction in line} == {value}


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.mlir") if path.stem != "mistakes"))
def test_a_branch_is_marked_for_no_arithmetic_and_tracing_leaves_the_code_alone(name):
    found = marks(example(name))
    of_branches = [line for line, op in found if re.match(r"(%\S+ = )?(\w+\.(cond_)?br|scf\.(if|yield))\b", op)]
    assert [line for line in of_branches if not re.search(r"\b(bra|pred|setp|selp)\b", line)] == []
    assert [line for line, _ in marks(example(name), traces_moves=False)] == [line for line, _ in found]


@pytest.mark.parametrize(
    "lines",
    [
        ["$L__tmp9:", "bra $L__tmp9;", "$L__func_end7:"],
        [".loc 1 99999 0"],
        ['.file 7 "nvvm-lsp.origin"', ".loc 7 3 0"],
        ["exit;", "", "", ".section .debug_info { }", "exit;"],
        ["exit;", "// end inline asm", "$L__tmp3:", ".loc 1 99999 0"],
    ],
)
@pytest.mark.parametrize("op", ['llvm.inline_asm has_side_effects "{}", "" : () -> ()', 'nvvm.inline_ptx "{}"'])
def test_inline_ptx_that_looks_like_debug_information_stays(lines, op):
    written = "\\0A".join(lines).replace('"', "\\22").replace("$", "$$" if "llvm" in op else "$")
    text = f"llvm.func @f() {{\n{op.format(written)}\nnvvm.barrier\nllvm.return\n}}"
    result = lowered(text)
    assert "\n".join(lines).replace("end inline", "end of inline") in result.text
    assert "bar.sync" in result.text and result.text.count(".loc") == written.count(".loc")
