"""LLVM 22's names for the intrinsics that later releases have renamed."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nvvm_lsp.ir.type_facts import SHARED, address_space
from nvvm_lsp.ir.types import Type

# Later releases overload these on their pointer. LLVM 22 has a name for each address space.
_BY_SPACE = re.compile(r"(llvm\.nvvm\.tcgen05\.(?:alloc|commit(?:\.mc)?))(\.cg[12])(?:\.p[03](?:\.i16)?)?")


def name_in_llvm_22(name: str, argument_types: Sequence[Type]) -> str:
    if argument_types and (found := _BY_SPACE.fullmatch(name)):
        return found[1] + ".shared" * (address_space(argument_types[0]) == SHARED) + found[2]
    return name
