"""`--line-info` says where each instruction came from, and changes none."""

import re
from pathlib import Path

import pytest

from nvvm_lsp import api
from support.judges import ptxas_errors, run, tool
from support.lowering import lowered

KERNEL = r"""llvm.func @k(%out: !llvm.ptr<1>, %x: f64, %n: i32) attributes {nvvm.kernel} {
  %t = nvvm.read.ptx.sreg.tid.x : i32 loc("kernel.py":2:5)
  %sum = llvm.mul %t, %n : i32 loc(callsite("lib/math.py":40:9 at callsite("lib/math.py":50:3 at "kernel.py":3:7)))
  %old = llvm.atomicrmw add %out, %sum acq_rel : !llvm.ptr<1>, i32 loc(unknown)
  llvm.inline_asm has_side_effects "{\n.reg .b32 t;\nmov.b32 t,\n\t77;\n}", "" : () -> () loc("kernel.py":6:0)
  llvm.switch %old : i32, ^end [1: ^wave, 5: ^wave, 9: ^wait] loc("kernel.py":7:99999)
^wait:
  nvvm.barrier loc("kernel.py":0:0)
  llvm.br ^end
^wave:
  %wave = math.sin %x : f64 loc("kernel.py":8:1)
  llvm.store %wave, %out : f64, !llvm.ptr<1> loc("kernel.py":9:1)
  llvm.br ^end
^end:
  llvm.return
} loc("kernel.py":1:1)
"""
PLACES = {
    r"%tid\.x": "kernel.py:2:5",
    r"mul\.lo\.s32": "lib/math.py:40:9",
    r"atom\.": "k.mlir:4:10",
    r"mov\.b32 t": "kernel.py:6:0",
    r"bar\.sync|barrier\.sync": "k.mlir:8:3",
    r"fma\.rn\.f64": "kernel.py:8:1",
    r"st\.global": "kernel.py:9:1",
}
EXAMPLES = [path for path in sorted((Path(__file__).parents[2] / "examples").glob("*.mlir")) if path.stem != "mistakes"]


def located(text=KERNEL, emit="ptx", **options):
    return lowered(text, emit, line_info=True, path="k.mlir", **options)


def places(ptx, pattern):
    """Those in force at the lines that match."""
    files, place, found = dict(re.findall(r'\.file\s+(\d+) "(.*)"', ptx)), None, set()
    for line in ptx.split("\n"):
        if directive := re.match(r"\s*\.loc\s+(\d+) (\d+) (\d+)", line):
            place = f"{files[directive[1]]}:{directive[2]}:{directive[3]}"
        elif re.search(pattern, line):
            found.add(place)
    return found


def without_lines(ptx):
    return re.sub(r"(?m)^\t\.loc\t.*\n", "", ptx.partition("\t.file\t")[0])


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize("version", ["7.0", "7.2"])
def test_each_instruction_has_the_place_of_its_op(level, version):
    ptx = located(level=level, ptx=version, target="sm_80").text
    for pattern, place in PLACES.items():
        assert places(ptx, pattern) - {"kernel.py:8:1"} == {place} - {"kernel.py:8:1"}  # the sine has all kinds
        assert place in places(ptx, pattern)
    assert None not in places(ptx, r"^\t[a-z@]")
    assert ("inlined_at" in ptx) == (version == "7.2")
    assert without_lines(ptx) == lowered(KERNEL, level=level, ptx=version, target="sm_80").text
    assert ptxas_errors(ptx) == ""


def test_callers_come_first_and_inline_ptx_stays_whole():
    ptx = located(ptx="8.0").text
    chain = [
        "1 3 7",
        "2 50 3, function_name $L__inlined2, inlined_at 1 3 7",
        "2 40 9, function_name $L__inlined2, inlined_at 2 50 3",
    ]
    assert "".join(f"\t.loc\t{directive}\n" for directive in chain) + "\tmul.lo.s32" in ptx
    assert "\t.loc\t1 6 0\n\t// begin inline asm\n\t{\n.reg .b32 t;\nmov.b32 t,\n\t77;\n}" in ptx


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_keep_their_code_and_their_line_map(path):
    plain, result = lowered(path.read_text()), located(path.read_text())
    assert without_lines(result.text) == plain.text != result.text
    lines = result.text.split("\n")
    assert [span for line, span in result.origins.items() if ".loc\t" not in lines[line]] == [*plain.origins.values()]
    assert ptxas_errors(result.text) == ""


@pytest.mark.parametrize("level", [None, 3])
def test_llc_finds_the_same_places_in_the_llvm_ir(level):
    ir = located(emit="llvm", level=level).text
    done = run("llc-22", "-mcpu=sm_80", "-mattr=+ptx80", text=ir)
    assert done.stderr == ""
    for pattern in (r"%tid\.x", r"atom\.", r"st\.global"):
        assert places(done.stdout, pattern) == {PLACES[pattern]}
    assert "lib/math.py:40:9" in places(done.stdout, r"mul\.lo\.s32") and "inlinedAt" in ir
    code = re.sub(r",? !dbg !\d+", "", ir.partition("\n\n!llvm.dbg.cu")[0])
    plain = lowered(KERNEL, "llvm", level=level).text
    assert [line for line in code.split("\n") if line[:1] not in "!"] == [
        line for line in plain.split("\n") if line[:1] not in "!"
    ]


@pytest.mark.parametrize(
    ("name", "in_ptx"),
    [
        (r"a\"\n.entry b() {}\\", "a%22%0A.entry b() {}/"),
        (r"é\FF\00 // /*.py", "%C3%A9%FF%00 // /*.py"),
        (r"C:\\work\\k.py", "C:/work/k.py"),
        ("d/" * 40_000 + "k.py", "d/" * 498 + "k.py"),
    ],
    ids=range(4),
)
def test_an_odd_file_name_stays_text(name, in_ptx):
    text = KERNEL.replace("lib/math.py", name)
    ptx = located(text, ptx="8.0").text
    assert f'\t.file\t2 "{in_ptx}"\n' in ptx
    assert ptxas_errors(ptx) == ""
    assert run("opt-22", "-passes=verify", "-disable-output", text=located(text, "llvm").text).stderr == ""


def test_a_cubin_gets_a_line_table_and_a_refusal_its_origin():
    tool("ptxas")
    assert b"kernel.py" in api.lower(KERNEL, emit="cubin", line_info=True).cubin
    assert b"kernel.py" not in api.lower(KERNEL, emit="cubin").cubin
    with pytest.raises(api.CompileError) as caught:
        api.lower(KERNEL.replace("mov.b32", "no.such"), emit="cubin", line_info=True)
    assert [(one.code, one.line, str(one.origin)) for one in caught.value.problems] == [
        ("ptx/assembly", 5, "kernel.py:6")
    ]
