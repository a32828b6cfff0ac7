"""Stores of one value that go on in the background: to another block's shared memory, or to global memory."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I8, I16, I32, I64, I128, Type
from nvvm_lsp.ir.wording import code_list

family = Family(isa=f"{isa.MOVEMENT}-st-async")

SCOPES = ("gpu", "sys")
_REGISTERS: dict[Type, str] = {I16: "h", I32: "r", I64: "l", I128: "q"}

ASYNC_STORE = Rule(
    "mlir/async-store",
    "`nvvm.store.async.global` has the scope `gpu` or `sys`. `mmio` needs `sys`, and does not go with `multimem`.",
    given="%p: !llvm.ptr<1>, %x: i32",
    wrong="nvvm.store.async.global %p, %x scope = gpu mmio = true : !llvm.ptr<1>, i32",
    right="nvvm.store.async.global %p, %x scope = sys mmio = true : !llvm.ptr<1>, i32",
    release=24,
)

to_global = family.op(
    "nvvm.store.async.global",
    "Starts a store of `value` to global memory that releases this thread's earlier writes to the `scope`, and goes "
    "on without waiting for them. It suits a flag that others read with an acquiring load.\n\n"
    "With `multimem`, `addr` is a multimem address, and each device's copy gets the value. `mmio` is for a device's "
    "registers.",
    requires=since(100, ptx=87),
)
to_shared = family.op(
    "nvvm.store.async.shared",
    "Starts a store of `value` to the shared memory of a block in this cluster. When it has landed, its 4, 8 or 16 "
    "bytes count as delivered on `mbarrier`.\n\n"
    "The mbarrier must lie in the same block as `addr`, and that block must expect the bytes. `nvvm.mapa` gives both "
    "addresses.",
    requires=since(90, ptx=81),
)

to_shared.limits(limits.mbarrier("mbarrier"))
to_shared.effects(effects.BringsBytes("mbarrier"))  # as a rule to another block


def _size(op: Statement) -> int:
    return effects.bytes_in_a_row(op.type_of("value"))


@(to_global | to_shared).variant_limits
def _store_limits(op: Statement) -> Iterator[limits.Limit]:
    yield limits.Access("addr", "this store", _size(op), size=_size(op), writes=True)


@(to_global | to_shared).variant_effects
def _store_effects(op: Statement) -> Iterator[effects.Effect]:
    yield effects.Writes("addr", width=_size(op), route="atomic")  # it brings its own ordering, as an atomic does


@to_global.rule
def _check_global_store(op: Statement) -> Findings:
    scope = op.case("scope")
    if scope not in SCOPES:
        message = f"an asynchronous store to global memory has the scope {code_list(SCOPES)}, not `{scope}`"
        yield ASYNC_STORE.at(op.span_of("scope"), message)
    if op.flag("mmio") and scope != "sys":
        yield ASYNC_STORE.at(op.span_of("scope"), f"an `mmio` store has the scope `sys`, not `{scope}`")
    if op.flag("mmio") and op.flag("multimem"):
        yield ASYNC_STORE.at(op.span_of("mmio"), "a store is `mmio` or `multimem`, not both")


@to_global.requirement
def _global_requirement(op: Statement) -> Requirement:
    return since(100, ptx=93) if op.flag("multimem") else ANY_CHIP


@to_shared.requirement
def _shared_requirement(op: Statement) -> Requirement:
    return since(90, ptx=92) if op.type_of("value") == I128 else ANY_CHIP


@to_global.lowering
def _lower_global_store(op: Statement, emit: Emitter) -> None:
    address, value = emit.operands()
    name = f"{'multimem.' * op.flag('multimem')}st.async{'.mmio' * op.flag('mmio')}"
    store = f"{name}.release.{op.case('scope')}.global.b{8 * _size(op)} [$0],"
    if value.type == I8:  # it takes only an 8-bit register, and LLVM has none
        value, code = (
            emit.resize(value, I16),
            f"{{\n\t.reg .b8 low_byte;\n\tcvt.u8.u16 low_byte, $1;\n\t{store} low_byte;\n\t}}",
        )
    else:
        code = f"{store} $1;"
    emit.inline_ptx(code, f"l,{_REGISTERS[value.type]},~{{memory}}", [address, value])


@to_shared.lowering
def _lower_shared_store(op: Statement, emit: Emitter) -> None:
    code = f"st.async.shared::cluster.mbarrier::complete_tx::bytes.b{8 * _size(op)} [$0], $1, [$2];"
    emit.inline_ptx(code, f"l,{_REGISTERS[op.type_of('value')]},l,~{{memory}}", emit.operands())
