"""Which mbarrier each op of a function names."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from nvvm_lsp.checks.facts.addresses import Address, addresses_of
from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.facts.tracing import key_of
from nvvm_lsp.checks.flow.facts import Flow, flow_of, has_any
from nvvm_lsp.checks.flow.memory import BULK_LOADS, is_access
from nvvm_lsp.checks.flow.nodes import Work
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.checks.sync.vocabulary import COPY_ARRIVAL, MBARRIER_ARRIVALS, MBARRIER_INITS, MBARRIER_WAITS
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span

INVAL = "nvvm.mbarrier.inval"
TRANSFERS = (*BULK_LOADS, "nvvm.cp.async.bulk.shared.cluster.shared.cta", "nvvm.clusterlaunchcontrol.try.cancel")
_ALL = (
    *(*MBARRIER_INITS, *MBARRIER_ARRIVALS, *MBARRIER_WAITS, *TRANSFERS, INVAL, COPY_ARRIVAL),
    *("nvvm.mbarrier.expect_tx", "nvvm.mbarrier.complete_tx", "nvvm.tcgen05.commit"),
)
_OPERANDS = ("barriers", "mbar", "mbarrier", "addr")
_OPS_A_STEP = 100


class Barriers(NamedTuple):
    """The mbarriers in one buffer."""

    buffer: Buffer
    places: dict[Operation, object]  # in the graph's order: a byte offset, a sum's terms, or None where untraced
    is_private: bool  # only these ops of this kernel, in this block, can have touched them

    def named(self, names: Iterable[str]) -> list[Operation]:
        wanted = set(names)
        return [op for op in self.places if op.name in wanted]

    def classes(self) -> list[Barriers]:
        """Split so that ops in different parts certainly name different barriers."""
        if not all(isinstance(place, int) for place in self.places.values()):
            return [self]
        parts: dict[object, dict[Operation, object]] = {}
        for op, place in self.places.items():
            parts.setdefault(place, {})[op] = place
        return [self._replace(places=places) for places in parts.values()]

    @property
    def is_one(self) -> bool:
        places = set(self.places.values())
        return len(places) == 1 and isinstance(places.pop(), int)


def barrier_span(op: Operation) -> Span:
    return op.statement.span_of(_operand(op))


def mbarriers_of(function: Function) -> Work[tuple[Flow, list[Barriers]] | None]:
    flow = (yield from flow_of(function)) if has_any(function, _ALL) else None
    if flow is None:
        return None
    if Barriers not in function.shared:
        function.shared[Barriers] = yield from _grouped(flow)
    return flow, function.shared[Barriers]


def _grouped(flow: Flow) -> Work[list[Barriers]]:
    addresses, places = addresses_of(flow.function), dict[Buffer, dict[Operation, object]]()
    for done, op in enumerate(flow.named(_ALL), 1):
        if address := addresses.address(op, _operand(op), "mbarId" if op.name.startswith("nvgpu.") else ""):
            places.setdefault(address.buffer, {})[op] = _place(address)
        if done % _OPS_A_STEP == 0:
            yield None
    traced = all(buffer.kind not in ("argument", "unknown") for buffer in places)
    traced &= sum(map(len, places.values())) == len(flow.named(_ALL))  # else a name is undefined
    multicast = any(op.statement.has("multicastMask") or op.statement.has("multicast") for op in flow.named(_ALL))
    is_closed = flow.is_kernel and traced and not multicast and not flow.graph.unknown
    users = (yield from flow.memory.users()) if is_closed else {}
    return [
        Barriers(buffer, ops, is_closed and all(op in ops or is_access(op, name) for op, name in users.get(buffer, ())))
        for buffer, ops in places.items()
    ]


def _operand(op: Operation) -> str:
    return next(name for name in _OPERANDS if name in op.statement.operand_groups)


def _place(address: Address) -> object:
    offset = address.offset
    if offset is None or not offset.terms:
        return address.exact_offset
    return offset.constant, frozenset((key_of(value), factor) for value, factor in offset.terms)
