"""Restores the ordering and scope of atomic updates, which LLVM 22's NVPTX back end leaves out of the PTX.

`mark` puts a comment, as inline PTX, on each side of every update in the optimized LLVM IR. LLVM neither merges nor
reorders across those, and still picks the instruction and the address space. `qualify` then completes the `atom`
between each pair.
"""

from __future__ import annotations

import re

from nvvm_lsp.catalog.chips import chip_number

_ORDERING = "monotonic|acquire|release|acq_rel|seq_cst"
_UPDATE = re.compile(
    r"^(?P<head>  (?:%\S+ = )?(?P<opcode>atomicrmw|cmpxchg) .*?)"
    rf'(?: syncscope\("(?P<scope>[^"]*)"\))? (?P<ordering>{_ORDERING})(?: (?P<on_failure>{_ORDERING}))?'
    r"(?P<tail>, align \d+.*?(?P<place>, !dbg !\d+)?)$",
    re.MULTILINE,
)
_MARK = "// nvvm-lsp.atom"
_BEGIN = "\t// begin inline asm\n"
_MARKED = re.compile(rf"{_BEGIN}\t{re.escape(_MARK)}(\S*)\n\t// end inline asm\n")
_BARE_ATOM = re.compile(r"^\tatom(?=\.(?!relaxed|acquire|release|acq_rel|cta|cluster|gpu|sys))", re.MULTILINE)
_SCOPES = {"block": "cta", "cluster": "cluster", "device": "gpu"}
_FIRST_WITH_SCOPES, _FIRST_WITH_ORDERINGS = 60, 70  # chips


def mark(ir: str, chip: str) -> str:
    return _UPDATE.sub(lambda update: "\n".join(_marked(update, chip_number(chip))), ir)


def _marked(update: re.Match[str], chip: int) -> list[str]:
    """The lines that take an update's place. What the instruction cannot say, fences around it do."""
    has_orderings, compares = chip >= _FIRST_WITH_ORDERINGS, update["opcode"] == "cmpxchg"
    if update["scope"] == "singlethread" or (compares and has_orderings):  # LLVM has those right
        return [update[0]]
    # A scope that NVPTX does not know is taken as the whole system, which includes it.
    scope = f' syncscope("{update["scope"]}")' if update["scope"] in _SCOPES else ""
    place, wanted = update["place"] or "", {update["ordering"], update["on_failure"]}

    def fence(*served: str) -> list[str]:
        return [f"  fence{scope} {'seq_cst' if 'seq_cst' in wanted else 'acq_rel'}{place}"] * bool(wanted & {*served})

    def comment(qualifiers: str) -> str:
        return f'  call void asm sideeffect "{_MARK}{qualifiers}", ""(){place}'

    qualifiers = f".{_SCOPES.get(update['scope'], 'sys')}" * (chip >= _FIRST_WITH_SCOPES)
    if has_orderings:
        before, ordering, after = fence("seq_cst"), update["ordering"].replace("seq_cst", "acq_rel"), []
        qualifiers = f".{ordering.replace('monotonic', 'relaxed')}{qualifiers}"
    else:
        before, after = fence("release", "acq_rel", "seq_cst"), fence("acquire", "acq_rel", "seq_cst")
        ordering = "monotonic monotonic" if compares else "monotonic"
    return [*before, comment(qualifiers), f"{update['head']}{scope} {ordering}{update['tail']}", comment(""), *after]


def qualify(ptx: str) -> str:
    """Removes the marks. An update that became a loop around `atom.cas` is complete already."""
    first, *rest = _MARKED.split(ptx)
    pairs = zip(rest[::2], rest[1::2], strict=True)
    return first + "".join(_qualified(code, qualifiers) for qualifiers, code in pairs)


def _qualified(code: str, qualifiers: str) -> str:
    """`code` follows a mark. Other blocks may lie inside a loop's marks, and their inline PTX must stay as it is."""
    own, begin, inline = code.partition(_BEGIN)
    return _BARE_ATOM.sub(f"\tatom{qualifiers}", own, count=1) + begin + inline
