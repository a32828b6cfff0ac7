"""Op instances in generic form, drawn from a release's catalog."""

import re
from functools import cache
from typing import NamedTuple

from nvvm_lsp.catalog.constraints import satisfies
from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.ir.attributes import EnumAttr
from nvvm_lsp.syntax.reader import Reader
from support.fixtures import analysed, function, pinned

TOOLS = toolchain("22")
SCALARS = ["i1", "i8", "i16", "i32", "i64", "i128", "index", "f16", "bf16", "f32", "f64"]
SMALL_FLOATS = ["f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E4M3FN", "f8E5M2", "f8E8M0FNU"]
TILES = [
    "memref<64x64xf16, 3>",
    "memref<64x32xf32, 3>",
    "memref<128xf32>",
    "memref<64x64xf32, 3>",
    "memref<?x8xf16, 3>",
]
MAP = "!nvgpu.tensormap.descriptor<tensor = {}, swizzle = {}, l2promo = none, oob = zero, interleave = none>"
TYPES = [
    *SCALARS,
    *(f"!llvm.ptr<{space}>" for space in (0, 1, 3, 4, 5, 6, 7)),
    *(
        f"vector<{shape}x{element}>"
        for shape in ("2", "4", "8", "2x2", "4x2")
        for element in ("i8", "i16", "i32", "f16", "bf16", "f32")
    ),
    *(
        f"!llvm.struct<({', '.join([member] * count)})>"
        for member in ("i32", "f32", "vector<2xf16>")
        for count in (2, 4, 8)
    ),
    *("!llvm.struct<(i32, i1)>", "!llvm.struct<(f32, i1)>", "memref<*xf32>", *TILES),
    *(MAP.format(tile, swizzle) for tile in TILES for swizzle in ("none", "swizzle_128b")),
    *(f"!nvgpu.warpgroup.descriptor<tensor = {tile}>" for tile in TILES),
    *(
        f"!nvgpu.warpgroup.accumulator<fragmented = vector<{shape}>>"
        for shape in ("64x64xf32", "128x64xf16", "32x8xf32")
    ),
    *("!nvgpu.device.async.token", "!nvgpu.mbarrier.token", "!nvgpu.mbarrier.group<memorySpace = 3>"),
]
NUMBERS = [-1, 0, 1, 2, 3, 4, 8, 16, 24, 32, 64, 128, 256, 264]


class Instance(NamedTuple):
    """Types and attributes as text, by their names in the catalog."""

    name: str
    operands: dict
    results: dict
    attributes: dict
    release: str = "22"

    def text(self):
        types = [type_ for group in self.operands.values() for type_ in group]
        attributes = dict(self.attributes)
        if "operand-segments" in toolchain(self.release).catalog.op(self.name).traits:
            attributes["operandSegmentSizes"] = (
                f"array<i32: {', '.join(str(len(group)) for group in self.operands.values())}>"
            )
        properties = ", ".join(f"{name} = {value}" for name, value in attributes.items())
        properties = properties and f"<{{{properties}}}>"
        results = ", ".join(type_ for group in self.results.values() for type_ in group)
        operands = ", ".join(f"%a{n}" for n in range(len(types)))
        op = f'"{self.name}"({operands}) {properties} : ({", ".join(types)}) -> ({results})'
        return pinned(self.release, function(", ".join(f"%a{n}: {type_}" for n, type_ in enumerate(types)), op))


@cache
def fitting_types(spec):
    return [text for text in TYPES if satisfies(Reader(TOOLS.language, text, 0, len(text), {}).type(), spec.constraint)]


def draw_types(random, spec):
    count = {"single": 1, "optional": random.randint(0, 1), "variadic": random.randint(0, 5)}[spec.arity]
    return [random.choice(fitting_types(spec) or TYPES if random.random() < 0.95 else TYPES)] * count


def draw_attribute(random, spec, catalog):
    number, definition = random.choice(NUMBERS), spec.definition and catalog.attribute(spec.definition)
    if random.random() < 0.03:
        return random.choice(["unit", '"text"', f"{number} : i8", "#nvvm.mem_scope<cta>"])
    if spec.enum:
        return definition.spelling(random.choice(list(spec.enum.cases)))
    if spec.constraint[0] == "any" and spec.constraint[1][0] == "named":  # one of several enums
        definition = catalog.attribute(random.choice(spec.constraint[1:])[1])
        return definition.spelling(random.choice(list(definition.parameters["value"].enum.cases)))
    if spec.definition == "llvm.constant_range":
        return f"#llvm.constant_range<i32, {number}, {random.choice(NUMBERS)}>"
    if definition:
        return f"#{definition.name}<{', '.join(f'{name} = {random.choice([4, 8, 8, 16, 16, 32, 64])}' for name in definition.parameters)}>"
    if spec.type:
        return random.choice(["true", "false"]) if spec.type == "i1" else f"{number} : {spec.type}"
    shape = f"[{', '.join(str(random.choice([4, 8, 16, 32])) for _ in range(random.choice([3, 3, 3, 3, 0, 2])))}]"
    by_kind = {
        "unit": "unit",
        "string": '"mov.b32 %0, 0;"',
        "type-attr": random.choice([*SMALL_FLOATS, "f16"]),
        "array-attr": shape,
    }
    return next(text for kind, text in by_kind.items() if f"'{kind}'" in str(spec.constraint))


def from_catalog(random, name, release="22"):
    catalog = toolchain(release).catalog
    spec = catalog.op(name)
    present = [a for a in spec.attributes.values() if random.random() < (0.5 if a.optional else 0.98)]
    operands, results = (
        {v.name: draw_types(random, v) for v in values.values()} for values in (spec.operands, spec.results)
    )
    return Instance(name, operands, results, {a.name: draw_attribute(random, a, catalog) for a in present}, release)


@cache
def valid_instance(sample):
    op = [op.statement for op in analysed(sample.text()).sections[0].walk() if op.name == sample.op][-1]
    catalog = toolchain(sample.release).catalog
    spec = catalog.op(op.name)

    def spelt(value):
        is_enum = isinstance(value, EnumAttr)
        return catalog.attribute(value.definition).spelling(value.cases[0]) if is_enum else str(value)

    operands, results = (
        {name: list(map(str, op.types_of(name))) for name in groups} for groups in (spec.operands, spec.results)
    )
    attributes = {name: spelt(value) for name, value in op.attributes.items()}
    return Instance(op.name, operands, results, attributes, sample.release)


def near_valid(random, valid):
    """A valid instance with one part drawn anew, which reaches the rules that a random one seldom does."""
    other = from_catalog(random, valid.name, valid.release)
    parts = [
        (part, name)
        for part in ("operands", "results", "attributes")
        for name in getattr(valid, part) | getattr(other, part)
    ]
    if not parts:
        return valid
    part, name = random.choice(parts)
    changed = getattr(valid, part) | {name: getattr(other, part).get(name)}
    return valid._replace(**{part: {key: value for key, value in changed.items() if value is not None}})


def gpu_ops(release="22"):
    catalog = toolchain(release).catalog
    return catalog.op_names("nvvm") + catalog.op_names("nvgpu")


def carried(instance, release):
    """Only the parts that the other release has, so it is often valid there too. None where it lacks the op."""
    catalog = toolchain(release).catalog
    spec = catalog.op(instance.name)
    if spec is None:
        return None
    operands, results = (
        {name: groups.get(name, []) for name in names}
        for groups, names in ((instance.operands, spec.operands), (instance.results, spec.results))
    )
    attributes = {name: value for name, value in instance.attributes.items() if name in spec.attributes}
    for name, value in attributes.items():
        if (attribute := spec.attributes[name]).enum and (case := re.search(r"([\w.:]+)>$", value)):
            attributes[name] = catalog.attribute(attribute.definition).spelling(case[1])
    return Instance(instance.name, operands, results, attributes, release)
