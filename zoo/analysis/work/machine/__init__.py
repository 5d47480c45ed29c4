"""What a CPU or a GPU executes once a compiler has optimised the kernel.

`unrolling` steers LLVM's optimiser, and `lowering` models the back end that follows it.

- `arithmetic` counts instructions, with their costs from `instructions` and `library`, their
  dependences from `chains`, and their register pressure from `registers`.
- `memory` counts accesses. It samples their addresses with `probes`, and derives each warp's
  requests with `requests` and the caches' misses with `traffic` and `footprints`.
"""
