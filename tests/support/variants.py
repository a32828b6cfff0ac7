"""Many small variations of one op, for `mlir-opt` to judge."""

import itertools
import re

from support.fixtures import function


def variants(template):
    """Every text that the template allows; `«a|b»` is a choice."""
    parts = re.split(r"«(.*?)»", template, flags=re.DOTALL)
    choices = [part.split("|") if position % 2 else [part] for position, part in enumerate(parts)]
    return ["".join(chosen) for chosen in itertools.product(*choices)]


def in_functions(template):
    """The variants of an op, each in a function. `%x@T@` is an argument of type T, and `$x` repeats that type.

    `%i` and `%j` are indices.
    """
    for text in variants(template):
        types = dict(re.findall(r"%(\w+)@(.*?)@", text))
        body = re.sub(r"\$(\w+)", lambda match, types=types: types[match[1]], re.sub(r"@.*?@", "", text))
        yield function(", ".join(["%i: index, %j: index", *(f"%{name}: {t}" for name, t in types.items())]), body)
