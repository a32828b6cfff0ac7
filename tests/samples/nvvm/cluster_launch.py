from support.samples import Sample

POINTERS = "%response: !llvm.ptr<3>, %bar: !llvm.ptr<3>"
CANCEL = "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes"
QUERIES = {"is_canceled": ("is_canceled", "i1")}
QUERIES |= {f"get_first_cta_id_{axis}": (f"get_first_ctaid::{axis}", "i32") for axis in "xyz"}
SAMPLES = [
    Sample(POINTERS, "nvvm.clusterlaunchcontrol.try.cancel %response, %bar", f"{CANCEL}.b128"),
    Sample(POINTERS, "nvvm.clusterlaunchcontrol.try.cancel multicast, %response, %bar", f"{CANCEL}.multicast"),
]
for query, (spelt, result) in QUERIES.items():
    op = f"%r = nvvm.clusterlaunchcontrol.query.cancel query = {query}, %response : {result}"
    SAMPLES.append(Sample("%response: i128", op, f"clusterlaunchcontrol.query_cancel.{spelt}", result))
