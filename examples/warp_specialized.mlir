// nvvm-lsp: target=sm_90a
// C = A * B with a producer and a consumer. A is M x K and B is K x N, in f16; C is M x N, in f32.
// Thread 128 loads tiles into a ring of two stages with TMA, while threads 0 to 127 multiply them with wgmma.
// A stage's `%full` barrier says that its tiles have landed, and its `%empty` barrier that they have been used.
// M, N and K are multiples of 64. Launch N/64 x M/64 blocks of 160 threads.
//
// To see a fault, start the producer at `%even`, count 64 arrivals on `%empty`, or arrive there before the product.

!tile = memref<64x64xf16, 3>
!ring = memref<16384xi8, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!matrix = !nvgpu.warpgroup.descriptor<tensor = !tile>
!sum = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
!c_tile = memref<64x64xf32, strided<[?, 1], offset: ?>>
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>

gpu.module @kernels {
  memref.global "private" @a_ring : !ring = uninitialized {alignment = 1024 : i64}
  memref.global "private" @b_ring : !ring = uninitialized {alignment = 1024 : i64}

  // nvvm-lsp: run --grid 2,2 --arg f16[128,320] --arg f16[320,128] --arg f32[128,128]=0 --arg 320
  gpu.func @warp_specialized(%A: !map, %B: !map, %C: memref<?x?xf32>, %K: index) kernel
      attributes {known_block_size = array<i32: 160, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %stages = arith.constant 2 : index
    %c64 = arith.constant 64 : index
    %consumers = arith.constant 128 : index
    %tile_bytes = arith.constant 8192 : index
    %stage_bytes = arith.constant 16384 : index
    %nap = arith.constant 1000000 : index
    %even = arith.constant false
    %odd = arith.constant true
    %a_ring = memref.get_global @a_ring : !ring
    %b_ring = memref.get_global @b_ring : !ring
    %thread = gpu.thread_id x
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = arith.muli %block_y, %c64 : index
    %left = arith.muli %block_x, %c64 : index
    %steps = arith.divui %K, %c64 : index
    %produces = arith.cmpi eq, %thread, %consumers : index
    %consumes = arith.cmpi ult, %thread, %consumers : index

    %full = nvgpu.mbarrier.create -> !barriers
    %empty = nvgpu.mbarrier.create -> !barriers
    scf.if %produces {
      scf.for %stage = %c0 to %stages step %c1 {
        nvgpu.mbarrier.init %full[%stage], %c1 : !barriers
        nvgpu.mbarrier.init %empty[%stage], %consumers : !barriers
      }
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    }
    gpu.barrier

    scf.if %produces {
      // A new barrier counts as having finished an odd phase, so the first lap does not wait.
      %last = scf.for %step = %c0 to %steps step %c1 iter_args(%parity = %odd) -> i1 {
        %stage = arith.remui %step, %stages : index
        %offset = arith.muli %stage, %tile_bytes : index
        %k = arith.muli %step, %c64 : index
        %a_tile = memref.view %a_ring[%offset][] : !ring to !tile
        %b_tile = memref.view %b_ring[%offset][] : !ring to !tile
        nvgpu.mbarrier.try_wait.parity %empty[%stage], %parity, %nap : !barriers
        nvgpu.mbarrier.arrive.expect_tx %full[%stage], %stage_bytes : !barriers
        nvgpu.tma.async.load %A[%k, %top], %full[%stage] to %a_tile : !map, !barriers -> !tile
        nvgpu.tma.async.load %B[%left, %k], %full[%stage] to %b_tile : !map, !barriers -> !tile
        %ends_lap = arith.cmpi eq, %stage, %c1 : index
        %next = arith.xori %parity, %ends_lap : i1
        scf.yield %next : i1
      }
    }

    scf.if %consumes {
      %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sum
      %total:2 = scf.for %step = %c0 to %steps step %c1 iter_args(%sum = %zeros, %parity = %even) -> (!sum, i1) {
        %stage = arith.remui %step, %stages : index
        %offset = arith.muli %stage, %tile_bytes : index
        %a_tile = memref.view %a_ring[%offset][] : !ring to !tile
        %b_tile = memref.view %b_ring[%offset][] : !ring to !tile
        %a = nvgpu.warpgroup.generate.descriptor %a_tile, %A : !tile, !map -> !matrix
        %b = nvgpu.warpgroup.generate.descriptor %b_tile, %B : !tile, !map -> !matrix
        nvgpu.mbarrier.try_wait.parity %full[%stage], %parity, %nap : !barriers
        %new_sum = nvgpu.warpgroup.mma %a, %b, %sum {transposeB, waitGroup = 0 : i64} : !matrix, !matrix, !sum -> !sum
        %token = nvgpu.mbarrier.arrive %empty[%stage] : !barriers -> !nvgpu.mbarrier.token
        %ends_lap = arith.cmpi eq, %stage, %c1 : index
        %next = arith.xori %parity, %ends_lap : i1
        scf.yield %new_sum, %next : !sum, i1
      }
      %c_tile = memref.subview %C[%top, %left] [64, 64] [1, 1] : memref<?x?xf32> to !c_tile
      nvgpu.warpgroup.mma.store %total#0, %c_tile : !sum to !c_tile
    }
    gpu.return
  }
}
