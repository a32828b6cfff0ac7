from support.samples import Sample

SAMPLES = []


def add(arguments, op, opcode):
    SAMPLES.append(Sample(arguments, f"nvvm.tcgen05.{op}", f"tcgen05.{opcode}"))


for kind in ("before", "after"):
    add("", f"fence #nvvm.tcgen05_fence<{kind}>", f"fence::{kind}_thread_sync")
for kind, spelt in (("load", "ld"), ("store", "st")):
    add("", f"wait #nvvm.tcgen05_wait<{kind}>", f"wait::{spelt}")
for blocks in (1, 2):
    group, spelt = f"{{group = #nvvm.cta_group<cta_{blocks}>}}", f"cta_group::{blocks}"
    add("", f"relinquish_alloc_permit {group}", f"relinquish_alloc_permit.{spelt}")
    add("%t: !llvm.ptr<6>, %n: i32", f"dealloc %t, %n {group} : !llvm.ptr<6>, i32", f"dealloc.{spelt}")
    for pointer, space in (("!llvm.ptr", ""), ("!llvm.ptr<3>", ".shared::cta"), ("!llvm.ptr<7>", "")):
        arguments, arrive = f"%p: {pointer}, %n: i32, %m: i16", f"commit.{spelt}.mbarrier::arrive::one.shared::cluster"
        add(arguments, f"alloc %p, %n {group} : {pointer}, i32", f"alloc.{spelt}.sync.aligned{space}.b32")
        add(arguments, f"commit %p {group} : {pointer}", f"{arrive}.b64")
        add(arguments, f"commit %p, multicast_mask = %m {group} : {pointer}, i16", f"{arrive}.multicast::cluster")
