from support.samples import Sample

SAMPLES = [
    Sample("", "nvvm.cp.async.commit.group", "cp.async.commit_group"),
    Sample("", "nvvm.cp.async.wait.group 2", "cp.async.wait_group \t2"),
]
for cache, size in (("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)):
    for operand, type_, ending in (("", "", ";"), (", %n", ", i32", ", %r")):
        copy = f"%to, %from, {size}, cache = {cache}{operand} : !llvm.ptr<3>, !llvm.ptr<1>{type_}"
        arguments = "%to: !llvm.ptr<3>, %from: !llvm.ptr<1>, %n: i32"
        SAMPLES.append(Sample(arguments, f"nvvm.cp.async.shared.global {copy}", f"], {size}{ending}"))
for pointer, space in (("!llvm.ptr", ""), ("!llvm.ptr<3>", ".shared")):
    for attribute, suffix in (("", ""), ("{noinc = true}", ".noinc")):
        arrive = f"nvvm.cp.async.mbarrier.arrive %bar {attribute} : {pointer}"
        SAMPLES.append(Sample(f"%bar: {pointer}", arrive, f"cp.async.mbarrier.arrive{suffix}{space}.b64"))
