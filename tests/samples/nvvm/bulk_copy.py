from support.samples import Sample

ARGUMENTS = "%far: !llvm.ptr<7>, %near: !llvm.ptr<3>, %g: !llvm.ptr<1>, %bar: !llvm.ptr<3>, %n: i32, %m: i16, %h: i64"
SIGNAL = "mbarrier::complete_tx::bytes"
COPIES = {
    "commit.group": "commit_group",
    "wait_group 2": "wait_group \t2",
    "wait_group 0 {read}": "wait_group.read \t0",
    "shared.cluster.shared.cta %far, %near, %bar, %n : !llvm.ptr<7>, !llvm.ptr<3>": "shared::cluster.shared::cta",
}
for hint, hinted in (("", ""), ("l2_cache_hint = %h", ".L2::cache_hint")):
    COPIES |= {
        f"shared.cluster.global %far, %g, %bar, %n {hint} : !llvm.ptr<7>, !llvm.ptr<1>": (
            f"shared::cluster.global.{SIGNAL}{hinted} "
        ),
        f"shared.cluster.global %far, %g, %bar, %n multicast_mask = %m {hint} : !llvm.ptr<7>, !llvm.ptr<1>": (
            f"shared::cluster.global.{SIGNAL}.multicast::cluster{hinted} "
        ),
        f"shared.cluster.global %near, %g, %bar, %n {hint} : !llvm.ptr<3>, !llvm.ptr<1>": (
            f"shared::cta.global.{SIGNAL}{hinted} "
        ),
        f"global.shared.cta %g, %near, %n {hint} : !llvm.ptr<1>, !llvm.ptr<3>": (
            f"global.shared::cta.bulk_group{hinted} "
        ),
        f"global.shared.cta %g, %near, %n {hint} byte_mask = %m : !llvm.ptr<1>, !llvm.ptr<3>": (
            f"global.shared::cta.bulk_group{hinted}.cp_mask "
        ),
        f"prefetch %g, %n {hint} : !llvm.ptr<1>": f"prefetch.L2.global{hinted} ",
    }
SAMPLES = [Sample(ARGUMENTS, f"nvvm.cp.async.bulk.{op}", f"cp.async.bulk.{opcode}") for op, opcode in COPIES.items()]
SAMPLES += [
    Sample("%p: !llvm.ptr, %n: i64", "nvvm.st.bulk %p, size = %n : !llvm.ptr", "st.bulk \t["),
    Sample("%p: !llvm.ptr<3>, %n: i64", "nvvm.st.bulk %p, size = %n, init = 0 : !llvm.ptr<3>", "st.bulk.shared::cta"),
]
