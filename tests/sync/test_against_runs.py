"""Random kernels, run thread by thread in Python. Each finding must show in a run, and survive lowering to `cf`."""

import operator
import random
import subprocess
from collections import Counter, defaultdict

import pytest

from support.fixtures import analysed
from support.judges import tool

THREADS, SIZE, ARGUMENTS = 64, 96, (0, 1, 2, 3, 5, 13, 40, 100)
TILE = f"memref<{SIZE}xindex, 3>"
NUMBERS = (0, 1, 2, 3, 4, 8, 13, 32, 40, 63)
ARITHMETIC = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul, "xori": operator.xor}
ARITHMETIC |= {"andi": operator.and_, "minsi": min, "remui": lambda a, b: a % (1 << 64) % b}
RELATIONS = {"eq": operator.eq, "ne": operator.ne, "slt": operator.lt, "sge": operator.ge}
RULES = {"ptx/out-of-bounds": "outside", "sync/shared-race": "race"}


class Kernel:
    """Its `program` is a tree of tuples, each with the line that it has in `text`."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines = [
            f"func.func @k(%n: index) attributes {{gpu.kernel, gpu.known_block_size = array<i32: {THREADS}, 1, 1>}} {{",
            f"%tile = memref.alloc() : {TILE}",
            "%t = gpu.thread_id x",
            *(f"%c{number} = arith.constant {number} : index" for number in NUMBERS),
        ]
        self.program = self.block({"%t": True, "%n": False}, depth=0, divergent=False)
        self.text = "\n".join([*self.lines, "return\n}\n"])

    def write(self, text):
        self.lines.append(text.replace("%NEW", f"%v{len(self.lines)}"))
        return len(self.lines) - 1

    def block(self, names, depth, divergent):
        """`names` says of each value whether it may differ between threads."""
        rng, names, steps = self.rng, dict(names), []

        def constant(least=0):
            return f"%c{rng.choice(NUMBERS[least:])}"

        def value():
            return rng.choice([*names, *list(names)[-2:], "%t", constant()])

        for _ in range(rng.randint(2, 6)):
            kind = rng.choice(["compute"] * 3 + ["load", "store"] * 2 + ["barrier"] + ["if", "for"] * (depth < 3))
            left, right = value(), rng.choice([value(), constant()])
            if kind == "compute":
                operation = rng.choice(list(ARITHMETIC))
                right = constant(1) if operation == "remui" else right
                line = self.write(f"%NEW = arith.{operation} {left}, {right} : index")
                names[f"%v{line}"] = names.get(left) or names.get(right)
                steps.append((kind, line, ARITHMETIC[operation], left, right))
            elif kind in ("load", "store"):
                op = "%NEW = memref.load" if kind == "load" else f"memref.store {right},"
                steps.append((kind, self.write(f"{op} %tile[{left}] : {TILE}"), left))
            elif kind == "barrier" and not divergent:
                steps.append((kind, self.write("gpu.barrier")))
            elif kind == "if":
                relation = rng.choice(list(RELATIONS))
                line = self.write(f"%NEW = arith.cmpi {relation}, {left}, {right} : index")
                self.write(f"scf.if %v{line} {{")
                parts = divergent or names.get(left) or names.get(right)
                then = self.block(names, depth + 1, parts)
                self.write("} else {")
                otherwise = self.block(names, depth + 1, parts) if rng.random() < 0.4 else []
                steps.append((kind, self.write("}"), RELATIONS[relation], left, right, then, otherwise))
            elif kind == "for":
                start, end = rng.choice(["%c0", "%c0", "%c1", "%t"]), rng.choice(["%n", constant(), constant()])
                step = rng.choice(["%c1", "%c1", "%c3", "%c32"] if depth == 0 else ["%c13", "%c32"])
                line = self.write(f"scf.for %NEW = {start} to {end} step {step} {{")
                body = self.block(names | {f"%v{line}": start == "%t"}, depth + 1, divergent or start == "%t")
                self.write("}")
                steps.append((kind, line, start, end, step, body))
        return steps

    def faults(self, argument):
        """The lines that run, and those with an index outside the tile or with a part in a race."""
        found, touched = set(), defaultdict(lambda: defaultdict(set))

        def run(steps, thread, values):
            for kind, line, *rest in steps:
                if kind == "compute":
                    values[f"%v{line}"] = rest[0](values[rest[1]], values[rest[2]])
                elif kind == "barrier":
                    values["barriers"] += 1
                elif kind == "if":
                    run(rest[3] if rest[0](values[rest[1]], values[rest[2]]) else rest[4], thread, values)
                elif kind == "for":
                    for values[f"%v{line}"] in range(*(values[name] for name in rest[:3])):
                        run(rest[3], thread, values)
                else:
                    found.update([("runs", line)] + [("outside", line)] * (not 0 <= values[rest[0]] < SIZE))
                    touched[values["barriers"], values[rest[0]]][kind, line].add(thread)

        for thread in range(THREADS):
            run(self.program, thread, {"%t": thread, "%n": argument, "barriers": 0} | {f"%c{n}": n for n in NUMBERS})
        for accesses in touched.values():
            for (kind, line), threads in accesses.items():
                if any(
                    "store" in (kind, other) and len(threads | others) > 1 for (other, _), others in accesses.items()
                ):
                    found.add(("race", line))
        return found


def findings(text):
    document = analysed(text)
    return [(found.code, document.lines.line_of(found.span.start)) for found in document.diagnostics()]


def unproven(kernel):
    """The findings that no run shows. The rules take it that no op is dead code, so those on such ops are left out."""
    left, ran = {(RULES[code], line) for code, line in findings(kernel.text)}, set()
    for argument in (*ARGUMENTS, *range(-2, 110)) if left else ():
        faults = kernel.faults(argument)
        left, ran = left - faults, ran | faults
        if not left:
            break
    return {(fault, line) for fault, line in left if ("runs", line) in ran}


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_each_finding_shows_in_a_run(first):
    kernels = [Kernel(seed) for seed in range(first, first + 30)]
    assert [kernel.text for kernel in kernels if unproven(kernel)] == []
    assert {code for kernel in kernels for code, _ in findings(kernel.text)} == set(RULES)


def test_findings_survive_lowering_to_cf():
    texts = [Kernel(seed).text for seed in range(150)]
    command = [tool("mlir-opt-22"), "--split-input-file", "--convert-scf-to-cf"]
    done = subprocess.run(command, input="// -----\n".join(texts), capture_output=True, text=True, check=True)
    assert "scf." not in done.stdout
    before, after = (
        [Counter(code for code, _ in findings(text)) for text in side]
        for side in (texts, done.stdout.split("// -----"))
    )
    assert [text for text, one, other in zip(texts, before, after, strict=True) if one != other] == []
