"""Inputs that are large in one way each. Every function takes how many of its thing there are."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple


class Shape(NamedTuple):
    text: Callable[[int], str]
    size: int  # the smaller of the two that are timed
    command: tuple[str, ...] = ("check",)


_TILE = "llvm.mlir.global internal @tile() {addr_space = 3 : i32} : !llvm.array<8192 x i32>\n"
_START = """\
  %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
  %t = nvvm.read.ptx.sreg.tid.x : i32
  %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
"""


def _kernel(lines: Iterable[str], name: str = "kernel") -> str:
    head = f"llvm.func @{name}(%n: i32, %c: i1) attributes {{nvvm.kernel, nvvm.reqntid = array<i32: 64>}} {{\n"
    return head + _START + "".join(f"{line}\n" for line in lines) + "  llvm.return\n}\n"


def blocks(count: int) -> str:
    step = "  llvm.store %t, %own : i32, !llvm.ptr<3>\n  nvvm.barrier\n  llvm.br ^b{0}\n^b{0}:"
    return _TILE + _kernel(map(step.format, range(count)))


def branches(count: int) -> str:
    step = """\
  llvm.cond_br %c, ^then{0}, ^join{0}(%v{0} : i32)
^then{0}:
  %seen{0} = llvm.load %own : !llvm.ptr<3> -> i32
  llvm.br ^join{0}(%seen{0} : i32)
^join{0}(%v{1}: i32):
  llvm.store %v{1}, %own : i32, !llvm.ptr<3>"""
    return _TILE + _kernel(["  %v0 = llvm.add %n, %t : i32", *(step.format(n, n + 1) for n in range(count))])


def early_exits(count: int) -> str:
    step = """\
  %k{0} = llvm.mlir.constant({0} : i32) : i32
  %stop{0} = llvm.icmp "eq" %n, %k{0} : i32
  llvm.cond_br %stop{0}, ^exit, ^b{0}
^b{0}:
  llvm.store %t, %own : i32, !llvm.ptr<3>
  nvvm.barrier
  %seen{0} = llvm.load %own : !llvm.ptr<3> -> i32"""
    return _TILE + _kernel([*map(step.format, range(count)), "  llvm.br ^exit\n^exit:"])


def loops(count: int) -> str:
    step = """\
  llvm.br ^loop{0}
^loop{0}:
  llvm.store %t, %own : i32, !llvm.ptr<3>
  nvvm.barrier
  %seen{0} = llvm.load %own : !llvm.ptr<3> -> i32
  llvm.cond_br %c, ^loop{0}, ^after{0}
^after{0}:"""
    return _TILE + _kernel(map(step.format, range(count)))


def shared_accesses(count: int) -> str:
    step = """\
  %at{0} = llvm.getelementptr %own[{1}] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i32
  llvm.store %t, %at{0} : i32, !llvm.ptr<3>
  %seen{0} = llvm.load %at{0} : !llvm.ptr<3> -> i32"""
    return _TILE + _kernel(step.format(n, n % 127 * 64) for n in range(count))


def guarded_accesses(count: int) -> str:
    step = """\
  llvm.cond_br %c, ^then{0}, ^join{0}
^then{0}:
  llvm.store %t, %own : i32, !llvm.ptr<3>
  llvm.br ^join{0}
^join{0}:
  %seen{0} = llvm.load %own : !llvm.ptr<3> -> i32"""
    return _TILE + _kernel(map(step.format, range(count)))


def races(count: int) -> str:
    step = "  llvm.store %t, %own : i32, !llvm.ptr<3>\n  %seen{} = llvm.load %tile : !llvm.ptr<3> -> i32"
    return _TILE + _kernel(map(step.format, range(count)))


def switch(count: int) -> str:
    cases = ",\n".join(map("    {0}: ^case{0}".format, range(count)))
    step = "^case{}:\n  llvm.store %t, %own : i32, !llvm.ptr<3>\n  llvm.br ^join"
    ending = "^join:\n  nvvm.barrier\n  %seen = llvm.load %tile : !llvm.ptr<3> -> i32"
    return _TILE + _kernel([f"  llvm.switch %n : i32, ^join [\n{cases}\n  ]", *map(step.format, range(count)), ending])


def call_chain(count: int) -> str:
    helper = "llvm.func @helper{0}() {{\n  llvm.call @helper{1}() : () -> ()\n  llvm.return\n}}\n"
    last = f"llvm.func @helper{count}() {{\n{_START}  nvvm.barrier\n  llvm.return\n}}\n"
    kernels = (_kernel(["  llvm.call @helper0() : () -> ()"], f"kernel{n}") for n in range(count))
    return "".join([_TILE, *(helper.format(n, n + 1) for n in range(count)), last, *kernels])


def undefined_symbols(count: int) -> str:
    return "".join(
        map("llvm.func @step{0}() {{\n  llvm.call @stage{0}() : () -> ()\n  llvm.return\n}}\n".format, range(count))
    )


def undefined_labels(count: int) -> str:
    return _TILE + _kernel(map("  llvm.br ^next{0}\n^block{0}:".format, range(count)))


def undefined_aliases(count: int) -> str:
    return "".join(map("!tile{0} = vector<4xf32>\nfunc.func private @f{0}(!tyle{0})\n".format, range(count)))


def one_line(count: int) -> str:
    return blocks(count).replace("\n", " ")


def errors_on_one_line(count: int) -> str:
    return _TILE + _kernel([" ".join(map("%v{0} = llvm.add %n, %none{0} : i32".format, range(count)))])


def unknown_ops_on_one_line(count: int) -> str:
    return " ".join(["module { tile.step 1 }"] * count) + "\n"


def nested_regions(count: int) -> str:
    return "module {" * count + "}" * count + "\n"


def operands(count: int) -> str:
    return _TILE + _kernel(
        [f'"tile.use"({", ".join(map("%none{}".format, range(count)))}) : ({", ".join(["i32"] * count)}) -> ()']
    )


def doubling_aliases(count: int) -> str:
    aliases = (f"!t{n + 1} = !llvm.struct<(!t{n}, !t{n})>\n#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(count))
    use = f"func.func @f(%x: !t{count}) -> i32 attributes {{tile.note = #a{count}}} {{\n  return %x : i32\n}}\n"
    return "".join(["!t0 = i32\n#a0 = 1\n", *aliases, use])


def location_aliases(count: int) -> str:
    ops = map("  %v{0} = llvm.add %n, %t : i32 loc(#loc{0})".format, range(count))
    places = (
        f'#loc{n} = loc("kernel.py":{n}:8)\n' if n % 3 < 2 else f"#loc{n} = loc(callsite(#loc{n - 1} at #loc{n - 2}))\n"
        for n in range(count)
    )
    return "".join([_TILE, _kernel(ops), *places])


def sections(count: int) -> str:
    return "// -----\n".join([_TILE + _kernel(["  nvvm.barrier"])] * count)


def older_spellings(count: int) -> str:
    return _TILE + _kernel(map("  %far{} = nvvm.mapa %own, %n : !llvm.ptr<3> -> !llvm.ptr<3>".format, range(count)))


def launches(count: int) -> str:
    launch = """\
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    gpu.printf "here"
    gpu.terminator
  }
"""
    return f"func.func @main() {{\n  %one = arith.constant 1 : index\n{launch * count}  return\n}}\n"


def vector_add(rows: int) -> str:
    vector, memref = f"vector<{rows}x32xf32>", f"memref<{rows}x32xf32>"
    return f"""\
gpu.module @kernels {{
  gpu.func @add(%a: {memref}, %b: {memref}) kernel {{
    %zero = arith.constant 0 : index
    %pad = arith.constant 0.0 : f32
    %x = vector.transfer_read %a[%zero, %zero], %pad {{in_bounds = [true, true]}} : {memref}, {vector}
    %y = vector.transfer_read %b[%zero, %zero], %pad {{in_bounds = [true, true]}} : {memref}, {vector}
    %sum = arith.addf %x, %y : {vector}
    vector.transfer_write %sum, %a[%zero, %zero] {{in_bounds = [true, true]}} : {vector}, {memref}
    gpu.return
  }}
}}
"""


_TO_LLVM = ("lower", "--emit", "llvm")
SHAPES = {
    "blocks in a function": Shape(blocks, 500),
    "branches that join": Shape(branches, 500),
    "early exits": Shape(early_exits, 500),
    "loops in a row": Shape(loops, 500),
    "shared accesses with no barrier between": Shape(shared_accesses, 500),
    "shared accesses, each in a branch": Shape(guarded_accesses, 500),
    "shared accesses that race": Shape(races, 500),
    "cases of one switch": Shape(switch, 500),
    "kernels on one call chain": Shape(call_chain, 200),
    "undefined symbols": Shape(undefined_symbols, 500),
    "undefined labels": Shape(undefined_labels, 500),
    "undefined aliases": Shape(undefined_aliases, 500),
    "undefined operands of one op": Shape(operands, 1000),
    "blocks on one line": Shape(one_line, 500),
    "errors on one line": Shape(errors_on_one_line, 1000),
    "unknown ops on one line": Shape(unknown_ops_on_one_line, 2000),
    "nested regions, refused": Shape(nested_regions, 2000),
    "aliases that double": Shape(doubling_aliases, 300),
    "`loc` aliases": Shape(location_aliases, 3000),
    "`// -----` sections": Shape(sections, 200),
    "older spellings, with `--diff`": Shape(older_spellings, 200, ("check", "--diff")),
    "blocks, formatted": Shape(blocks, 500, ("format", "--check")),
    "early exits, lowered to LLVM IR": Shape(early_exits, 500, _TO_LLVM),
    "rows of a vector add, lowered to PTX": Shape(vector_add, 25, ("lower", "--no-resources")),
    "rows of a vector add, refused": Shape(vector_add, 100_000, ("lower",)),
    "launches, lowered to LLVM IR": Shape(launches, 100, _TO_LLVM),
    "kernels on one call chain, lowered to LLVM IR": Shape(call_chain, 200, _TO_LLVM),
}
