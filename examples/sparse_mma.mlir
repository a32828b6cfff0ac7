// nvvm-lsp: target=sm_80
// C = A * B on the sparse tensor cores, where A (M x K, f16) keeps two of every four elements in a row.
//   values     M x K/2: the kept elements, in order
//   positions  M x K/16: two bits for each kept element, lowest bits first, give its place among its four
//   columns    N x K: B, transposed
// C is M x N, in f32. M and K are multiples of 16, and N of 8. Launch N/8 x M/16 blocks of 32 threads.

!pair = vector<2xf16>
!fragment = vector<2x2xf16>
!sum = vector<2x2xf32>

gpu.module @kernels {
  // nvvm-lsp: run --grid 3,2 --arg f16[32,24] --arg i16[32,3]=0x8d4e --arg f16[24,48] --arg f32[32,24]=0
  gpu.func @sparse_mma(%values: memref<?x?xf16>, %positions: memref<?x?xi16>, %columns: memref<?x?xf16>,
                       %C: memref<?x?xf32>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %blank = arith.constant dense<0.0> : !fragment
    %zeros = arith.constant dense<0.0> : !sum
    %steps = memref.dim %positions, %c1 : memref<?x?xi16>
    %lane = gpu.thread_id x
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = arith.muli %block_y, %c16 : index
    %left = arith.muli %block_x, %c8 : index

    // Four lanes share two rows of A and one column of B, and each of them takes pairs of neighbours.
    %quad = arith.divui %lane, %c4 : index
    %in_quad = arith.remui %lane, %c4 : index
    %pair = arith.muli %in_quad, %c2 : index
    %upper = arith.addi %top, %quad : index
    %lower = arith.addi %upper, %c8 : index
    %column = arith.addi %left, %quad : index

    %total = scf.for %step = %c0 to %steps step %c1 iter_args(%sum = %zeros) -> !sum {
      %first_kept = arith.muli %step, %c8 : index
      %kept = arith.addi %first_kept, %pair : index
      %a_upper = vector.load %values[%upper, %kept] : memref<?x?xf16>, !pair
      %a_lower = vector.load %values[%lower, %kept] : memref<?x?xf16>, !pair
      %a_begun = vector.insert %a_upper, %blank[0] : !pair into !fragment
      %a = vector.insert %a_lower, %a_begun[1] : !pair into !fragment

      %first_k = arith.muli %step, %c16 : index
      %near = arith.addi %first_k, %pair : index
      %far = arith.addi %near, %c8 : index
      %b_near = vector.load %columns[%column, %near] : memref<?x?xf16>, !pair
      %b_far = vector.load %columns[%column, %far] : memref<?x?xf16>, !pair
      %b_begun = vector.insert %b_near, %blank[0] : !pair into !fragment
      %b = vector.insert %b_far, %b_begun[1] : !pair into !fragment

      // With the selector 0, the instruction reads this from the first lane of each four.
      %upper_positions = memref.load %positions[%upper, %step] : memref<?x?xi16>
      %lower_positions = memref.load %positions[%lower, %step] : memref<?x?xi16>
      %metadata = vector.from_elements %upper_positions, %lower_positions : vector<2xi16>
      %new_sum = nvgpu.mma.sp.sync(%a, %b, %sum) metadata(%metadata)
          {mmaShape = [16, 8, 16], sparsitySelector = 0 : i32} : (!fragment, !fragment, !sum) -> !sum
      scf.yield %new_sum : !sum
    }

    %target = arith.addi %left, %pair : index
    %upper_sums = vector.extract %total[0] : vector<2xf32> from !sum
    %lower_sums = vector.extract %total[1] : vector<2xf32> from !sum
    vector.store %upper_sums, %C[%upper, %target] : memref<?x?xf32>, vector<2xf32>
    vector.store %lower_sums, %C[%lower, %target] : memref<?x?xf32>, vector<2xf32>
    gpu.return
  }
}
