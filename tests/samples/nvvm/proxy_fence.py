from support.samples import Sample

SAMPLES = [
    Sample("", f"nvvm.fence.proxy {{kind = #nvvm.proxy_kind<{kind}>}}", f"fence.proxy.{kind}")
    for kind in ("alias", "async", "async.global")
]
for space in ("cta", "cluster"):
    attributes = f"kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<{space}>"
    SAMPLES.append(Sample("", f"nvvm.fence.proxy {{{attributes}}}", f"fence.proxy.async.shared::{space}"))
for scope in ("cta", "cluster", "gpu", "sys"):
    acquire = f"%n = llvm.mlir.constant(128 : i32) : i32\nnvvm.fence.proxy.acquire #nvvm.mem_scope<{scope}> %map, %n"
    SAMPLES += [
        Sample(
            "", f"nvvm.fence.proxy.release #nvvm.mem_scope<{scope}>", f"fence.proxy.tensormap::generic.release.{scope}"
        ),
        Sample("%map: !llvm.ptr", acquire, f"fence.proxy.tensormap::generic.acquire.{scope}"),
    ]
