"""What the user has chosen, and which source of a choice comes first."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from nvvm_lsp.catalog.catalog import releases
from nvvm_lsp.catalog.chips import Target, parse_chip, parse_ptx_version
from nvvm_lsp.config.manual import EVERY_RULE, parse_rule_names
from nvvm_lsp.ir.records import Record, replace
from nvvm_lsp.ir.wording import code_list, did_you_mean, nearest, one_of

KEYS = ("target", "ptx-version", "mlir-version", "select", "ignore")
RULE_KEYS = ("select", "ignore")
_MISTAKEN_KEYS = {"chip": "target", "arch": "target", "ptx": "ptx-version", "release": "mlir-version"}


def names_covering(code: str) -> tuple[str, ...]:
    """The names that select a rule, most specific first. Only its own covers `internal`, so none is hidden."""
    return (code,) if code == "internal" else (code, code.partition("/")[0], EVERY_RULE)


class Choices(NamedTuple):
    """What one source sets: the flags, a file's comments, a table of the configuration, or the editor."""

    target: Target = Target()
    release: str | None = None
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def verdict(self, code: str) -> bool | None:
        """Whether the rule is reported, or None where the next source decides."""
        for name in names_covering(code):
            if name in self.ignore or name in self.select:
                return name not in self.ignore
        return False if self.select and code != "internal" else None

    def with_setting(self, key: str, value: object) -> Choices:
        """Raises `ValueError` with a message for the user."""
        check_key(key, KEYS)
        if key in RULE_KEYS:
            if not isinstance(value, list | tuple) or not all(isinstance(name, str) for name in value):
                raise ValueError(f'`{key}` takes a list of rules or groups, such as ["sync", "ptx/chip"]')
            names = parse_rule_names(value)
            if key == "select":
                return self._replace(select=self.select + names)
            return self._replace(ignore=self.ignore + names)
        if not isinstance(value, str | int | float) or value == "":
            raise ValueError(f"`{key}` takes one value")
        if key == "mlir-version":
            return self._replace(release=self.release or parse_release(value))
        part = Target(chip=parse_chip(str(value))) if key == "target" else Target(ptx=parse_ptx_version(str(value)))
        return self._replace(target=self.target.otherwise(part))


class Settings(Record):
    """Every source but the file itself. `layered` builds one."""

    override: Target = Target()  # a flag or a command's argument: it comes before anything in the file
    fallback: Target = Target()  # the project's or the editor's: it comes after anything in the file
    release: str | None = None  # without one, the file's spellings decide
    flags: Choices = Choices()
    defaults: tuple[Choices, ...] = ()

    @classmethod
    def layered(cls, flags: Choices, defaults: Iterable[Choices] = ()) -> Settings:
        """Combines the sources. The flags win, and an earlier default wins over a later one."""
        settings = cls(override=flags.target, release=flags.release, flags=flags)
        for choices in reversed(tuple(defaults)):
            settings = settings.preferring(choices)
        return settings

    def preferring(self, choices: Choices) -> Settings:
        """These settings with one more source, which wins over all but the flags."""
        return replace(
            self,
            fallback=choices.target.otherwise(self.fallback),
            release=self.flags.release or choices.release or self.release,
            defaults=(choices, *self.defaults),
        )

    def reports(self, code: str) -> bool:
        verdicts = (choices.verdict(code) for choices in (self.flags, *self.defaults))
        return next((verdict for verdict in verdicts if verdict is not None), True)


def parse_choices(values: Iterable[tuple[str, object]]) -> Choices:
    """Reads keys with their values, of which None is an absent one. Raises `ValueError` with a user's message."""
    choices = Choices()
    for key, value in values:
        choices = choices if value is None else choices.with_setting(key, value)
    return choices


def check_key(key: str, allowed: tuple[str, ...]) -> None:
    if key not in allowed:
        hint = did_you_mean(_MISTAKEN_KEYS.get(key) or nearest(key, allowed).word)
        raise ValueError(f"`{key}` is not a setting{hint or f'; choose {code_list(allowed)}'}")


def parse_target(chip: object, ptx_version: object) -> Target:
    """Reads a chip and a PTX version, either of which may be absent. Raises `ValueError` with a user's message."""
    return Target(parse_chip(str(chip)) if chip else None, parse_ptx_version(str(ptx_version)) if ptx_version else None)


def parse_release(text: object) -> str:
    if str(text) not in releases():
        raise ValueError(f"`{text}` is not an MLIR release that this version knows; choose {one_of(releases())}")
    return str(text)
