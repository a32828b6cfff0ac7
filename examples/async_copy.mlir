// nvvm-lsp: target=sm_80
// Reverses each tile of 512 elements: out[512b + j] = in[512b + 511 - j], where `in` continues with zeros.
// `out` has a multiple of 512 elements. Launch one block of 128 threads for each of its tiles.

gpu.module @kernels {
  memref.global "private" @tile : memref<512xf32, 3> = uninitialized {alignment = 16 : i64}

  // nvvm-lsp: run --grid 2 --arg f32[702] --arg f32[1024]=0
  gpu.func @reverse_tiles(%in: memref<?xf32>, %out: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %per_thread = arith.constant 4 : index
    %threads = arith.constant 128 : index
    %last = arith.constant 511 : index
    %tile_size = arith.constant 512 : index
    %tile = memref.get_global @tile : memref<512xf32, 3>
    %thread = gpu.thread_id x
    %block = gpu.block_id x
    %start = arith.muli %block, %tile_size : index

    // Each thread copies 16 bytes. Near the end it reads fewer elements, and the copy fills the rest with zeros.
    %to = arith.muli %thread, %per_thread : index
    %wanted = arith.addi %start, %to : index
    %size = memref.dim %in, %c0 : memref<?xf32>
    %left = arith.subi %size, %wanted : index
    %inside = arith.cmpi sgt, %left, %c0 : index
    %some = arith.minsi %left, %per_thread : index
    %count = arith.select %inside, %some, %c0 : index
    %from = arith.select %inside, %wanted, %c0 : index
    %copy = nvgpu.device_async_copy %in[%from], %tile[%to], 4, %count {bypassL1} : memref<?xf32> to memref<512xf32, 3>
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    // The wait covers only this thread's own copy.
    gpu.barrier

    scf.for %j = %thread to %tile_size step %threads {
      %mirrored = arith.subi %last, %j : index
      %value = memref.load %tile[%mirrored] : memref<512xf32, 3>
      %target = arith.addi %start, %j : index
      memref.store %value, %out[%target] : memref<?xf32>
    }
    gpu.return
  }
}
