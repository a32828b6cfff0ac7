"""Classes that are declared by their fields, like dataclasses.

`dataclasses` compiles several methods for each class as it is imported, and ours took as long as a whole run of
`mlir-opt`. A record compiles only its `__init__`, when its first instance is made.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any, ClassVar, TypeVar, dataclass_transform

R = TypeVar("R", bound="Record")
_ABSENT: Any = object()


class _Field:
    def __init__(self, default: Any, factory: Callable[[], Any] | None = None, compare: bool = True) -> None:
        self.default, self.factory, self.compare = default, factory, compare


def field(*, default: Any = _ABSENT, default_factory: Callable[[], Any] | None = None, compare: bool = True) -> Any:
    return _Field(default, default_factory, compare)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Record:
    """Equal where class and fields are; with `eq=False`, only to itself. It is mypy that enforces `frozen`."""

    _fields: ClassVar[dict[str, _Field]] = {}
    _identity: ClassVar[attrgetter[tuple[object, ...]]]

    def __init_subclass__(cls, *, eq: bool = True, frozen: bool = True) -> None:
        declared = {name: vars(cls).get(name, _ABSENT) for name in cls.__annotations__}
        fields = cls._fields | {name: it if isinstance(it, _Field) else _Field(it) for name, it in declared.items()}
        for name in declared.keys() & vars(cls).keys():
            delattr(cls, name)  # a default on the class slows down reading the field
        members = {
            "_fields": fields,
            "_identity": attrgetter("__class__", *(name for name in fields if fields[name].compare)),
            "__match_args__": tuple(fields),
            "__init__": _first_init,
        }
        if not (eq and frozen):
            members |= {"__eq__": object.__eq__, "__hash__": object.__hash__}
        for name, member in members.items():
            setattr(cls, name, member)

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self._identity(self) == self._identity(other))

    def __hash__(self) -> int:
        return hash(self._identity(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fields)})"


def replace(record: R, /, **changes: Any) -> R:
    return type(record)(**{name: getattr(record, name) for name in record._fields} | changes)


def _first_init(self: Record, /, *arguments: Any, **keywords: Any) -> None:
    scope: dict[str, Any] = {"_fields": self._fields, "_ABSENT": _ABSENT}
    parameters, body = "", ""
    for name, declared in self._fields.items():
        optional = declared.factory or declared.default is not _ABSENT
        parameters += f", {name}=_fields[{name!r}].default" if optional else f", {name}"
        value = f"_fields[{name!r}].factory() if {name} is _ABSENT else {name}" if declared.factory else name
        body += f"self.{name} = {value}; "
    exec(f"def __init__(self{parameters}): {body}pass", scope)
    type(self).__init__ = scope["__init__"]  # type: ignore[method-assign]
    scope["__init__"](self, *arguments, **keywords)
