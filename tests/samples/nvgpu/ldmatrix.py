from support.samples import Sample


def _load(tiles, row, element, transpose=False):
    memref, result = f"memref<32x32x{element}, 3>", f"vector<{tiles}x{row}x{element}>"
    options = f"numTiles = {tiles} : i32, transpose = {str(transpose).lower()}"
    return Sample(
        f"%tile: {memref}, %i: index",
        f"%r = nvgpu.ldmatrix %tile[%i, %i] {{{options}}} : {memref} -> {result}",
        f"ldmatrix.sync.aligned.m8n8.x{tiles}{'.trans' * transpose}.shared.b16",
        result,
    )


SAMPLES = [
    *(_load(tiles, 2, "f16", transpose) for tiles in (1, 2, 4) for transpose in (False, True)),
    *(_load(2, row, element) for row, element in ((1, "f32"), (2, "bf16"), (4, "i8"), (4, "f8E4M3FN"), (8, "i4"))),
]
