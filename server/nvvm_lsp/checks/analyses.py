"""The table of the analyses of whole functions, and their findings, kept up to date through edits."""

from __future__ import annotations

from collections.abc import Callable

from nvvm_lsp.checks.function import Answers, Found, Function, functions_in, is_function, is_kernel
from nvvm_lsp.checks.ptx import (
    accesses,
    address_spaces,
    cta_groups,
    kernel_signatures,
    launch_bounds,
    math_intrinsics,
    memory_sizes,
    operand_ranges,
    participants,
    register_budget,
    register_ranges,
    sparse_metadata,
)
from nvvm_lsp.checks.sync import (
    absent_lanes,
    async_copies,
    cluster_barriers,
    colliding_stores,
    divergent_barriers,
    mbarrier_bytes,
    mbarrier_counts,
    mbarrier_lifetime,
    mbarrier_tests,
    proxy_fences,
    shared_races,
    tensor_memory,
    wgmma,
)
from nvvm_lsp.checks.targets import TargetChoice
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.findings import Finding, internal_failure
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.syntax.reparse import Change

ANALYSES: tuple[Callable[[Function], Found], ...] = (
    accesses.check_accesses,
    address_spaces.check_casts,
    cta_groups.check_cta_groups,
    kernel_signatures.check_kernel_signatures,
    launch_bounds.check_bounds,
    launch_bounds.check_launches,
    math_intrinsics.check_math_intrinsics,
    memory_sizes.check_empty_buffers,
    memory_sizes.check_memory_sizes,
    operand_ranges.check_operand_ranges,
    participants.check_participants,
    register_budget.check_register_budget,
    register_ranges.check_register_ranges,
    sparse_metadata.check_sparse_metadata,
    absent_lanes.check_absent_lanes,
    async_copies.check_bulk_loads,
    async_copies.check_copies,
    cluster_barriers.check_cluster_waits,
    colliding_stores.check_colliding_stores,
    divergent_barriers.check_barriers,
    mbarrier_bytes.check_bytes,
    mbarrier_counts.check_counts,
    mbarrier_lifetime.check_lifetimes,
    mbarrier_tests.check_ignored_tests,
    proxy_fences.check_proxy_fences,
    shared_races.check_races,
    tensor_memory.check_tensor_memory,
    wgmma.check_wgmmas,
)


class FunctionChecker:
    """The findings of one section. They are complete once nothing is `pending`."""

    def __init__(self, section: Region, registry: Registry, targets: TargetChoice) -> None:
        self.findings: dict[Operation, list[tuple[Operation, Finding]]] = {}
        self.pending = dict.fromkeys(functions_in(section.items))
        self._section, self._registry, self._targets = section, registry, targets
        self._answers: Answers = {}

    def update(self, change: Change) -> None:
        self._answers = {}
        for function in functions_in(change.removed):
            self.findings.pop(function, None)
            self.pending.pop(function, None)
        owner = change.region.owner
        around = [op for op in (owner, *owner.ancestors()) if is_function(op)] if owner else []
        self.pending |= dict.fromkeys([*around, *functions_in(change.added)])
        # An analysis may read globals, callees and a launched kernel's attributes, but never another kernel's body.
        if not (around and is_kernel(around[-1]) and around[-1].name != "gpu.launch"):
            self.pending |= dict.fromkeys(functions_in(self._section.items))

    def analyse_next(self) -> None:
        op, _ = self.pending.popitem()
        found = self.findings[op] = []
        if not (op.statement.is_valid and op.regions and op.regions[0].blocks):
            return
        try:
            function = Function(op, self._targets, self._registry, self._answers)
            for analysis in ANALYSES:
                found += analysis(function)
        except Exception as error:
            found.append((op, internal_failure(op.statement.name_span, error)))
