"""What a `loc(...)` says: the places, in the program that generated the IR, that an op came from."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.ir.records import Record, replace
from nvvm_lsp.ir.wording import shortened

# Aliases that each use the one before twice stand for exponentially many places.
MOST_PLACES = 32
_INSTALLED = ("site-packages", "dist-packages")


class Place(Record):
    """Lines and columns count from 1, and 0 is one that is not known. Only a range has an end."""

    file: str  # as the location spells it
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0
    name: str = ""  # that a name location gives it, such as a variable's

    def __str__(self) -> str:
        return place_text(self.file, self.line, self.column)


class Location(Record):
    """It is false where it names no file, as `unknown` and a bare name do."""

    frames: tuple[Place, ...] = ()  # the place, and then its callers from the nearest on
    fused: tuple[Place, ...] = ()  # other places whose ops were merged into this one

    def __bool__(self) -> bool:
        return bool(self.frames)

    def named(self, name: str) -> Location:
        return replace(self, frames=(replace(self.frames[0], name=name), *self.frames[1:])) if self else self

    def called_from(self, caller: Location) -> Location:
        """Of too long a chain, the start and the outermost caller stay."""
        frames = self.frames + caller.frames
        return replace(self or caller, frames=frames[:-1][: MOST_PLACES - 1] + frames[-1:])


NOWHERE = Location()


def fusion(parts: Sequence[Location]) -> Location:
    """The first part that has a line stands for them all."""
    known = sorted(filter(None, parts), key=lambda part: not part.frames[0].line)
    if not known:
        return NOWHERE
    _, *others = dict.fromkeys(place for part in known for place in (part.frames[0], *part.fused))
    return Location(known[0].frames, tuple(others[:MOST_PLACES]))


def place_text(file: str, line: int | None, column: int | None) -> str:
    """Such as `kernel.py:3:7`."""
    file = readable(file)
    return f"{file}:{line}:{column}" if line and column else f"{file}:{line}" if line else file


def readable(name: str) -> str:
    """A location's string can hold any bytes, and any number of them."""
    return shortened(name).encode("utf-8", "backslashreplace").decode()


def main_caller(files: Sequence[str]) -> int:
    """Among the files of some frames, the position of the caller to name where there is room for one; 0 for none.

    That is the nearest in another file that is no installed package, and so likely the user's, or else the outermost.
    """
    own = (at for at, file in enumerate(files) if file != files[0] and not any(part in file for part in _INSTALLED))
    return next(own, len(files) - 1)
