"""Reads inline PTX back from the LLVM IR that a fixture lowers to."""

import re

from support.lowering import llvm_ir


def inline_instructions(text):
    """Each piece of inline PTX, with its inputs by their names in the fixture and a vector's lanes as `%v[0]`."""
    code, pieces = llvm_ir(text), []
    lanes = re.findall(r"(%\S+) = extractelement <[^>]*> (%[^,]+), i\d+ (\d+)", code)
    names = {name: f"{vector}[{lane}]" for name, vector, lane in lanes}
    for assembly, constraints, arguments in re.findall(r'asm sideeffect "(.*?)", "(.*?)"\((.*)\)', code):
        inputs = [argument.split()[-1] for argument in arguments.split(", ")]
        values = [f"out{n}" for n in range(constraints.count("="))] + [names.get(name, name) for name in inputs]
        pieces.append(re.sub(r"\$(\d+)", lambda number, values=values: values[int(number[1])], assembly))
    return pieces
