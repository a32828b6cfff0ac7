// nvvm-lsp: target=sm_80
// C = A * B on the tensor cores. A is M x K and B is K x N, in f16; C is M x N, in f32. All three are row-major,
// and M, N and K are multiples of 16. Launch N/16 x M/16 blocks of 32 threads: one warp for each 16 x 16 tile of C.

!tile = memref<16x16xf16, 3>
!sum = vector<2x2xf32>

gpu.module @kernels {
  memref.global "private" @a_tile : !tile = uninitialized {alignment = 16 : i64}
  memref.global "private" @b_tile : !tile = uninitialized {alignment = 16 : i64}

  // nvvm-lsp: run --grid 3,2 --arg f16[32,64] --arg f16[64,48] --arg f32[32,48]=0
  gpu.func @mma_matmul(%A: memref<?x?xf16>, %B: memref<?x?xf16>, %C: memref<?x?xf32>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %zeros = arith.constant dense<0.0> : !sum
    %a_tile = memref.get_global @a_tile : !tile
    %b_tile = memref.get_global @b_tile : !tile
    %K = memref.dim %A, %c1 : memref<?x?xf16>
    %lane = gpu.thread_id x
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = arith.muli %block_y, %c16 : index
    %left = arith.muli %block_x, %c16 : index

    // Each lane looks after 8 elements of both tiles: it copies them in, and names them to ldmatrix.
    %row = arith.remui %lane, %c16 : index
    %half = arith.divui %lane, %c16 : index
    %column = arith.muli %half, %c8 : index
    %a_row = arith.addi %top, %row : index
    %b_column = arith.addi %left, %column : index

    // One instruction covers 8 columns, so the tile has two sums.
    %sums:2 = scf.for %k = %c0 to %K step %c16 iter_args(%west = %zeros, %east = %zeros) -> (!sum, !sum) {
      %a_column = arith.addi %k, %column : index
      %b_row = arith.addi %k, %row : index
      %copy_a = nvgpu.device_async_copy %A[%a_row, %a_column], %a_tile[%row, %column], 8 : memref<?x?xf16> to !tile
      %copy_b = nvgpu.device_async_copy %B[%b_row, %b_column], %b_tile[%row, %column], 8 : memref<?x?xf16> to !tile
      %group = nvgpu.device_async_create_group %copy_a, %copy_b
      nvgpu.device_async_wait %group
      gpu.barrier

      // mma wants B by columns, which the transposing load makes of its rows.
      %a = nvgpu.ldmatrix %a_tile[%row, %column] {numTiles = 4 : i32, transpose = false} : !tile -> vector<4x2xf16>
      %b_west = nvgpu.ldmatrix %b_tile[%row, %c0] {numTiles = 2 : i32, transpose = true} : !tile -> vector<2x2xf16>
      %b_east = nvgpu.ldmatrix %b_tile[%row, %c8] {numTiles = 2 : i32, transpose = true} : !tile -> vector<2x2xf16>
      %new_west = nvgpu.mma.sync(%a, %b_west, %west) {mmaShape = [16, 8, 16]}
          : (vector<4x2xf16>, vector<2x2xf16>, !sum) -> !sum
      %new_east = nvgpu.mma.sync(%a, %b_east, %east) {mmaShape = [16, 8, 16]}
          : (vector<4x2xf16>, vector<2x2xf16>, !sum) -> !sum
      // No lane may start the next copy while another still reads the tiles.
      gpu.barrier
      scf.yield %new_west, %new_east : !sum, !sum
    }

    // Of each sum, lane l holds the columns 2 * (l % 4) and the next, in the rows l / 4 and l / 4 + 8.
    %quad = arith.divui %lane, %c4 : index
    %in_quad = arith.remui %lane, %c4 : index
    %pair = arith.muli %in_quad, %c2 : index
    %upper = arith.addi %top, %quad : index
    %lower = arith.addi %upper, %c8 : index
    %west_column = arith.addi %left, %pair : index
    %east_column = arith.addi %west_column, %c8 : index
    %upper_west = vector.extract %sums#0[0] : vector<2xf32> from !sum
    %lower_west = vector.extract %sums#0[1] : vector<2xf32> from !sum
    %upper_east = vector.extract %sums#1[0] : vector<2xf32> from !sum
    %lower_east = vector.extract %sums#1[1] : vector<2xf32> from !sum
    vector.store %upper_west, %C[%upper, %west_column] : memref<?x?xf32>, vector<2xf32>
    vector.store %lower_west, %C[%lower, %west_column] : memref<?x?xf32>, vector<2xf32>
    vector.store %upper_east, %C[%upper, %east_column] : memref<?x?xf32>, vector<2xf32>
    vector.store %lower_east, %C[%lower, %east_column] : memref<?x?xf32>, vector<2xf32>
    gpu.return
  }
}
