"""Looks up the symbols that ops refer to."""

from __future__ import annotations

from collections.abc import Collection, Generator

from nvvm_lsp.ir.attributes import SymbolRef
from nvvm_lsp.ir.findings import Finding, Related, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.ir.wording import code_list, did_you_mean, nearest_name

UNDEFINED_SYMBOL = Rule(
    "mlir/undefined-symbol",
    "The nearest module has no symbol of this name, or the symbol is not of the kind that the op needs. A "
    "`gpu.module` does not see the symbols around it.",
    wrong="func.func @f() {\n  call @helper() : () -> ()\n  return\n}",
    right="func.func private @helper()\nfunc.func @f() {\n  call @helper() : () -> ()\n  return\n}",
)


def look_up(op: Operation, attribute: str, *kinds: str) -> Generator[Finding, None, Operation | None]:
    """Use as `symbol = yield from look_up(op, "callee", "func.func")`. It is None unless a valid op of those names."""
    reference = op.statement.find(attribute, SymbolRef)
    if reference is None:
        return None
    return (yield from look_up_reference(op, reference, op.statement.span_of(attribute), *kinds))


def undefined_part(reference: SymbolRef, position: int, defined: Collection[str], span: Span, message: str) -> Finding:
    """For one name in the reference's path, with the defined one that may have been meant."""
    meant, path = nearest_name(reference.path[position], defined), reference.path
    corrected = meant.word and str(SymbolRef((*path[:position], meant.word, *path[position + 1 :])))
    is_just_the_reference = span.end - span.start == len(str(reference))
    fix = corrected if meant.is_close and is_just_the_reference else None
    return UNDEFINED_SYMBOL.at(span, message + did_you_mean(corrected), fix=fix, safe=False)


def look_up_reference(
    op: Operation, reference: SymbolRef, span: Span, *kinds: str
) -> Generator[Finding, None, Operation | None]:
    symbol, table = op.resolve(reference), op.symbol_table()
    if symbol is None:
        first = table.symbols.get(reference.path[0])
        if not op.in_unknown_surroundings and (first is None or first.statement.kind is Kind.KNOWN):
            message = f"`{reference}` is not defined in this module"
            yield undefined_part(reference, 0, () if first else table.symbols, span, message)
        return None
    if symbol.statement.kind is Kind.KNOWN and symbol.name not in kinds:
        message = f"`{reference}` is defined by `{symbol.name}`, but `{op.name}` needs {code_list(kinds)}"
        yield UNDEFINED_SYMBOL.at(span, message, related=[defined_here(symbol)])
        return None
    return symbol if symbol.statement.is_valid else None


def defined_here(symbol: Operation) -> Related:
    return Related(symbol, symbol.statement.span_of("sym_name"), "defined here")
