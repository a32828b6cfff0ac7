from support.samples import Sample

MEMBARS = {"cta": "membar.cta", "cluster": "fence.sc.cluster", "gpu": "membar.gl", "sys": "membar.sys"}
SAMPLES = [
    Sample("", "nvvm.fence.sc.cluster", "fence.sc.cluster"),
    Sample("", "nvvm.fence.mbarrier.init", "fence.mbarrier_init.release.cluster"),
    *(Sample("", f"nvvm.memory.barrier #nvvm.mem_scope<{scope}>", opcode) for scope, opcode in MEMBARS.items()),
]
for order, space in (("acquire", "cluster"), ("release", "cta")):
    attributes, ending = f"{{order = #nvvm.mem_order<{order}>}}", f"{order}.sync_restrict::shared::{space}.cluster"
    SAMPLES += [
        Sample("", f"nvvm.fence.sync_restrict {attributes}", f"fence.{ending}"),
        Sample("", f"nvvm.fence.proxy.sync_restrict {attributes}", f"fence.proxy.async::generic.{ending}"),
    ]
