"""Writes uses of the nvvm matrix ops, right or wrong. A fragment is `(number of registers, their type)`.

Every register is an argument of its own, in the order of the op's text.
"""

from support.samples import Sample

HALVES = "vector<2xf16>"


def struct(fragment):
    count, register = fragment
    return f"!llvm.struct<({', '.join([register] * count)})>"


def _names(prefix, fragment):
    return ", ".join(f"%{prefix}{number}" for number in range(fragment[0]))


def _arguments(**fragments):
    return [f"%{name}{number}: {type_}" for name, (count, type_) in fragments.items() for number in range(count)]


def _types(*fragments):
    return ", ".join(type_ for count, type_ in fragments for _ in range(count))


def _shape(m, n, k):
    return f"#nvvm.shape<m = {m}, n = {n}, k = {k}>"


_DEFINITIONS = {
    **dict.fromkeys(["multiplicandAPtxType", "multiplicandBPtxType", "eltype", "eltypeA", "eltypeB"], "mma_type"),
    **dict.fromkeys(["layout", "layoutA", "layoutB"], "mma_layout"),
    "intOverflowBehavior": "mma_int_overflow",
    "b1Op": "mma_b1op",
    "kind": "block_scale_kind",
    "scaleVecSize": "scale_vec_size",
    "blockScaleFormat": "block_scale_format",
    "frag": "mma_frag",
    "eltType": "ld_st_matrix_elt_type",
}


def _dictionary(*entries, **cases):
    enums = [f"{name} = #nvvm.{_DEFINITIONS[name]}<{case}>" for name, case in cases.items() if case]
    return "{" + ", ".join([*filter(None, entries), *enums]) + "}"


def mma(op, shape, types, a, b, c, d=None, *, opcode="", ordered=False, selector=0, **cases):
    """`op` is such as "sp.sync", and `types` the PTX types of A and B, of which None is left out."""
    arguments, result = _arguments(a=a, b=b, c=c), struct(d or c)
    text = f"%r = nvvm.mma.{op} A[{_names('a', a)}] B[{_names('b', b)}] C[{_names('c', c)}] "
    if op == "sync":
        cases = {"layoutA": "row", "layoutB": "col"} | cases
    if op.startswith("sp."):
        arguments.append("%metadata: i32")
        text = f"%selector = llvm.mlir.constant({selector} : i32) : i32\n{text}"
        text += "sparseMetadata[%metadata] selector[%selector] "
    if op.endswith("block_scale"):
        arguments += ["%sa: i32, %ba: i16, %ta: i16, %sb: i32, %bb: i16, %tb: i16"]
        text += "scaleA[%sa, %ba, %ta] scaleB[%sb, %bb, %tb] "
    cases |= {"multiplicandAPtxType": types[0], "multiplicandBPtxType": types[1]}
    text += _dictionary(f"shape = {_shape(*shape)}", "orderedMetadata" * ordered, **cases)
    return Sample(", ".join(arguments), f"{text} : ({a[1]}, {b[1]}, {c[1]}) -> {result}", opcode, result)


def _tile(tile, element, layout, *entries):
    shape = f"shape = #nvvm.ld_st_matrix_shape<m = {tile[0]}, n = {tile[1]}>"
    return _dictionary(shape, *entries, eltType=element, layout=layout)


def ldmatrix(tile, element, layout, tiles, registers, opcode=""):
    result = "i32" if registers == 1 else struct((registers, "i32"))
    attributes = _tile(tile, element, layout, f"num = {tiles} : i32")
    return Sample(
        "%p: !llvm.ptr<3>", f"%r = nvvm.ldmatrix %p {attributes} : (!llvm.ptr<3>) -> {result}", opcode, result
    )


def stmatrix(tile, element, layout, tiles, opcode=""):
    sources = (tiles, "i32")
    text = f"nvvm.stmatrix %p, {_names('x', sources)} {_tile(tile, element, layout)} : !llvm.ptr<3>, {_types(sources)}"
    return Sample(", ".join(["%p: !llvm.ptr<3>", *_arguments(x=sources)]), text, opcode)


def _wmma(shape, **cases):
    return _dictionary(*(f"{name} = {size} : i32" for name, size in zip("mnk", shape, strict=True)), **cases)


def wmma_load(shape, matrix, element, fragment, layout="row", space=3, opcode=""):
    result, pointer = fragment[1] if fragment == (1, "f64") else struct(fragment), f"!llvm.ptr<{space}>"
    attributes = _wmma(shape, frag=matrix, eltype=element, layout=layout)
    text = f"%r = nvvm.wmma.load %p, %stride {attributes} : ({pointer}) -> {result}"
    return Sample(f"%p: {pointer}, %stride: i32", text, opcode, result)


def wmma_store(shape, element, fragment, layout="row", space=3, opcode=""):
    attributes, pointer = _wmma(shape, eltype=element, layout=layout), f"!llvm.ptr<{space}>"
    text = f"nvvm.wmma.store %p, %stride, {_names('x', fragment)} {attributes} : {pointer}, {_types(fragment)}"
    return Sample(", ".join([f"%p: {pointer}, %stride: i32", *_arguments(x=fragment)]), text, opcode)


def wmma_mma(shape, element, accumulator, a, b, c, d=None, layouts=("row", "col"), opcode=""):
    attributes = _wmma(shape, eltypeA=element, eltypeB=accumulator, layoutA=layouts[0], layoutB=layouts[1])
    operands, result = f"{_names('a', a)}, {_names('b', b)}, {_names('c', c)}", struct(d or c)
    text = f"%r = nvvm.wmma.mma {operands} {attributes} : ({_types(a, b, c)}) -> {result}"
    return Sample(", ".join(_arguments(a=a, b=b, c=c)), text, opcode, result)


def wgmma(shape, types, d, *, scales=("one", "one", "one"), layouts=("row", "col"), overflow="", opcode=""):
    """`types` and `scales` are those of D, A and B."""
    result = struct(d)
    text = f"%r = nvvm.wgmma.mma_async %a, %b, %d, {_shape(*shape)}, "
    text += f"D [<{types[0]}>, <{scales[0]}>{overflow and f', <{overflow}>'}], "
    text += f"A [<{types[1]}>, <{scales[1]}>, <{layouts[0]}>], B [<{types[2]}>, <{scales[2]}>, <{layouts[1]}>]"
    return Sample(f"%a: i64, %b: i64, %d: {result}", f"{text} : {result} -> {result}", opcode, result)
