from support.samples import Sample

SAMPLES = []
ARRIVE, A_READ = "mbarrier::arrive::one", ".sync_restrict::shared::read::mma::a"


def add(arguments, op, opcode):
    SAMPLES.append(Sample(arguments, f"nvvm.tcgen05.{op}", f"tcgen05.{opcode}"))


for blocks, pointer, is_shared in ((1, "!llvm.ptr", False), (2, "!llvm.ptr<3>", True), (2, "!llvm.ptr<7>", False)):
    arguments = f"%p: {pointer}, %t: !llvm.ptr<6>, %n: i32, %m: i16"
    group, spelt = f"group = <cta_{blocks}>", f"cta_group::{blocks}"
    alloc = f"alloc.exclusive.{spelt}.sync.aligned{'.shared::cta' * is_shared}.b32"
    add(arguments, f"alloc %p, %n, {group} exclusive = true : {pointer}, i32", alloc)
    add(arguments, f"dealloc %t, %n, {group} exclusive = true : !llvm.ptr<6>, i32", f"dealloc.exclusive.{spelt}")
    commit, early = f"commit.{spelt}.{ARRIVE}{'.shared::cluster' * is_shared}", f"{group} smem_a_read = true"
    add(arguments, f"commit %p {early} : {pointer}", f"{commit}{A_READ}.b64")
    add(
        arguments,
        f"commit %p, multicast_mask = %m {early} : {pointer}, i16",
        f"{commit}{A_READ}.multicast::cluster.b64",
    )
    add(arguments, f"commit %p, multicast_mask = %n {group} : {pointer}, i32", f"{commit}.multicast::cluster::32b")
add(arguments, f"commit %p, multicast_mask = %n {early} : {pointer}, i32", f"{commit}{A_READ}.multicast::cluster::32b")
