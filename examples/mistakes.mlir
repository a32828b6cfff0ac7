// Five mistakes, each reported once: try `nvvm-lsp check examples/mistakes.mlir`.
// nvvm-lsp: target=sm_80

llvm.func @mistakes(%shared: !llvm.ptr<3>, %global: !llvm.ptr<1>, %mask: i32, %pred: i1) {
  %bits = nvvm.vote.sync ballot %mask, %pred -> i1
  nvvm.cp.async.shared.global %shared, %global, 8, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
  nvvm.cp.async.commit_group
  nvvm.bar.warp.sync %lanes : i32
  nvvm.fence.proxy.release #nvvm.mem_scope<gpu>
  llvm.return
}
