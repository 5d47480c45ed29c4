# A tuning space for `zoo tune` and `zoo measure`. docs/tune.md takes it step by step.
version: 1
kernels:
  - source: tiled_gemm.cl
    sizes: [4096]
    tune:
      SIDE: [8, 16, 32]
      WORK: [1, 2, 4, 8]
      DEPTH: [8, 16, 32]
    where: [SIDE * WORK <= 128]
    global: [n // WORK, n // WORK]
    wgsizes: [SIDE x SIDE]
    args:
      a: device float[n * n]
      b: device float[n * n]
      c: device float[n * n]
      n: int = n
