# Spaces that a CPU can measure whole.
version: 1
kernels:
  - source: gemm.cl
    kernel: gemm
    sizes: [256]
    tune: {SIDE_X: [4, 16], SIDE_Y: [4, 16], WORK_X: [1, 4, 8], WORK_Y: [1, 4, 8], DEPTH: [16]}
    global: [n // WORK_X, n // WORK_Y]
    wgsizes: [SIDE_X x SIDE_Y]
    args:
      a: device float[n * n]
      b: device float[n * n]
      c: device float[n * n]
      n: int = n
  - source: images.cl
    kernel: transpose
    flags: -DUNROLL=1
    sizes: [1024]
    tune: {EACH: [1, 2, 4, 16, 64]}
    global: [n, n // EACH]
    wgsizes: [256x1, 64x4, 16x16, 8x8, 4x16, 1x16]
    args:
      in: device float[n * n]
      out: device float[n * n]
      n: int = n
  - source: images.cl
    kernel: smooth
    sizes: [512]
    tune: {EACH: [1, 4, 16], UNROLL: [1, 5, 25]}
    global: [n, n // EACH]
    wgsizes: [128x1, 16x16, 4x4, 1x32]
    args:
      in: device float[(n + 4) * (n + 4)]
      out: device float[n * n]
      n: int = n
