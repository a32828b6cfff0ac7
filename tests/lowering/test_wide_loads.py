import pytest

from support.lowering import opcodes, ptx


@pytest.mark.parametrize("type_", ["vector<32xf32>", "!llvm.array<2 x vector<16xf32>>"])
def test_a_wide_load_stays_before_the_barrier(type_):
    code = ptx(f"""
        llvm.func @swap(%a: !llvm.ptr<3>, %b: !llvm.ptr<3>) attributes {{nvvm.kernel}} {{
          %v = llvm.load %a {{alignment = 16 : i64}} : !llvm.ptr<3> -> {type_}
          nvvm.barrier
          llvm.store %v, %b {{alignment = 16 : i64}} : {type_}, !llvm.ptr<3>
          llvm.return
        }}
    """)
    steps = [opcode[:3] for opcode in opcodes(code) if opcode.startswith(("ld.shared", "bar.", "st.shared"))]
    assert steps == ["ld."] * 8 + ["bar"] + ["st."] * 8
