// nvvm-lsp: target=sm_80
// sums[b] = in[256b] + ... + in[256b + 255], where elements from n on count as 0.
// Launch ceil(n / 256) blocks of 256 threads.

llvm.mlir.global internal @partial() {addr_space = 3 : i32, alignment = 4 : i64} : !llvm.array<8 x f32>

// Folds a warp's values into lane 0.
llvm.func internal @fold_warp(%own: f32) -> f32 attributes {convergent} {
  %lanes = llvm.mlir.constant(-1 : i32) : i32
  %last_lane = llvm.mlir.constant(31 : i32) : i32
  %widest = llvm.mlir.constant(16 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  llvm.br ^fold(%own, %widest : f32, i32)
^fold(%held: f32, %gap: i32):
  %above = nvvm.shfl.sync down %lanes, %held, %gap, %last_lane : f32 -> f32
  %both = llvm.fadd %held, %above : f32
  %narrower = llvm.lshr %gap, %one : i32
  %finished = llvm.icmp "eq" %gap, %one : i32
  llvm.cond_br %finished, ^exit, ^fold(%both, %narrower : f32, i32)
^exit:
  llvm.return %both : f32
}

// nvvm-lsp: run --grid 4 --arg f32[1000] --arg f32[4]=0 --arg 1000
llvm.func @block_reduce(%in: !llvm.ptr<1>, %sums: !llvm.ptr<1>, %n: i32)
    attributes {nvvm.kernel, nvvm.reqntid = array<i32: 256, 1, 1>} {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %warp_size = llvm.mlir.constant(32 : i32) : i32
  %block_size = llvm.mlir.constant(256 : i32) : i32
  %nothing = llvm.mlir.constant(0.0 : f32) : f32
  %partial = llvm.mlir.addressof @partial : !llvm.ptr<3>
  %thread = nvvm.read.ptx.sreg.tid.x : i32
  %block = nvvm.read.ptx.sreg.ctaid.x : i32
  %start = llvm.mul %block, %block_size : i32
  %index = llvm.add %start, %thread : i32
  %in_range = llvm.icmp "ult" %index, %n : i32
  llvm.cond_br %in_range, ^read, ^warp(%nothing : f32)
^read:
  %source = llvm.getelementptr %in[%index] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, f32
  %element = llvm.load %source : !llvm.ptr<1> -> f32
  llvm.br ^warp(%element : f32)
^warp(%own: f32):
  %warp_sum = llvm.call @fold_warp(%own) : (f32) -> f32
  %lane = nvvm.read.ptx.sreg.laneid : i32
  %leads_warp = llvm.icmp "eq" %lane, %zero : i32
  llvm.cond_br %leads_warp, ^share, ^block
^share:
  %warp = llvm.udiv %thread, %warp_size : i32
  %slot = llvm.getelementptr %partial[%warp] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
  llvm.store %warp_sum, %slot : f32, !llvm.ptr<3>
  llvm.br ^block
^block:
  nvvm.barrier
  %leads_block = llvm.icmp "eq" %thread, %zero : i32
  llvm.cond_br %leads_block, ^write, ^exit
^write:
  %warp_sums = llvm.load %partial {alignment = 4 : i64} : !llvm.ptr<3> -> vector<8xf32>
  %total = "llvm.intr.vector.reduce.fadd"(%nothing, %warp_sums) : (f32, vector<8xf32>) -> f32
  %target = llvm.getelementptr %sums[%block] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, f32
  llvm.store %total, %target : f32, !llvm.ptr<1>
  llvm.br ^exit
^exit:
  llvm.return
}
