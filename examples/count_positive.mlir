// Adds to *count how many of the elements in[i] are above 0, with one atomic for each warp.
// Launch one thread for each element, in blocks whose size is a multiple of 32.
// There is no target here, so `nvvm-lsp lower` picks the oldest chip that has every op.

// nvvm-lsp: run --grid 4 --block 64 --arg f32[256] --arg i32[1]=0
llvm.func @count_positive(%in: !llvm.ptr<1>, %count: !llvm.ptr<1>) attributes {nvvm.kernel} {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %lanes = llvm.mlir.constant(-1 : i32) : i32
  %thread = nvvm.read.ptx.sreg.tid.x : i32
  %block = nvvm.read.ptx.sreg.ctaid.x : i32
  %block_size = nvvm.read.ptx.sreg.ntid.x : i32
  %start = llvm.mul %block, %block_size : i32
  %index = llvm.add %start, %thread : i32
  %source = llvm.getelementptr %in[%index] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %element = llvm.load %source : !llvm.ptr<1> -> i32
  %positive = llvm.icmp "sgt" %element, %zero : i32
  %ballot = nvvm.vote.sync ballot %lanes, %positive -> i32
  %lane = nvvm.read.ptx.sreg.laneid : i32
  %leads_warp = llvm.icmp "eq" %lane, %zero : i32
  llvm.cond_br %leads_warp, ^add, ^exit
^add:
  %in_warp = llvm.intr.ctpop(%ballot) : (i32) -> i32
  %before = llvm.atomicrmw add %count, %in_warp monotonic : !llvm.ptr<1>, i32
  llvm.br ^exit
^exit:
  llvm.return
}
