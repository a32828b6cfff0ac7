from support.samples import Sample

F8, F6, F4 = {"f8E4M3FN": "e4m3", "f8E5M2": "e5m2"}, {"f6E2M3FN": "e2m3", "f6E3M2FN": "e3m2"}, {"f4E2M1FN": "e2m1"}
BYTES, BRAINS = "vector<2xi8>", "vector<2xbf16>"
SCALED = ".scaled::n2::ue8m0"
SAMPLES = []


def add(source, op, opcode, result):
    SAMPLES.append(Sample(f"%a: {source}, %b: {source}, %scale: i16", f"%r = nvvm.convert.{op}", opcode, result))


for bits, formats, packed in ((8, F8, "i16"), (6, F6, BYTES), (4, F4, "i8")):
    # The last format of each width stands for the others in the variants with options.
    for name, spelt in formats.items():
        is_last = name == list(formats)[-1]
        variants = [("rn", "", ""), ("rz", "", ""), ("rn", "relu = true pzo = true", ".relu.pzo")]
        for rounding, flags, modifiers in variants if is_last else variants[:1]:
            for source in ("f32", "f16", "bf16"):
                if rounding == "rn" and not flags and (source == "f32" or (source, bits) == ("f16", 8)):
                    continue  # MLIR 22 has these
                has_sat = bits == 8 and source != "f16"
                options = (
                    f"{f'rnd = <{rounding}>' * (has_sat or rounding != 'rn')} {'sat = <satfinite>' * has_sat} {flags}"
                )
                opcode, stem = f"cvt.{rounding}.satfinite{modifiers}.{spelt}x2.{source}", f"{source}x2.to.f{bits}x2"
                if source == "f32":
                    add("f32", f"{stem} %a, %b {options} : {packed} ({name})", opcode, packed)
                else:
                    pair = f"vector<2x{source}>"
                    add(pair, f"{stem} %a {options} : {pair} -> {packed} ({name})", f"{opcode}x2", packed)

        source = "i8" if bits == 4 else BYTES
        variants = [("", ""), ("scale_factor = %scale sat = <satfinite> relu = true", f".relu.satfinite{SCALED}")]
        for options, modifiers in variants if is_last else variants[:1]:
            op = f"f{bits}x2.to.bf16x2 %a {options} : {source} ({name}) -> {BRAINS}"
            add(source, op, f"cvt.rn{modifiers}.bf16x2.{spelt}x2", BRAINS)

for half in ("f16", "bf16"):
    for options, modifiers in (("rnd = <rn>", "rn"), ("rnd = <rz> sat = <satfinite> relu = true", "rz.relu.satfinite")):
        pair = f"vector<2x{half}>"
        add("f32", f"f32x2.to.{half}x2 %a, %b {options} pzo = true : {pair}", f"cvt.{modifiers}.pzo.{half}x2.f32", pair)

for options, modifiers, packed in (("", "", "i16"), ("scale_factor = %scale relu = true", f".relu{SCALED}", BYTES)):
    opcode = f"cvt.rn.satfinite{modifiers}.s2f6x2"
    add("f32", f"f32x2.to.s2f6x2 %a, %b {options} : {packed}", f"{opcode}.f32", packed)
    add(BRAINS, f"bf16x2.to.s2f6x2 %a {options} : {BRAINS} -> {packed}", f"{opcode}.bf16x2", packed)
    add(BYTES, f"s2f6x2.to.bf16x2 %a {options} : {BYTES} -> {BRAINS}", f"cvt.rn{modifiers}.bf16x2.s2f6x2", BRAINS)
add(BYTES, f"s2f6x2.to.bf16x2 %a sat = <satfinite> : {BYTES} -> {BRAINS}", "cvt.rn.satfinite.bf16x2.s2f6x2", BRAINS)
