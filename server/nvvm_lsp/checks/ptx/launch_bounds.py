"""Launch bounds that `ptxas` refuses, that no launch can meet, or that are dropped."""

from __future__ import annotations

import math

from nvvm_lsp.catalog.chips import chip_number
from nvvm_lsp.checks.facts.execution import is_device_code
from nvvm_lsp.checks.facts.launches import MOST_THREADS, block_size, is_entry
from nvvm_lsp.checks.functions import Function, Steps, is_kernel
from nvvm_lsp.dialects.gpu.ids import known_sizes
from nvvm_lsp.ir.attributes import DenseArrayAttr, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement

_KERNEL = "llvm.func @step() attributes {{{}}} {{\n  llvm.return\n}}"
LAUNCH_LIMIT = Rule(
    "ptx/launch-limit",
    "`ptxas` refuses a bound of 0, `nvvm.maxntid` beside `nvvm.reqntid`, and `nvvm.cluster_dim` beside "
    "`nvvm.cluster_max_blocks`. It is a warning where the kernel compiles and cannot be launched: a block has at most "
    "1024 threads, 64 of them along z, and a cluster at most 16 blocks.",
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
_CLUSTER_SHAPES = ("nvvm.cluster_dim", "known_cluster_size", "gpu.known_cluster_size", "clusterSizeX")
_MOST_THREADS_ALONG_Z, _MOST_BLOCKS_IN_CLUSTER, _MOST_REGISTERS, _FIRST_WITH_CLUSTERS = 64, 16, 255, 90


def analyse(function: Function) -> Steps:
    op = function.op
    if is_entry(op) and is_device_code(function):
        for check in (_check_directives, _check_block, _check_cluster):
            yield from ((op, finding) for finding in check(function))
    elif not is_kernel(op) and op.name in ("llvm.func", "gpu.func"):
        for name in list(filter(op.statement.has, _POSITIVE + _CLUSTER_BOUNDS))[:1]:
            message = f"`{name}` has no effect, since this function is no kernel"
            yield op, IGNORED_BOUND.at(op.statement.key_spans.get(name, op.statement.name_span), message)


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
    if (registers := max(_numbers(kernel, "nvvm.maxnreg"), default=0)) > _MOST_REGISTERS:
        message = f"a thread has at most {_MOST_REGISTERS} registers, so `ptxas` ignores a bound of {registers}"
        yield IGNORED_BOUND.at(kernel.span_of("nvvm.maxnreg"), message)


def _check_block(function: Function) -> Findings:
    block = block_size(function.op)
    if block and block.exact and block.threads > MOST_THREADS:
        message = f"a block has at most {MOST_THREADS} threads, so no launch can have these {block.threads}"
        yield LAUNCH_LIMIT.at(block.span, message, severity="warning")
    elif block and block.exact and block.sizes[2] > _MOST_THREADS_ALONG_Z:
        message = f"a block has at most {_MOST_THREADS_ALONG_Z} threads along z, not {block.sizes[2]}; use x or y"
        yield LAUNCH_LIMIT.at(block.span, message, severity="warning")


def _check_cluster(function: Function) -> Findings:
    kernel = function.op.statement
    name = next(filter(kernel.has, _CLUSTER_SHAPES + _CLUSTER_BOUNDS), None)
    if name is None:
        return
    span = kernel.span_of(name)
    lacking = [one.chip for one in function.targets if one.chip and chip_number(one.chip) < _FIRST_WITH_CLUSTERS]
    if lacking:
        yield IGNORED_BOUND.at(span, f"{lacking[0]} has no clusters, so this is dropped; they need sm_90 or later")
    elif all(map(kernel.has, _CLUSTER_BOUNDS)):
        message = "a kernel cannot have both `nvvm.cluster_dim` and `nvvm.cluster_max_blocks`; keep one"
        yield LAUNCH_LIMIT.at(span, message)
    elif name in _CLUSTER_SHAPES:
        blocks = math.prod(_numbers(kernel, name) or known_sizes(function.op, "cluster") or ())
        if blocks > _MOST_BLOCKS_IN_CLUSTER:
            message = f"a cluster has at most {_MOST_BLOCKS_IN_CLUSTER} blocks, so no launch can have these {blocks}"
            yield LAUNCH_LIMIT.at(span, message, severity="warning")
