"""Launch bounds that `ptxas` refuses, that no launch can meet, or that are dropped."""

from __future__ import annotations

import math
from itertools import islice

from nvvm_lsp.catalog.chips import Target, chip_number
from nvvm_lsp.checks.facts.device_code import is_device_code, is_for_nvptx
from nvvm_lsp.checks.flow import BLOCK_SIZES, MOST_THREADS, Step, flow_of, proven, stated_sizes, steps_in
from nvvm_lsp.checks.function import Found, Function, is_entry, is_kernel, note
from nvvm_lsp.checks.ptx.memory_sizes import check_dynamic_shared
from nvvm_lsp.dialects.gpu.ids import AXES
from nvvm_lsp.dialects.limits import Launch
from nvvm_lsp.ir.attributes import DenseArrayAttr, IntegerAttr, SymbolRef
from nvvm_lsp.ir.findings import Finding, Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement

_KERNEL = "llvm.func @step() attributes {{{}}} {{\n  llvm.return\n}}"
LAUNCH_LIMIT = Rule(
    "ptx/launch-limit",
    "`ptxas` refuses a bound of 0, `nvvm.maxntid` beside `nvvm.reqntid`, and `nvvm.cluster_dim` beside "
    "`nvvm.cluster_max_blocks`. It is a warning where the kernel compiles and cannot be launched: a block has at most "
    "1024 threads, 64 of them along z, a cluster at most 16 blocks, and a grid at most 65535 blocks along y and z. "
    "The sizes of a `gpu.launch_func` must also fit the bounds of its kernel.",
    wrong=_KERNEL.format("nvvm.kernel, nvvm.maxntid = array<i32: 64>, nvvm.reqntid = array<i32: 64>"),
    right=_KERNEL.format("nvvm.kernel, nvvm.reqntid = array<i32: 64>"),
)
IGNORED_BOUND = Rule(
    "ptx/ignored-bound",
    "A launch bound has no effect: it stands on a function that is no kernel, it gives a cluster's shape for a chip "
    "before sm_90, or it allows a thread more than the 255 registers that it can have.",
    severity="warning",
    target="sm_89",
    wrong=_KERNEL.format("nvvm.kernel, nvvm.cluster_dim = array<i32: 4>"),
    right=_KERNEL.format("nvvm.kernel"),
)
_POSITIVE = ("nvvm.maxntid", "nvvm.reqntid", "nvvm.minctasm", "nvvm.maxnreg")
_CLUSTER_BOUNDS = ("nvvm.cluster_dim", "nvvm.cluster_max_blocks")
_EXACT = {
    "block": BLOCK_SIZES,
    "cluster": ("nvvm.cluster_dim", "known_cluster_size", "gpu.known_cluster_size"),
    "grid": ("known_grid_size", "gpu.known_grid_size"),
}
_MOST_ALONG = {"block": (1024, 1024, 64), "cluster": (16, 16, 16), "grid": ((1 << 31) - 1, 65535, 65535)}
_MOST_IN_ALL = {"block": MOST_THREADS, "cluster": 16}
_SHARED_BYTES = "dynamicSharedMemorySize"
_MOST_REGISTERS, _FIRST_WITH_CLUSTERS = 255, 90
Sizes = tuple[int | None, ...]  # along x, y and z


def check_bounds(function: Function) -> Found:
    op, kernel = function.op, function.op.statement
    if is_entry(op) and is_device_code(function):
        yield from ((op, finding) for finding in _check_directives(function))
        for level, names in _EXACT.items():
            for name in [name for name in names if stated_sizes(op, name)][:1]:
                found = _check_sizes(level, stated_sizes(op, name) or (), [kernel.span_of(name)] * 3, function.targets)
                yield from ((op, finding) for finding in islice(found, 1))
    elif not is_kernel(op) and op.name in ("llvm.func", "gpu.func"):
        for name in list(filter(kernel.has, _POSITIVE + _CLUSTER_BOUNDS))[:1]:
            message = f"`{name}` has no effect, since this function is no kernel"
            yield op, IGNORED_BOUND.at(kernel.key_spans.get(name, kernel.name_span), message)


def check_launches(function: Function) -> Found:
    """The host function has the findings on its launches, since its constants and loops decide their sizes."""

    def check(step: Step[Launch]) -> Findings:
        flow, launch = flow_of(function), step.op.statement
        reference = launch.find(step.effect.name, SymbolRef)
        kernel = step.op.resolve(reference) if reference else step.op
        holder = kernel.parent if kernel and reference else None
        if kernel is None or not kernel.statement.is_valid or (holder and not is_for_nvptx(holder)):
            return
        targets = function.choice.at(kernel)
        for level in _EXACT:
            names = [f"{level}Size{axis}" for axis in "XYZ"]
            if all(map(launch.has, names)):
                sizes, spans = tuple(flow.constant(step, name) for name in names), list(map(launch.span_of, names))
                yield from _check_sizes(level, sizes, spans, targets)
                yield from _check_against_kernel(level, sizes, spans, kernel)
        if launch.has(_SHARED_BYTES) and (asked := flow.constant(step, _SHARED_BYTES)):
            yield from check_dynamic_shared(asked, launch.span_of(_SHARED_BYTES), targets)

    yield from proven(steps_in(function, Launch), check)


def _numbers(kernel: Statement, name: str) -> tuple[int, ...]:
    if shape := kernel.find(name, DenseArrayAttr):
        return shape.values
    number = kernel.find(name, IntegerAttr)
    return (number.value,) if number else ()


def _check_directives(function: Function) -> Findings:
    kernel = function.op.statement
    for name in _POSITIVE:
        if (least := min(_numbers(kernel, name), default=1)) < 1:
            yield LAUNCH_LIMIT.at(kernel.span_of(name), f"`{name}` must be at least 1, not {least}")
    if kernel.has("nvvm.maxntid") and kernel.has("nvvm.reqntid"):
        message = "a kernel cannot have both `nvvm.maxntid` and `nvvm.reqntid`; keep `nvvm.reqntid`, which says more"
        yield LAUNCH_LIMIT.at(kernel.key_spans.get("nvvm.maxntid", kernel.name_span), message)
    if (registers := max(_numbers(kernel, "nvvm.maxnreg"), default=0)) > _MOST_REGISTERS + 1:  # 256 says the same
        message = f"a thread has at most {_MOST_REGISTERS} registers, so `ptxas` ignores a bound of {registers}"
        yield IGNORED_BOUND.at(kernel.span_of("nvvm.maxnreg"), message)
    for name in list(filter(kernel.has, _CLUSTER_BOUNDS))[:1]:
        if not _has_clusters(function.targets):
            yield from () if name in _EXACT["cluster"] else [_no_clusters(kernel.span_of(name), function.targets)]
        elif all(map(kernel.has, _CLUSTER_BOUNDS)):
            message = "a kernel cannot have both `nvvm.cluster_dim` and `nvvm.cluster_max_blocks`; keep one"
            yield LAUNCH_LIMIT.at(kernel.span_of(name), message)


def _check_sizes(level: str, sizes: Sizes, spans: list[Span], targets: list[Target]) -> Findings:
    unit, total = "threads" if level == "block" else "blocks", math.prod(size or 1 for size in sizes)
    if level == "cluster" and not _has_clusters(targets):
        yield _no_clusters(spans[0], targets)
    if total > _MOST_IN_ALL.get(level, total):
        message = f"a {level} has at most {_MOST_IN_ALL[level]} {unit}, so no launch can have these {total}"
        yield LAUNCH_LIMIT.at(spans[0], message, severity="warning")
    for axis, size, most, span in zip(AXES, sizes, _MOST_ALONG[level], spans, strict=True):
        if size is not None and not 0 <= size <= most:  # compilers launch an empty grid for an empty tensor
            message = f"a {level} has from 1 to {most} {unit} along {axis}, not {size}"
            yield LAUNCH_LIMIT.at(span, message, severity="warning")


def _check_against_kernel(level: str, sizes: Sizes, spans: list[Span], kernel: Operation) -> Findings:
    for name in _EXACT[level]:
        for axis, size, stated, span in zip(AXES, sizes, stated_sizes(kernel, name) or (), spans, strict=False):
            if size is not None and size != stated:
                message = f"this {level} has {size} along {axis}, but the kernel is compiled for exactly {stated}"
                yield LAUNCH_LIMIT.at(
                    span, message, related=[note(kernel, "it says so here", name)], severity="warning"
                )
    name = {"block": "nvvm.maxntid", "cluster": "nvvm.cluster_max_blocks"}.get(level, "")
    total, most = math.prod(size or 1 for size in sizes), math.prod(_numbers(kernel.statement, name))
    if kernel.statement.has(name) and total > most > 0:
        message = f"this {level} has a size of {total}, but the kernel allows at most {most}"
        yield LAUNCH_LIMIT.at(spans[0], message, related=[note(kernel, "it says so here", name)], severity="warning")


def _has_clusters(targets: list[Target]) -> bool:
    return all(chip_number(one.chip) >= _FIRST_WITH_CLUSTERS for one in targets if one.chip)


def _no_clusters(span: Span, targets: list[Target]) -> Finding:
    chip = next(one.chip for one in targets if not _has_clusters([one]))
    return IGNORED_BOUND.at(span, f"{chip} has no clusters, so this is dropped; they need sm_90 or later")
