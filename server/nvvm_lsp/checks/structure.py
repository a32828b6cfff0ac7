"""Checks where an operation stands: blocks and their terminators, branch targets, parents and symbol names."""

from __future__ import annotations

from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.ir.wording import code_list, counted, did_you_mean, nearest_name
from nvvm_lsp.syntax.rules import SYNTAX

UNCLOSED_REGION = Rule(
    "mlir/unclosed-region",
    "A `{` opens a region that no `}` closes. The finding stands where the indentation says that the region ends. "
    "Without indentation it stands at the outermost `{`, and the missing `}` may be further in.",
    wrong="llvm.func @idle() {\n  llvm.return",
    right="llvm.func @idle() {\n  llvm.return\n}",
)
TERMINATOR = Rule(
    "mlir/terminator",
    "Every block ends with exactly one terminator, such as a branch, a return or a yield.",
    wrong="llvm.func @sync() {\n  nvvm.barrier\n}",
    right="llvm.func @sync() {\n  nvvm.barrier\n  llvm.return\n}",
)
BLOCK_LABEL = Rule(
    "mlir/block-label",
    "A branch names a block of its own region, other than the first. Each label is defined once in its region.",
    wrong="llvm.func @f() {\n  llvm.br ^exit\n^done:\n  llvm.return\n}",
    right="llvm.func @f() {\n  llvm.br ^done\n^done:\n  llvm.return\n}",
)
REGION_SHAPE = Rule(
    "mlir/region-shape",
    "The op's region has more or fewer blocks than it can have, or arguments where it can have none.",
    wrong="module {\n^entry(%x: i32):\n}",
    right="module {\n}",
)
PARENT = Rule(
    "mlir/parent",
    "The op can stand only directly inside certain other ops.",
    wrong="llvm.func @f() {\n  gpu.return\n}",
    right="llvm.func @f() {\n  llvm.return\n}",
)
REDEFINED_SYMBOL = Rule(
    "mlir/redefined-symbol",
    "Two functions or globals in one module have the same name.",
    wrong="llvm.func @f()\nllvm.func @f(i32)",
    right="llvm.func @f()\nllvm.func @g(i32)",
)


def braces_in_doubt(op: Operation) -> bool:
    """After a missing `}`, ops seem to stand where their author did not put them."""
    return not op.region.closed or any(not ancestor.region.closed for ancestor in op.ancestors())


def check_label(label: Operation) -> Findings:
    region, statement = label.region, label.statement
    first = region.labels[statement.name].label
    if first is not None and first is not label and not braces_in_doubt(label):
        related = [Related(first, first.statement.name_span, "first defined here")]
        yield BLOCK_LABEL.at(statement.name_span, f"`{statement.name}` is already defined", related=related)
    if region.arguments and label is region.items[0]:
        message = "the op has named this block's arguments already, so the block cannot have a label"
        yield BLOCK_LABEL.at(statement.name_span, message)


def check_place(op: Operation, spec: OpSpec | None) -> Findings:
    """`spec` is None for an op in generic form that the catalog does not have."""
    statement, region = op.statement, op.region
    for successor in statement.successors:
        target = region.labels.get(successor.label)
        if target is None and not braces_in_doubt(op):
            meant = nearest_name(successor.label, region.labels)
            message = f"this region has no block `{successor.label}`{did_you_mean(meant.word)}"
            yield BLOCK_LABEL.at(successor.span, message, fix=meant.fix, safe=False)
        elif target is region.blocks[0] and not region.lenient:
            yield BLOCK_LABEL.at(successor.span, "the first block of a region cannot be the target of a branch")
    if spec is None:
        return
    yield from _check_symbol(op)
    if braces_in_doubt(op) or region.lenient:
        return
    parent, last = op.parent, op is op.block.operations[-1]
    if spec.parents and (parent is None or parent.name not in spec.parents):
        place = f"in `{parent.name}`" if parent else "at the top level"
        yield PARENT.at(statement.name_span, f"`{op.name}` belongs directly in {code_list(spec.parents)}, not {place}")
    if "terminator" in spec.traits and not last and not _only_mistakes_follow(op):
        yield TERMINATOR.at(statement.name_span, f"`{op.name}` ends its block, but more ops follow it")


def _only_mistakes_follow(op: Operation) -> bool:
    following = op.following
    return following is not None and following.statement.kind is Kind.OPAQUE and bool(following.statement.findings)


def check_awaited_operand(op: Operation) -> Findings:
    """Checks an op that ends where an operand may follow. The finding is at the next op, as MLIR's is."""
    following = op.following
    if op.location or following is None or not following.names or following.statement.holes[0].start:
        return
    if "terminator" not in op.statement.traits and not _only_mistakes_follow(op):
        name, start = following.names[0], op.statement_length + following.offset - op.offset - op.length
        message = (
            f"MLIR reads `{name}` as an operand of the `{op.name}` before it, since line ends mean nothing to it; "
            "end that op with `loc(unknown)`"
        )
        related = [Related(op, op.statement.name_span, "an operand may follow here")]
        yield SYNTAX.at(Span(start, start + len(name)), message, related=related)


def _check_symbol(op: Operation) -> Findings:
    name, owner = op.statement.symbol_name, op.parent
    if name is not None and (owner is None or "symbol-table" in owner.statement.traits):
        first = op.region.symbols[name]
        if first is not op and first.statement.kind is Kind.KNOWN:
            related = [Related(first, first.statement.span_of("sym_name"), "first defined here")]
            yield REDEFINED_SYMBOL.at(
                op.statement.span_of("sym_name"), f"`@{name}` is already defined", related=related
            )


def needs_terminator(region: Region, owner: OpSpec) -> bool:
    """Whether the text must give each of the region's blocks a terminator."""
    assert region.owner is not None
    # The llvm dialect's globals name a terminator, but their syntax does not add it.
    implicit = owner.terminator and not region.owner.statement.generic and not owner.name.startswith("llvm.")
    return len(region.blocks) > 1 or not (implicit or "no-terminator" in owner.traits)


def check_last(op: Operation, parent: OpSpec) -> Findings:
    """Checks a known op that ends a block."""
    if "terminator" in op.statement.traits or not needs_terminator(op.region, parent) or braces_in_doubt(op):
        return
    if not any("terminator" in other.statement.traits for other in op.block.operations):  # else reported there
        message = f"the block ends with `{op.name}`; it needs a terminator after it, such as a return or a branch"
        yield TERMINATOR.at(op.statement.name_span, message)


def check_braces(op: Operation) -> Findings:
    region = op.regions[-1]
    inner = region.items[-1] if region.items else None
    cut_short = inner and (not inner.statement.name or (inner.regions and not inner.regions[-1].closed))
    is_reported = region.has_guessed_end or (cut_short and inner and inner.offset + inner.length >= region.length)
    if not region.closed and not is_reported:
        yield UNCLOSED_REGION.at(Span(region.hole.start, region.hole.start + 1), "this `{` is never closed")


def check_regions(op: Operation, spec: OpSpec) -> Findings:
    statement = op.statement
    for name, region_spec in spec.regions.items():
        for region in op.bodies(name):
            brace, blocks = Span(region.hole.start, region.hole.start + 1), region.blocks
            if not region.closed or braces_in_doubt(op):
                return
            most = 1 if "single-block" in spec.traits else region_spec.max_blocks
            if most is not None and len(blocks) > most:
                yield REGION_SHAPE.at(brace, f"`{op.name}` takes {counted(most, 'block')} here, not {len(blocks)}")
            made_by_syntax = not statement.generic and (spec.terminator or "single-block" in spec.traits)
            if len(blocks) < region_spec.min_blocks and not made_by_syntax:
                yield REGION_SHAPE.at(brace, f"this region of `{op.name}` cannot be empty")
            if "no-region-arguments" in spec.traits and blocks and blocks[0].arguments:
                yield REGION_SHAPE.at(brace, f"a region of `{op.name}` cannot have arguments")
            yield from _check_endings(op, spec, region, brace)


def _check_endings(op: Operation, spec: OpSpec, region: Region, brace: Span) -> Findings:
    for block in region.blocks:
        if not block.operations and needs_terminator(region, spec):
            which = f"the block `{block.label.name}`" if block.label else "the first block"
            related = [Related(block.label, block.label.statement.name_span, "this block")] if block.label else []
            yield TERMINATOR.at(brace, f"{which} is empty; it needs at least a terminator", related=related)
        last = block.operations[-1] if block.operations else None
        if spec.terminator and last and "terminator" in last.statement.traits and last.name != spec.terminator:
            message = f"a region of `{op.name}` ends with `{spec.terminator}`, not `{last.name}`"
            yield TERMINATOR.at(brace, message, related=[Related(last, last.statement.name_span, "it ends here")])
