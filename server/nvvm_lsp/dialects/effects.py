"""What running an op does. A family declares it, and the analyses read nothing else about the op.

Every `name` is that of an operand or attribute in the catalog. Where a field takes a number or a name, the name is
that of the operand which holds the number.
"""

from __future__ import annotations

from typing import Literal

from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.sizes import size_of
from nvvm_lsp.ir.types import Type, VectorType


class Effect(Record):
    """The base of all effects."""


class Unknown(Effect):
    """It may do anything, as a call may. An op that declares no effects counts as this."""


class Stops(Effect):
    """The thread leaves the function, or ends."""

    fails: bool = False


class Overwrites(Effect):
    """Later uses of these operands see new values."""

    name: str


class Computes(Effect):
    """Its results follow from its operands alone, so equal operands give equal results in all threads.

    `operation` is set where the analyses can follow it: an integer instruction or intrinsic by LLVM's name, such as
    "add", "icmp", "zext" or "smin"; "floordiv", "ceildiv" or "uceildiv"; "copy" for the first operand under another
    type; "extract" and "insert" for a member of a struct; "affine"; "ptrtoint"; or one that gives an address:
    "getelementptr", "subview", "view", "reinterpret".
    """

    operation: str = ""


class ReadsRegister(Effect):
    """It gives a special register, such as the thread's index or whether it is its warp's elected lane."""

    register: Literal["thread", "lane", "warp", "elected", "block size", "warp size", "other"]
    axis: str = "x"


# "bulk" and "tensor core" accesses go through the async proxy.
Route = Literal["plain", "atomic", "cp.async", "bulk", "tensor core"]


class Touches(Effect):
    """An access to memory through a pointer, a memref, or a matrix descriptor."""

    name: str
    indices: str = ""  # the operands that pick the first element; they go through the op's `map`, if it has one
    width: int | str = 1  # the bytes in a row that each thread certainly touches; 0 if the mask or the data decide
    route: Route = "plain"
    lanes: int = 32  # how many lanes of a warp give an address
    for_warp: bool = False  # the data belongs to the warp, not to the lane that gives its address
    clipped: bool = False  # an element outside the memref is left alone
    own_indices: tuple[tuple[int, ...], ...] = ()  # without `indices`: in each dimension, each thread's first index


class Reads(Touches):
    acquires: bool = False  # what it reads can tell the thread that another's earlier writes are visible


class Writes(Touches):
    value: str = ""  # the operand that each thread stores


class Barrier(Effect):
    """Threads meet here, and their memory accesses are ordered."""

    scope: Literal["warp", "block", "cluster"]
    arrives: bool = True
    waits: bool = True
    aligned: bool = True  # all lanes of a warp must run this same op
    id: str = ""  # the operand that picks one of the block's barriers, if there is one
    count: str = ""  # the operand that counts the threads, if not all take part


class JoinsLanes(Effect):
    """The lanes of a warp run it together."""


class Fence(Effect):
    kind: Literal["memory", "async proxy", "wgmma"]


Queue = Literal["cp.async", "bulk", "wgmma"]  # each has commit groups of its own


class Starts(Effect):
    """It starts work that goes on in the background. `commit` and `wait` are the ops that a message recommends."""

    queue: Queue
    commit: str = ""
    wait: str = ""


class Commits(Effect):
    """It makes one group of the started work that is in none yet."""

    queue: Queue


class Awaits(Effect):
    """It waits for all groups but the newest `groups`, which the attribute `name` gives."""

    queue: Queue
    groups: int
    name: str


class OnMbarrier(Effect):
    name: str
    indices: str = ""
    multicast: bool = False  # it acts on the same mbarrier of other blocks too


class Initializes(OnMbarrier):
    count: str = "count"


class Invalidates(OnMbarrier):
    pass


class Arrives(OnMbarrier):
    count: int | str = 1
    drops: bool = False  # later phases expect fewer arrivals
    after_copies: bool = False  # once the thread's `cp.async` copies have landed


class ExpectsBytes(OnMbarrier):
    count: str = "txcount"


class BringsBytes(OnMbarrier):
    count: int | str | None = None  # None where the IR does not say


class AwaitsPhase(OnMbarrier):
    parity: str = ""  # without this operand, it has the state that an arrival returned
    blocks: bool = True  # else it only says whether the phase is over


class TakesTensorMemory(Effect):
    columns: str
    release: str  # the op that a message recommends


class FreesTensorMemory(Effect):
    columns: str


def bytes_in_a_row(moved: Type) -> int:
    """How many bytes from its address a load or store of this type certainly touches."""
    padded = isinstance(moved, VectorType) and (len(moved.shape) != 1 or moved.count.bit_count() != 1)
    return 1 if padded else size_of(moved) or 1
