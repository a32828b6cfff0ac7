"""NVIDIA's PTX ISA manual. A section's anchor starts with that of its chapter."""

MANUAL = "https://docs.nvidia.com/cuda/parallel-thread-execution/index.html"
MOVEMENT = "data-movement-and-conversion-instructions"
SYNCHRONIZATION = "parallel-synchronization-and-communication-instructions"
WARP_MATRIX = "warp-level-matrix-instructions"
WARPGROUP_MATRIX = "asynchronous-warpgroup-level-matrix-instructions"
