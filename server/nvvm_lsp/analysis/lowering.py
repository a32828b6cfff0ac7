"""Lowers a document's device code to LLVM IR or PTX."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from nvvm_lsp.analysis.diagnostics import Diagnostic, placed
from nvvm_lsp.analysis.document import Document
from nvvm_lsp.catalog.chips import Target
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.lowering import device_code
from nvvm_lsp.lowering.blame import blame, summary
from nvvm_lsp.lowering.emitter import ModuleEmitter
from nvvm_lsp.lowering.listing import llvm_listing, ptx_listing
from nvvm_lsp.lowering.rules import CODE_GENERATION, LoweringError
from nvvm_lsp.lowering.target_inference import NoCommonChipError, Settled, settle
from nvvm_lsp.lowering.worker import CodeGenerationError, Worker

__all__ = ["Lowered", "LoweringError", "RejectedError", "Request", "Worker", "lower"]


@dataclass(frozen=True, slots=True)
class Request:
    emit: Literal["llvm", "ptx"] = "ptx"
    target: Target = Target()  # comes before the document's own
    function: str | None = None
    offset: int | None = None  # picks the function around it, or else its section
    level: int | None = None  # without one, LLVM IR is not optimized and PTX is at level 3
    bare_pointers: bool = False


@dataclass(frozen=True, slots=True)
class Lowered:
    text: str
    target: Settled
    origins: dict[int, Span]  # the op behind each line that has one; lines count from 0


class RejectedError(Exception):
    """The device code has errors."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        self.diagnostics = sorted(diagnostics, key=lambda diagnostic: diagnostic.span)


async def lower(document: Document, request: Request, worker: Worker) -> Lowered:
    """Raises `RejectedError` or `LoweringError`. It works on a snapshot, so edits may go on while LLVM runs."""
    settings = replace(document.settings, override=request.target.otherwise(document.settings.override))
    snapshot = Document(document.text, settings)
    symbols = _chosen_symbols(snapshot, request)
    _reject_errors(snapshot, symbols)
    if not symbols:
        raise LoweringError("there is no device code to lower")
    tools = snapshot.toolchain
    try:
        target = settle(symbols, snapshot.targets, tools.registry)
    except NoCommonChipError as error:
        raise RejectedError([placed(error.op, error.finding)]) from None
    emitter = ModuleEmitter(tools.catalog, tools.registry, target.chip, target.ptx, bare_pointers=request.bare_pointers)
    emitter.lower_symbols(symbols)
    if emitter.failures:
        raise RejectedError([placed(op, finding) for op, finding in emitter.failures])
    lines, origins = emitter.module.lines(), emitter.module.origins
    level = 3 if request.level is None and request.emit != "llvm" else request.level
    try:
        output = await worker.compile(
            "\n".join(text for text, _ in lines), target.chip, target.ptx, request.emit, level
        )
    except CodeGenerationError as error:
        message = f"LLVM cannot compile this for {target.chip}: {summary(str(error))}"
        if culprit := blame(str(error), lines, origins):
            raise RejectedError([placed(culprit, CODE_GENERATION.at(culprit.statement.name_span, message))]) from None
        raise LoweringError(message) from None
    listing = llvm_listing(output) if request.emit == "llvm" else ptx_listing(output)
    spans = {number: _head(origins[number - 1]) for number in {number for _, number in listing} if number}
    return Lowered(
        "".join(f"{text}\n" for text, _ in listing),
        target,
        {line: spans[number] for line, (_, number) in enumerate(listing) if number},
    )


def _head(op: Operation) -> Span:
    """The op's text up to its first region."""
    return Span(op.start, op.regions[0].start) if op.regions else op.span


def _chosen_symbols(document: Document, request: Request) -> list[Operation]:
    sections = document.sections if request.offset is None else [document.section_at(request.offset)]
    symbols = [symbol for section in sections for symbol in device_code.device_symbols(section)]
    if request.function is not None:
        return device_code.needed_by(device_code.named(symbols, request.function), symbols)
    inner = document.operation_at(request.offset) if request.offset is not None else None
    root = next((op for op in (inner, *inner.ancestors()) if op in symbols), None) if inner else None
    return device_code.needed_by(root, symbols) if root and root.regions else symbols


def _reject_errors(document: Document, symbols: list[Operation]) -> None:
    """Errors in the symbols or in the modules around them are in the way; those in other functions are not."""
    inside = set(symbols)
    around = {outer for symbol in symbols for outer in symbol.ancestors()}
    errors = [
        placed(op, finding)
        for op, finding in document.findings()
        if finding.severity == "error"
        and (not symbols or op in around or op in inside or not inside.isdisjoint(op.ancestors()))
    ]
    if errors:
        raise RejectedError(errors)
