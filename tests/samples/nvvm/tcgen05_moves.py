import itertools

from support.samples import Sample

COPIES = {"128x256b": "", "4x256b": "", "128x128b": "", "32x128b": ".warpx4"}.items()
SAMPLES = []

for blocks in (1, 2):
    op = f"nvvm.tcgen05.shift %t {{group = #nvvm.cta_group<cta_{blocks}>}} : !llvm.ptr<6>"
    SAMPLES.append(Sample("%t: !llvm.ptr<6>", op, f"tcgen05.shift.cta_group::{blocks}.down"))

copies = [*COPIES, ("64x128b", ".warpx2::02_13"), ("64x128b", ".warpx2::01_23")]
for (shape, multicast), (blocks, source) in itertools.product(copies, ((1, ""), (2, "b6x16_p32"), (1, "b4x16_p64"))):
    attributes = f"shape = #nvvm.tcgen05_cp_shape<shape_{shape}>, group = #nvvm.cta_group<cta_{blocks}>"
    attributes += f", multicast = #nvvm.tcgen05_cp_multicast<{multicast[1:].replace('::', '_') or 'none'}>"
    attributes += source and f", srcFormat = #nvvm.tcgen05_cp_src_fmt<{source}>"
    opcode = f"tcgen05.cp.cta_group::{blocks}.{shape}{multicast}{source and f'.b8x16.{source}'}"
    SAMPLES.append(Sample("%t: !llvm.ptr<6>, %s: i64", f"nvvm.tcgen05.cp %t, %s {{{attributes}}}", opcode))

for shape, registers in {"16x64b": 1, "16x128b": 2, "16x256b": 4, "32x32b": 1, "16x32bx2": 1}.items():
    attributes = f"{{shape = #nvvm.tcgen05_ldst_shape<shape_{shape}>}}"
    offset, before = (", %half", "%half = llvm.mlir.constant(16 : i64) : i64\n") if shape == "16x32bx2" else ("", "")
    for repeats, packed in ((1, False), (4, True)):
        type_ = "i32" if repeats * registers == 1 else f"vector<{repeats * registers}xi32>"
        load = f"{before}%r = nvvm.tcgen05.ld %t{offset} {'pack' * packed} {attributes} : {type_}"
        store = f"{before}nvvm.tcgen05.st %t, %v{offset} {'unpack' * packed} {attributes} : {type_}"
        size = f"sync.aligned.{shape}.x{repeats}"
        SAMPLES += [
            Sample("%t: !llvm.ptr<6>", load, f"tcgen05.ld.{size}{'.pack::16b' * packed}.b32", type_),
            Sample(f"%t: !llvm.ptr<6>, %v: {type_}", store, f"tcgen05.st.{size}{'.unpack::16b' * packed}.b32"),
        ]
