import pytest

from support.execution import Program
from support.fixtures import function, pinned
from support.lowering import llvm_ir, refusals


def test_operands_are_numbered_by_role_and_later_uses_see_a_changed_one():
    program = Program(
        """
        llvm.func @f(%a: i32, %b: i32, %total: i32, %p: i1) -> i32 {
          %before = llvm.add %total, %total : i32
          %r = nvvm.inline_ptx "op {$w0}, {$rw0}, {$r1};" ro(%a, %b : i32, i32) rw(%total : i32), predicate = %p -> i32
          %after = llvm.add %total, %r : i32
          %sum = llvm.add %before, %after : i32
          llvm.return %sum : i32
        }
        """,
        gpu=lambda name, arguments: (1000, 200),
    )
    assert program("f", 5, 6, 7, 1) == 14 + 1000 + 200
    assert program.calls == [("@$4 op ${1}, ${0}, ${3};", [5, 6, 1, 7])]


@pytest.mark.parametrize("clobbers", [False, True])
def test_memory_clobber_becomes_a_constraint(clobbers):
    body = f'nvvm.inline_ptx "st.u32 [$0], 1;" ro(%p : !llvm.ptr) memory_clobber = {str(clobbers).lower()}'
    assert ('"l,~{memory}"' if clobbers else '"l"') in llvm_ir(pinned(24, function("%p: !llvm.ptr", body)))


def test_a_struct_stands_for_its_members():
    pair = "!llvm.struct<(i32, vector<2xi16>)>"
    text = f"""
        llvm.func @f(%in: {pair}) -> {pair} {{
          %out = nvvm.inline_ptx "op {{$w1}}, {{$r1}};" ro(%in : {pair}) -> {pair}
          llvm.return %out : {pair}
        }}
    """
    program = Program(text, gpu=lambda name, arguments: (4, 0x00060005))
    assert program("f", (1, [2, 3])) == (4, [5, 6])
    assert program.calls == [("op ${1}, ${3};", [1, 0x00030002])]


@pytest.mark.parametrize(
    ("written", "template"),
    [
        ("op {$r1}, {$r2};", "op ${0}, ${1};"),
        ("op %0, $1, ${1:x};", "op $0, $1, ${1:x};"),
        ("op %tid.x, %%laneid;", "op %tid.x, %laneid;"),
        ("$L: bra $$L;", "$$L: bra $$L;"),
    ],
)
def test_each_notation_becomes_llvms(written, template):
    assert f'"{template}", "r,r"' in llvm_ir(function("%n: i32", f'nvvm.inline_ptx "{written}" ro(%n, %n : i32, i32)'))


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        ('"op $1;" ro(%n : i32)', "names operand 1, but the op has 1 register"),
        ('"op {$w0};" ro(%n : i32)', "names `{$w0}`, but the op has 0 result registers"),
        ('"op $0;" ro(%byte : i8)', "no PTX register holds i8"),
    ],
)
def test_what_has_no_register_is_refused(op, reason):
    (refusal,) = refusals(function("%n: i32, %byte: i8", f"nvvm.inline_ptx {op}"))
    assert reason in refusal.message


def test_a_change_on_only_one_path_to_a_use_is_refused():
    (refusal,) = refusals("""
        llvm.func @f(%n: i32, %p: i1) -> i32 {
          llvm.cond_br %p, ^change, ^end
        ^change:
          nvvm.inline_ptx "not.b32 $0, $0;" rw(%n : i32)
          llvm.br ^end
        ^end:
          llvm.return %n : i32
        }
    """)
    assert "is changed in place here" in refusal.message


def test_a_use_inside_an_earlier_op_keeps_the_old_value():
    body = """
        scf.if %p {
          nvvm.nanosleep %n
        }
        nvvm.inline_ptx "op $0;" rw(%n : i32)
        nvvm.nanosleep %n
    """
    program = Program(function("%n: i32, %p: i1", body), gpu=lambda name, arguments: 9 if name == "op $0;" else None)
    program("f", 4, 1)
    assert [arguments for _, arguments in program.calls] == [[4], [4], [9]]
