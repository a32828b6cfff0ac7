"""How a change between two releases is stated, and the op that it works on."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.attributes import Attribute, EnumAttr
from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.statements import Operand, Result, Statement
from nvvm_lsp.ir.types import Type
from nvvm_lsp.syntax.assembly import normalized

V = TypeVar("V")


class NoCounterpartError(Exception):
    """The later release has no way to write this use of the op."""


class Draft(Record, frozen=False):
    """An op on its way to a later release. Its parts keep their spans in the text as it was written."""

    name: str
    operands: dict[str, tuple[Operand, ...]]
    results: dict[str, tuple[Result, ...]]
    attributes: dict[str, Attribute]
    casts: dict[str, Type] = field(default_factory=dict)  # the values that now have another address space or shape

    @staticmethod
    def of(op: Statement) -> Draft:
        attributes = {name: value for name, value in op.attributes.items() if name != "operandSegmentSizes"}
        return Draft(op.name, dict(op.operand_groups), dict(op.result_groups), attributes)

    def take_case(self, name: str) -> str:
        value = self.attributes.pop(name)
        assert isinstance(value, EnumAttr)
        return value.cases[0]

    def conform(self, spec: OpSpec) -> None:
        """Takes on the later signature's names, its new optional parts and its defaults."""
        self.operands = _regrouped(self.operands, list(spec.operands))
        self.results = _regrouped(self.results, list(spec.results))
        for name, attribute in spec.attributes.items():
            if (value := normalized(attribute, self.attributes.get(name))) is not None:
                self.attributes[name] = value


def _regrouped(groups: dict[str, tuple[V, ...]], names: list[str]) -> dict[str, tuple[V, ...]]:
    if len(groups) == len(names) and groups.keys() != set(names):  # renamed, but in the same order
        return dict(zip(names, groups.values(), strict=True))
    if any(group and name not in names for name, group in groups.items()):
        raise NoCounterpartError
    return {name: groups.get(name, ()) for name in names}


Edit = Callable[[Draft], None]
Adapter = Callable[[Statement], None]


def keep_parts(op: Draft) -> None:
    """The edit of an op that is only written in another way."""


class Change(NamedTuple):
    release: int  # the first with the new spelling
    note: str  # what that release did, to follow "MLIR 22 ..."
    name: str  # the op's name from then on
    edit: Edit | None  # None where only the name changed


class Changes:
    """The table of changes, by the op's name before each."""

    def __init__(self) -> None:
        self.by_op: dict[str, list[Change]] = {}
        self.adapters: list[tuple[int, str, Adapter]] = []

    def renamed(self, release: int, old: str, new: str, note: str = "") -> None:
        self.by_op.setdefault(old, []).append(Change(release, note or f"renamed `{old}` to `{new}`", new, None))

    def respelt(self, release: int, note: str, *ops: str, to: str = "") -> None:
        """The ops keep their parts, so printing them in the later release's syntax is the whole change."""
        self.changed(release, note, *ops, to=to)(keep_parts)

    def adapted(self, release: int, *ops: str) -> Callable[[Adapter], Adapter]:
        """Changes these ops in place, from their form in this release and later ones to the internal form."""

        def register(adapter: Adapter) -> Adapter:
            self.adapters += [(release, op, adapter) for op in ops]
            return adapter

        return register

    def changed(self, release: int, note: str, *ops: str, to: str = "") -> Callable[[Edit], Edit]:
        """`to` is the ops' later name. Where only some uses get another one, the edit sets it."""

        def register(edit: Edit) -> Edit:
            for op in ops:
                self.by_op.setdefault(op, []).append(Change(release, note, to or op, edit))
            return edit

        return register
