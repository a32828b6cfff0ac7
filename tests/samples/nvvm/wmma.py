from itertools import cycle, product

from support.matrices import HALVES, wmma_load, wmma_mma, wmma_store

# One form for each requirement. The tests of the family compile the other shapes and types.
FORMS = [
    ((16, 16, 8), "tf32", "f32", (4, "i32"), (4, "i32"), (8, "f32")),
    ((8, 8, 4), "f64", "f64", (1, "f64"), (1, "f64"), (2, "f64")),
    ((16, 16, 16), "f16", "f16", (8, HALVES), (8, HALVES), (4, HALVES)),
    ((32, 8, 16), "f16", "f32", (8, HALVES), (8, HALVES), (8, "f32")),
    ((8, 32, 16), "s8", "s32", (1, "i32"), (4, "i32"), (8, "i32")),
]

SAMPLES = []
variations = zip(cycle(product(("row", "col"), repeat=2)), cycle(((0, ""), (1, ".global"), (3, ".shared"))))
for (shape, element, sums, a, b, c), (layouts, (space, memory)) in zip(FORMS, variations, strict=False):
    size, layout = "m{}n{}k{}".format(*shape), layouts[0]
    for matrix, type_, fragment in (("a", element, a), ("b", element, b), ("c", sums, c)):
        opcode = f".{layout}.{size}{memory}.{type_}"
        SAMPLES.append(wmma_load(shape, matrix, type_, fragment, layout, space, opcode))
    SAMPLES.append(wmma_store(shape, sums, c, layout, space, f".{layout}.{size}{memory}.{sums}"))
    SAMPLES.append(
        wmma_mma(shape, element, sums, a, b, c, layouts=layouts, opcode=f".{'.'.join(layouts)}.{size}.{sums}")
    )
