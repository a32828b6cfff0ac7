from support.samples import Sample

GENERIC, SHARED, REMOTE = "!llvm.ptr", "!llvm.ptr<3>", "!llvm.ptr<7>"
CLUSTER, RELAXED = "scope = #nvvm.mem_scope<cluster>", "relaxed = true"


def sample(name, pointer, operands, opcode, result="", attributes="", typed=True):
    types = [pointer, *({"%n": "i32", "%state": "i64", "predicate = %p": "i1"}[o] for o in operands if typed)]
    body = f"nvvm.mbarrier.{name} {', '.join(['%bar', *operands])} {{{attributes}}} : {', '.join(types)}"
    arguments = f"%bar: {pointer}, %n: i32, %state: i64, %p: i1"
    return Sample(arguments, f"%r = {body} -> {result}" if result else body, f"mbarrier.{opcode}", result)


def orderings(strong):
    """The attributes, and what they add to the instruction's name."""
    return {"": "", CLUSTER: f".{strong}.cluster", RELAXED: ".relaxed.cta", f"{CLUSTER}, {RELAXED}": ".relaxed.cluster"}


SAMPLES = []
for pointer, space in ((GENERIC, ""), (SHARED, ".shared")):
    SAMPLES += [
        sample("init", pointer, ["%n"], f"init{space}.b64"),
        sample("init", pointer, ["%n", "predicate = %p"], f"init{space}.b64"),
        sample("inval", pointer, [], f"inval{space}.b64"),
        sample("arrive.nocomplete", pointer, ["%n"], f"arrive.noComplete{space}.b64", "i64"),
        sample("arrive_drop.nocomplete", pointer, ["%n"], f"arrive_drop.noComplete{space}.b64", "i64"),
        sample("arrive.expect_tx", pointer, ["%n", "predicate = %p"], f"arrive.expect_tx{space}.b64 _"),
        sample("try_wait.parity", pointer, ["%n", "%n"], f"try_wait.parity{space}.b64"),
        sample("arrive", pointer, [], "arrive.shared.b64", "i64"),
        sample("arrive_drop", pointer, [], "arrive_drop.shared.b64", "i64"),
    ]
for pointer, space, result in ((SHARED, ".shared.b64", "i64"), (REMOTE, ".shared::cluster.b64", "")):
    for attributes, order in orderings("release").items():
        for name in ("arrive", "arrive_drop", "arrive.expect_tx", "arrive_drop.expect_tx"):
            SAMPLES.append(sample(name, pointer, ["%n"], name + order + space, result, attributes, "expect" in name))
    for attributes, scope in (("", "cta"), (CLUSTER, "cluster")):
        for name in ("expect_tx", "complete_tx"):
            SAMPLES.append(sample(name, pointer, ["%n"], f"{name}.relaxed.{scope}{space}", "", attributes))
for attributes, order in orderings("acquire").items():
    for phase, parity in (("%state", ""), ("%n", ".parity")):
        SAMPLES += [
            sample("test.wait", SHARED, [phase], f"test_wait{parity}{order}.shared", "i1", attributes),
            sample("try_wait", SHARED, [phase], f"try_wait{parity}{order}.shared", "i1", attributes),
            sample("try_wait", GENERIC, [phase, "%n"], f"try_wait{parity}{order}.shared", "i1", attributes),
        ]
