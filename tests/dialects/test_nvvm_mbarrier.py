import itertools

import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function, pinned
from support.judges import ptxas_errors
from support.kernels import assert_sync, kernel
from support.lowering import opcodes, ptx

SCOPES = ("cta", "cluster", "gpu", "sys")
SHARED = "!llvm.ptr<3>"


def test_arrivals_are_judged_as_by_mlir():
    forms = (
        "arrive %b {} : {}",
        "arrive_drop %b, %n {} : {}",
        "arrive.expect_tx %b, %n {} : {}, i32",
        "arrive.expect_tx %b, %n, predicate = %p {} : {}, i32, i1",
        "arrive_drop.expect_tx %b, %n {} : {}, i32",
    )
    texts = []
    for form, space, scope, relaxed in itertools.product(forms, (0, 3, 7), SCOPES[:3], ("true", "false")):
        pointer = f"!llvm.ptr<{space}>"
        op = "nvvm.mbarrier." + form.format(f"{{scope = #nvvm.mem_scope<{scope}>, relaxed = {relaxed}}}", pointer)
        texts += [function(f"%b: {pointer}, %n: i32, %p: i1", body) for body in (op, f"%r = {op} -> i64")]
    assert len(texts) - assert_agrees_with_mlir(texts) == 4 * 20 + 2


def test_the_scopes_of_waits_and_byte_counts_are_judged_as_by_mlir():
    ops = [
        f"{result}nvvm.mbarrier.{name} %b, %n {{scope = #nvvm.mem_scope<{scope}>}} : {SHARED}, i32{result and ' -> i1'}"
        for name, result in {"expect_tx": "", "complete_tx": "", "test.wait": "%r = ", "try_wait": "%r = "}.items()
        for scope in SCOPES
    ]
    assert assert_agrees_with_mlir(function(f"%b: {SHARED}, %n: i32", op) for op in ops) == 8


def test_the_state_of_a_remote_arrival_is_marked_on_its_type():
    assert_marks("""
        llvm.func @f(%bar: !llvm.ptr<7>) {
          %state = nvvm.mbarrier.arrive %bar : !llvm.ptr<7> -> i64
          //                                                   ^^^ mlir/mbarrier-remote-state
          llvm.return
        }
    """)


def test_a_phase_hands_each_operand_to_its_instruction():
    body = f"""
        nvvm.mbarrier.init %b, %count, predicate = %p : {SHARED}, i32, i1
        nvvm.mbarrier.arrive.expect_tx %b, %bytes, predicate = %p : {SHARED}, i32, i1
        %state = nvvm.mbarrier.arrive %b {{relaxed = true}} : {SHARED} -> i64
        %over = nvvm.mbarrier.try_wait %b, %state, %ticks : {SHARED}, i64, i32 -> i1
        nvvm.mbarrier.try_wait.parity %b, %count, %ticks : {SHARED}, i32, i32
    """
    text = function(f"%b: {SHARED}, %count: i32, %bytes: i32, %ticks: i32, %p: i1", body, "llvm.func")
    program = Program(text, gpu=lambda name, arguments: 77 if "relaxed" in name else None)
    program("f", 64, 1, 4096, 500, 1)
    assert program.calls[:4] == [
        ("@$2 mbarrier.init.shared.b64 [$0], $1;", [64, 1, 1]),
        ("@$2 mbarrier.arrive.expect_tx.shared.b64 _, [$0], $1;", [64, 4096, 1]),
        ("llvm.nvvm.mbarrier.arrive.relaxed.scope.cta.space.cta", [64, 1]),
        ("llvm.nvvm.mbarrier.try.wait.tl.scope.cta.space.cta", [64, 77, 500]),
    ]
    assert program.calls[4][1] == [64, 1, 500]


def test_two_parity_waits_in_one_function_do_not_share_a_label():
    wait = f"nvvm.mbarrier.try_wait.parity %b, %n, %n : {SHARED}, i32, i32\n"
    code = ptx(function(f"%b: {SHARED}, %n: i32", wait * 2))
    assert opcodes(code).count("mbarrier.try_wait.parity.shared.b64") == 2
    assert ptxas_errors(code) == ""


@pytest.mark.parametrize("target", ["sm_80", "sm_90", "sm_90a"])
def test_a_plain_drop_compiles_on_either_side_of_the_scoped_intrinsics(target):
    code = ptx(function(f"%b: {SHARED}", f"nvvm.mbarrier.arrive_drop %b : {SHARED}"), target=target)
    assert "mbarrier.arrive_drop.shared.b64" in opcodes(code)


def test_each_layout_is_judged_as_by_mlir():
    ops = (f"init %bar, %n layout = {{}} : {SHARED}, i32", f"check_layout %bar layout = {{}} : {SHARED} -> i1")
    bodies = [f"nvvm.mbarrier.{op.format(layout)}" for op in ops for layout in (-1, 0, 1, 2)]
    assert assert_agrees_with_mlir(pinned(24, function(f"%bar: {SHARED}, %n: i32", body)) for body in bodies) == 4


@pytest.mark.parametrize(("layout", "count", "found"), [(0, 512, []), (1, 511, []), (1, 512, ["ptx/operand-range"])])
def test_layout_1_counts_fewer_arrivals(layout, count, found):
    body = f"%n = arith.constant {count} : i32\nnvvm.mbarrier.init %bar, %n layout = {layout} : {SHARED}, i32"
    assert codes(pinned(24, function(f"%bar: {SHARED}", body))) == found


def test_checking_a_layout_is_a_use_of_the_mbarrier():
    check = f"nvvm.mbarrier.check_layout %bar : {SHARED} -> i1"
    assert_sync(pinned(24, kernel(f"INIT(%bar, %c128)\nnvvm.barrier\n{check}\nARRIVE(%bar)\nAWAIT(%bar, %c0)")))
    assert_sync(pinned(24, kernel(f"{check} // mbarrier-not-initialized")))


@pytest.mark.parametrize(("release", "rejected"), [(23, 0), (24, 3)])
def test_mlir_24_holds_mbarriers_to_the_module_s_chip(release, rejected):
    bodies = (f"nvvm.mbarrier.inval %bar : {SHARED}", f"nvvm.mbarrier.expect_tx %bar, %n : {SHARED}, i32")
    modules = [
        f'gpu.module @m [#nvvm.target<chip = "{chip}">] {{\n{function(f"%bar: {SHARED}, %n: i32", body)}}}'
        for chip, body in itertools.product(("sm_75", "sm_80", "sm_90"), bodies)
    ]
    assert assert_agrees_with_mlir(pinned(release, module) for module in modules) == rejected
