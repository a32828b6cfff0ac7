"""The PTX of an atomic access has the ordering and the scope that the op states."""

from itertools import product

import pytest

from support.judges import ptxas_errors
from support.lowering import llvm_ir, lowered, opcodes, ptx

SCOPES = {"": "sys", 'syncscope("device")': "gpu", 'syncscope("cluster")': "cluster", 'syncscope("block")': "cta"}
ORDERINGS = {"monotonic": "relaxed", "acquire": "acquire", "release": "release", "acq_rel": "acq_rel"}


def function(body, type_="i32", pointer="!llvm.ptr<1>"):
    return f"!p = {pointer}\nllvm.func @f(%p: !p, %v: {type_}, %c: i1) {{\n{body}\nllvm.return\n}}\n"


def accesses(text, target="sm_90"):
    code = ptx(text, target=target)
    assert target < "sm_75" or ptxas_errors(code) == ""
    assert "nvvm-lsp" not in code
    kinds = ("atom", "fence", "membar", "ld.acquire", "ld.relaxed", "st.release", "st.relaxed")
    return [opcode for opcode in opcodes(code) if opcode.startswith(kinds)]


@pytest.mark.parametrize(
    ("kind", "type_", "instruction"),
    [
        ("add", "i32", "add.u32"),
        ("sub", "i64", "add.u64"),
        ("umax", "i32", "max.u32"),
        ("xchg", "f32", "exch.b32"),
        ("xchg", "i128", "exch.b128"),
        ("fadd", "f32", "add.f32"),
        ("fadd", "bf16", "add.noftz.bf16"),
        ("uinc_wrap", "i32", "inc.u32"),
        ("_and", "i8", "and.b32"),
        ("nand", "i32", "cas.b32"),
        ("fmax", "f64", "cas.b64"),
    ],
)
def test_an_update_keeps_its_ordering_and_scope(kind, type_, instruction):
    forms = list(product(SCOPES, [*ORDERINGS, "seq_cst"]))
    body = "\n".join(f"llvm.atomicrmw {kind} %p, %v {scope} {ordering} : !p, {type_}" for scope, ordering in forms)
    expected = []
    for scope, ordering in forms:
        expected += [f"fence.sc.{SCOPES[scope]}"] * (ordering == "seq_cst")
        expected.append(f"atom.{ORDERINGS.get(ordering, 'acq_rel')}.{SCOPES[scope]}.global.{instruction}")
    assert accesses(function(body, type_)) == expected


@pytest.mark.parametrize("scope", SCOPES)
def test_loads_stores_and_exchanges_keep_theirs(scope):
    body = f"""
        %a = llvm.load %p atomic {scope} acquire {{alignment = 4}} : !p -> i32
        llvm.store %a, %p atomic {scope} release {{alignment = 4}} : i32, !p
        llvm.cmpxchg %p, %a, %v {scope} acq_rel monotonic : !p, i32
        %b = llvm.load %p atomic {scope} seq_cst {{alignment = 4}} : !p -> i32
        llvm.store %b, %p atomic {scope} monotonic {{alignment = 4}} : i32, !p"""
    expected = "ld.acquire.@.b32 st.release.@.b32 atom.acq_rel.@.cas.b32 fence.sc.@ ld.acquire.@.b32 st.relaxed.@.b32"
    assert accesses(function(body, pointer="!llvm.ptr")) == expected.replace("@", SCOPES[scope]).split()


@pytest.mark.parametrize(
    ("target", "op", "expected"),
    [
        ("sm_60", 'atomicrmw add %p, %v syncscope("device") release', "membar.gl atom.gpu.global.add.u32"),
        ("sm_60", "atomicrmw add %p, %v acquire", "atom.sys.global.add.u32 membar.sys"),
        ("sm_60", 'cmpxchg %p, %v, %v syncscope("block") release acquire', "membar.cta atom.cta.global.cas.b32 membar.cta"),
        ("sm_52", 'atomicrmw add %p, %v syncscope("device") acq_rel', "membar.gl atom.global.add.u32 membar.gl"),
        ("sm_80", 'atomicrmw add %p, %v syncscope("agent") release', "atom.release.sys.global.add.u32"),
        ("sm_80", 'atomicrmw add %p, %v syncscope("singlethread") release', "atom.global.add.u32"),
    ],
)  # fmt: skip
def test_older_chips_get_fences_and_other_scopes_a_safe_one(target, op, expected):
    assert accesses(function(f"llvm.{op} : !p, i32"), target) == expected.split()


def test_updates_that_differ_only_in_ordering_are_not_merged():
    body = """scf.if %c {
      llvm.atomicrmw add %p, %v syncscope("device") release : !p, i32
    } else {
      llvm.atomicrmw add %p, %v syncscope("block") monotonic : !p, i32
    }
    llvm.inline_asm has_side_effects "atom.shared.add.u32 _, [$0], 1;", "r" %v : (i32) -> ()"""
    expected = {"atom.release.gpu.shared.add.u32", "atom.relaxed.cta.shared.add.u32", "atom.shared.add.u32"}
    assert set(accesses(function(body, pointer="!llvm.ptr<3>"))) == expected


def test_a_memref_update_acquires_and_releases():
    text = """func.func @f(%m: memref<f32, 1>, %v: f32) {
      memref.atomic_rmw addf %v, %m[] : (f32, memref<f32, 1>) -> f32
      return
    }"""
    assert accesses(text) == ["atom.acq_rel.sys.global.add.f32"]


def test_the_cluster_scope_chooses_its_chip_and_llvm_ir_stays_plain():
    text = function('llvm.atomicrmw add %p, %v syncscope("cluster") release : !p, i32')
    result = lowered(text)
    (line,) = (number for number, code in enumerate(result.text.split("\n")) if "atom" in code)
    assert (result.target.chip, text[slice(*result.origins[line])][:14]) == ("sm_90", "llvm.atomicrmw")
    assert " asm " not in llvm_ir(text, level=3)
