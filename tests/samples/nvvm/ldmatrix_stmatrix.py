from support.matrices import ldmatrix, stmatrix

PADDED = ("b8x16.b6x16_p32", "b8x16.b4x16_p64")
LOADS = [((8, 8), "b16", "row"), ((8, 8), "b16", "col")]
LOADS += [((8, 16), element, "row") for element in PADDED] + [((16, 16), element, "col") for element in ("b8", *PADDED)]
STORES = [((8, 8), "b16", "row"), ((8, 8), "b16", "col"), ((16, 8), "b8", "col")]


def suffix(tile, element, layout, tiles):
    return f"sync.aligned.m{tile[0]}n{tile[1]}.x{tiles}{'.trans' * (layout == 'col')}.shared.{element}"


SAMPLES = [
    ldmatrix(*form, tiles, registers, f"ldmatrix.{suffix(*form, tiles)}")
    for form in LOADS
    for tiles, registers in (((1, 2), (2, 4)) if form[0] == (16, 16) else ((1, 1), (2, 2), (4, 4)))
]
SAMPLES += [stmatrix(*form, tiles, f"stmatrix.{suffix(*form, tiles)}") for form in STORES for tiles in (1, 2, 4)]
