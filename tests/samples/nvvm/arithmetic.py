import itertools

from support.samples import Sample

WORDS = "%s: i32, %lo: i32, %hi: i32"
SAMPLES = [Sample("%x: f32", "%r = nvvm.rcp.approx.ftz.f %x : f32", "rcp.approx.ftz.f32", "f32")]
for modes, sources in ((("default", "f4e", "b4e"), "%lo, %hi"), (("rc8", "ecl", "ecr", "rc16"), "%lo")):
    for mode in modes:
        body = f"%r = nvvm.prmt #nvvm.permute_mode<{mode}> %s, {sources} : i32"
        SAMPLES.append(Sample(WORDS, body, f"prmt.b32.{mode} ".replace(".default", ""), "i32"))
for a, b in itertools.product(("signed", "unsigned"), repeat=2):
    for ways, type_, attribute, opcode in (
        (4, "vector<4xi8>", "", "dp4a"),
        (2, "vector<2xi16>", "{b_hi = false}", "dp2a.lo"),
        (2, "vector<2xi16>", "{b_hi = true}", "dp2a.hi"),
    ):
        body = f"%r = nvvm.dot.accumulate.{ways}way %a <{a}>, %b <{b}>, %c {attribute} : {type_}, vector<4xi8>"
        SAMPLES.append(Sample(f"%a: {type_}, %b: vector<4xi8>, %c: i32", body, f"{opcode}.{a[0]}32.{b[0]}32", "i32"))
