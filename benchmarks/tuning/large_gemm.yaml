version: 1
kernels:
  - source: gemm.cl
    sizes: [4096]
    tune:
      SIDE_X: [4, 8, 16, 32]
      SIDE_Y: [4, 8, 16, 32]
      WORK_X: [1, 2, 4, 8]
      WORK_Y: [1, 2, 4, 8]
      DEPTH: [4, 8, 16, 32]
    global: [n // WORK_X, n // WORK_Y]
    wgsizes: [SIDE_X x SIDE_Y]
    args:
      a: device float[n * n]
      b: device float[n * n]
      c: device float[n * n]
      n: int = n
