"""Runs one thread of a PTX function on made-up data, and records each GPU instruction with its operands' values.

Two functions with equal traces give the GPU the same instructions and data, however each spells its arithmetic,
moves and branches. An instruction that is not interpreted here gives results that depend on its operands alone.
"""

import operator
import re
import zlib
from itertools import cycle

_STATEMENT = re.compile(r"([\w$]+):\s|(?:@(!?)(\S+)\s+)?([a-z][\w.:]*)([^;]*);|\.[^;]*;")
_OPERAND = re.compile(r"\[[^\]]*\]|\{[^}]*\}|[^,\s][^,]*")
_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.floordiv}
_ARITHMETIC |= {"and": operator.and_, "or": operator.or_, "xor": operator.xor, "not": operator.invert}
_ARITHMETIC |= {"shl": operator.lshift, "shr": operator.rshift, "rem": operator.mod, "neg": operator.neg}
_ARITHMETIC |= {"mad": lambda a, b, c: a * b + c, "selp": lambda a, b, chosen: a if chosen else b}
_ARITHMETIC |= {"bfe": lambda a, start, width: a >> start & (1 << width) - 1, "cvt": int, "cvta": int}
_INTEGER_TYPES = re.compile(r"(?:\.(?:lo|wide|to|global|shared(?:::\w+)?|local|const|param))*(?:\.(?:[usb]\d+|pred))+")
_MOST_STEPS = 10_000


def _made_up(*key):
    return zlib.crc32(repr(key).encode()) * 0x9E3779B97F4A7C15 >> 24 & (1 << 64) - 1


def _width(type_):
    return 1 if type_ == "pred" else int(re.search(r"\d+", type_)[0])


def _signed(value, type_):
    value &= (1 << _width(type_)) - 1
    return value - (value >> _width(type_) - 1 << _width(type_)) if type_[0] == "s" else value


def _names(operand):
    return re.findall(r"[^{}|,\s]+", operand)


class Thread:
    """With `flipped`, every bit of the parameters and of memory is the opposite, so each flag is tried both ways."""

    def __init__(self, function, index, *, flipped):
        self.instructions, self.memory = [], {}
        self._registers, self._flip = {"%tid.x": index}, 0xFF * flipped
        self._answers = cycle([0, 0, 1])  # a wait fails twice before it succeeds
        self._predicates = set(re.findall(r"\.reg\s+\.pred\s+(\w+)", function))
        body = re.sub(r"//.*|^\s*\.loc\s.*", "", function[function.index("{") :], flags=re.MULTILINE)
        self._run(_STATEMENT.findall(body))

    def _run(self, statements):
        position = 0
        for _ in range(_MOST_STEPS):
            if position == len(statements):  # after `exit` or `trap`
                return
            _, negated, guard, opcode, operands = statements[position]
            position += 1
            if not opcode or (guard and bool(self._value(guard)) == bool(negated)):
                continue
            if opcode == "ret":
                return
            if opcode.startswith("bra"):
                position = next(at for at, (label, *_) in enumerate(statements) if label == operands.strip())
            else:
                self._execute(opcode, [operand.strip() for operand in _OPERAND.findall(operands)])
        self.instructions.append("never ends")

    def _value(self, text):
        if text in self._registers:
            return self._registers[text]
        if re.fullmatch(r"-?\d+|0x[0-9A-Fa-f]+U?|0[fd][0-9A-F]+", text):
            return int(text[2:].rstrip("U"), 16) if text[1:2].isalpha() else int(text)
        base, plus, offset = text.partition("+")
        return self._value(base) + int(offset) if plus else _made_up(re.sub(r"^sample\d+", "", text)) & 0xFFFFFF00

    def _set(self, name, value, width=128):
        self._registers[name] = value & (1 << width) - 1

    def _execute(self, opcode, operands):
        stem, *parts = opcode.split(".")
        if stem in ("ld", "st") and not {"bulk", "async"} & set(parts):
            self._access(stem, parts[-1], *operands)
        elif stem == "mov":
            self._move(_width(parts[-1]), *map(_names, operands))
        elif stem == "setp":
            left, right = (_signed(self._value(operand), parts[-1]) for operand in operands[1:])
            self._set(operands[0], getattr(operator, parts[0])(left, right))
        elif opcode == "prmt.b32":
            low, high, selector = (self._value(operand) & 0xFFFFFFFF for operand in operands[1:])
            picked = ((high << 32 | low) >> 8 * (selector >> 4 * n & 7) & 0xFF for n in range(4))
            self._set(operands[0], int.from_bytes(bytes(picked), "little"))
        elif stem in _ARITHMETIC and _INTEGER_TYPES.fullmatch(opcode, len(stem)):
            values = [_signed(self._value(operand), parts[-1]) for operand in operands[1:]]
            if opcode.startswith("mad.wide"):
                values[2] = self._value(operands[3])
            width = _width(parts[-2] if stem == "cvt" else parts[-1]) * (2 if "wide" in parts else 1)
            self._set(operands[0], _ARITHMETIC[stem](*values), width)
        else:
            self._record(opcode, operands)

    def _move(self, width, targets, sources):
        part = width // len(sources)
        whole = sum((self._value(name) & (1 << part) - 1) << part * at for at, name in enumerate(sources))
        for at, name in enumerate(targets):
            self._set(name, whole >> width // len(targets) * at, width // len(targets))

    def _access(self, stem, type_, first, second):
        names, address = (first, second) if stem == "ld" else (second, first)
        size, start = _width(type_) // 8, self._value(address.strip("[]"))
        for at, name in enumerate(_names(names)):
            places = range(start + at * size, start + (at + 1) * size)
            if stem == "st":
                self.memory.update(zip(places, (self._value(name) % 256**size).to_bytes(size, "little"), strict=True))
            else:
                data = bytes(self.memory.get(place, _made_up(place) & 0xFF ^ self._flip) for place in places)
                self._set(name, int.from_bytes(data, "little"))

    def _record(self, opcode, operands):
        """An instruction's results come first. They are its inputs too where they already have a value."""
        results = [name for name in _names(operands[0]) if name[0] != "["] if operands else []
        flags = [name for name in results if name.startswith("%p") or name in self._predicates]
        results = [name for name in results if not name.lstrip("-")[0].isdigit() and operands[0][0] != "["]
        names = [name for operand in operands for name in _names(operand.strip("[]"))]
        inputs = [name for name in names if name not in flags and (name not in results or name in self._registers)]
        entry = (_spelling(opcode), [self._value(name) & 0xFFFFFFFF for name in inputs])
        self.instructions.append(entry)
        for at, name in enumerate(results):
            if name not in self._registers or name in flags:
                self._set(name, next(self._answers) if name in flags else _made_up(entry, at))


def _spelling(opcode):
    """Without the qualifiers that only repeat a default, and in one order."""
    return sorted(part for part in opcode.replace("::cta", "").split(".") if part != "tile")


def trace(function, first_thread=0):
    threads = [Thread(function, first_thread + 37, flipped=False), Thread(function, first_thread + 90, flipped=True)]
    return [(thread.instructions, thread.memory) for thread in threads]
