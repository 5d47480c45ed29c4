# The starter set. Measure it on your own devices with: zoo measure starter
version: 1
kernels:
  - source: kernels/vector.cl
    kernel: saxpy
    suite: dense
    sizes: [2048, 8192, 32768, 262144]
    global: n
    wgsizes: 64
    args:
      x: in float[n]
      y: inout float[n]
      alpha: float = 2.5

  - source: kernels/vector.cl
    kernel: givens_rotate
    suite: dense
    sizes: [4096, 16384, 65536, 262144]
    global: n
    wgsizes: 128
    args:
      x: inout float[n]
      y: inout float[n]
      c: float = 0.6
      s: float = 0.8

  - source: kernels/vector.cl
    kernel: horner
    suite: dense
    sizes: [256, 1024, 16384, 131072, 262144]
    global: n
    wgsizes: 32
    args:
      x: in float[n]
      coefficients: in float[64]
      y: out float[n]
      terms: int = 64

  - source: kernels/matmul.cl
    kernel: matmul_naive
    suite: dense
    sizes: [16, 48, 128, 192, 256]
    global: [n, n]
    wgsizes: 8x8
    args:
      a: in float[n * n]
      b: in float[n * n]
      c: out float[n * n]
      n: int = n

  - source: kernels/matmul.cl
    kernel: matmul_tiled
    suite: dense
    sizes: [8, 32, 96, 128, 192]
    global: [n, n]
    wgsizes: 8x8
    args:
      a: in float[n * n]
      b: in float[n * n]
      c: out float[n * n]
      n: int = n

  - source: kernels/matmul.cl
    kernel: gram_lower
    suite: dense
    sizes: [16, 48, 128, 192, 256]
    global: [n, n]
    wgsizes: 4x4
    args:
      a: in float[n * n]
      c: out float[n * n]
      n: int = n

  - source: kernels/matvec.cl
    kernel: matvec_rows
    suite: dense
    sizes: [48, 96, 192, 1536, 2048]
    global: n
    wgsizes: 16
    args:
      a: in float[n * n]
      x: in float[n]
      y: out float[n]
      n: int = n

  - source: kernels/matvec.cl
    kernel: matvec_transposed
    suite: dense
    sizes: [32, 64, 128, 1024, 1536]
    global: n
    wgsizes: 16
    args:
      a: in float[n * n]
      x: in float[n]
      y: out float[n]
      n: int = n

  - source: kernels/matvec.cl
    kernel: rank1_update
    suite: dense
    sizes: [32, 64, 128, 256]
    global: [n, n]
    wgsizes: 16x4
    args:
      a: inout float[n * n]
      u: in float[n]
      v: in float[n]

  - source: kernels/spmv.cl
    kernel: spmv_csr
    suite: sparse
    sizes: [128, 512, 2048, 8192]
    global: n
    wgsizes: 64
    args:
      starts: in int[n + 1] = 8 * i
      columns: in int[8 * n] = random(0, n)
      values: in float[8 * n]
      x: in float[n]
      y: out float[n]

  - source: kernels/spmv.cl
    kernel: spmv_ell
    suite: sparse
    sizes: [256, 512, 1024, 2048, 262144]
    global: n
    wgsizes: 64
    args:
      columns: in int[8 * n] = max(random(-n // 4, n), -1)
      values: in float[8 * n]
      x: in float[n]
      y: out float[n]
      width: int = 8

  - source: kernels/spmv.cl
    kernel: spmv_diagonal
    suite: sparse
    sizes: [512, 2048, 8192, 32768]
    global: n
    wgsizes: 128
    args:
      offsets: in int[5] = i - 2
      values: in float[5 * n]
      x: in float[n]
      y: out float[n]
      diagonals: int = 5

  - source: kernels/sparse_dense.cl
    kernel: spmm_csr
    suite: sparse
    sizes: [4, 16, 64, 256, 16384]
    global: [32, n]
    wgsizes: 32x2
    args:
      starts: in int[n + 1] = 16 * i
      columns: in int[16 * n] = random(0, n)
      values: in float[16 * n]
      b: in float[32 * n]
      c: out float[32 * n]

  - source: kernels/sparse_dense.cl
    kernel: sampled_product
    suite: sparse
    sizes: [16, 64, 4096, 8192, 16384]
    global: 16 * n
    wgsizes: 64
    args:
      entries: in int2[16 * n] = random(0, n)
      a: in float[64 * n]
      b: in float[64 * n]
      values: out float[16 * n]
      depth: int = 64

  - source: kernels/sparse_dense.cl
    kernel: gather
    suite: sparse
    sizes: [2048, 8192, 32768, 131072]
    global: n
    wgsizes: 256
    args:
      indices: in int[n] = random(0, n)
      dense: in float[n]
      packed: out float[n]

  - source: kernels/heat.cl
    kernel: heat_1d
    suite: stencils
    sizes: [1024, 4096, 16384, 65536]
    global: n
    wgsizes: 256
    args:
      u: in float[n]
      next: out float[n]
      rate: float = 0.25

  - source: kernels/heat.cl
    kernel: heat_2d
    suite: stencils
    sizes: [48, 96, 192, 512]
    global: [n, n]
    wgsizes: 16x16
    args:
      u: in float[n * n]
      next: out float[n * n]
      n: int = n
      rate: float = 0.2

  - source: kernels/heat.cl
    kernel: heat_3d
    suite: stencils
    sizes: [4, 8, 16]
    global: [n, n, n]
    wgsizes: 4x4x4
    args:
      u: in float[n ** 3]
      next: out float[n ** 3]
      n: int = n
      rate: float = 0.1

  - source: kernels/automata.cl
    kernel: game_of_life
    suite: stencils
    sizes: [16, 48, 192, 512, 768]
    global: [n, n]
    wgsizes: 8x8
    args:
      cells: in uchar[n * n] = random(0, 2)
      next: out uchar[n * n]
      n: int = n

  - source: kernels/automata.cl
    kernel: gray_scott
    suite: stencils
    sizes: [32, 48, 64, 96, 1024]
    global: [n, n]
    wgsizes: 16x8
    args:
      state: in float2[n * n]
      next: out float2[n * n]
      n: int = n
      feed: float = 0.04
      kill: float = 0.06

  - source: kernels/automata.cl
    kernel: sandpile
    suite: stencils
    sizes: [48, 96, 512, 768, 1024]
    global: [n, n]
    wgsizes: 16x16
    args:
      grains: in int[n * n] = random(0, 8)
      next: out int[n * n]
      n: int = n

  - source: kernels/waves.cl
    kernel: acoustic_step
    suite: stencils
    sizes: [32, 48, 64, 128, 1024]
    global: [n, n]
    wgsizes: 16x4
    args:
      now: in float[n * n]
      before: inout float[n * n]
      n: int = n
      courant2: float = 0.1

  - source: kernels/waves.cl
    kernel: yee_electric
    suite: stencils
    sizes: [2048, 8192, 32768, 131072]
    global: n
    wgsizes: 128
    args:
      e: inout float[n]
      h: in float[n]
      courant: float = 0.5

  - source: kernels/waves.cl
    kernel: sine_gordon
    suite: stencils
    sizes: [512, 2048, 131072, 524288, 1048576]
    global: n
    wgsizes: 64
    args:
      now: in float[n]
      before: inout float[n]
      dt2: float = 0.01

  - source: kernels/reduce.cl
    kernel: reduce_sum
    suite: reductions
    sizes: [1024, 4096, 131072, 1048576, 2097152]
    global: n
    wgsizes: 128
    args:
      x: in float[n]
      sums: out float[groups]
      scratch: local float[wg]

  - source: kernels/reduce.cl
    kernel: reduce_argmax
    suite: reductions
    sizes: [1024, 4096, 65536, 524288, 1048576]
    global: n
    wgsizes: 64
    args:
      x: in float[n]
      winners: out int[groups]
      best: local int[wg]

  - source: kernels/reduce.cl
    kernel: dot_product
    suite: reductions
    sizes: [2048, 8192, 32768, 131072]
    global: n // 8
    wgsizes: 32
    args:
      x: in float[n]
      y: in float[n]
      sums: out float[groups]
      scratch: local float[wg]
      n: int = n

  - source: kernels/scan.cl
    kernel: scan_blocks
    suite: reductions
    sizes: [256, 1024, 4096, 1048576, 2097152]
    global: n
    wgsizes: 128
    args:
      x: in int[n]
      sums: out int[n]
      scratch: local int[wg]

  - source: kernels/scan.cl
    kernel: add_block_offsets
    suite: reductions
    sizes: [8192, 32768, 131072, 524288]
    global: n
    wgsizes: 256
    args:
      sums: inout int[n]
      offsets: in int[groups]

  - source: kernels/scan.cl
    kernel: scan_columns
    suite: reductions
    sizes: [96, 192, 512, 1024, 1536]
    global: n
    wgsizes: 16
    args:
      x: in int[n * n]
      sums: out int[n * n]
      n: int = n

  - source: kernels/statistics.cl
    kernel: histogram
    suite: reductions
    sizes: [32, 128, 4096, 16384, 32768]
    global: n
    wgsizes: 32
    args:
      samples: in uchar[64 * n] = random(0, 256)
      bins: out int[256]
      per_item: int = 64

  - source: kernels/statistics.cl
    kernel: row_moments
    suite: reductions
    sizes: [32, 128, 4096, 8192, 32768]
    global: n
    wgsizes: 16
    args:
      x: in float[64 * n]
      moments: out float2[n]
      width: int = 64

  - source: kernels/statistics.cl
    kernel: row_logsumexp
    suite: reductions
    sizes: [32, 128, 4096, 8192, 32768]
    global: n
    wgsizes: 16
    args:
      x: in float[32 * n]
      y: out float[n]
      width: int = 32

  - source: kernels/filters.cl
    kernel: box_blur
    suite: images
    sizes: [8, 32, 192, 384, 512]
    global: [n, n]
    wgsizes: 8x8
    args:
      image: in float[n * n]
      blurred: out float[n * n]
      n: int = n
      radius: int = 3

  - source: kernels/filters.cl
    kernel: sobel
    suite: images
    sizes: [32, 64, 384, 768, 1024]
    global: [n, n]
    wgsizes: 16x16
    args:
      image: in float[n * n]
      edges: out float[n * n]
      n: int = n

  - source: kernels/filters.cl
    kernel: bilateral
    suite: images
    sizes: [4, 16, 64, 192, 256]
    global: [n, n]
    wgsizes: 4x4
    args:
      image: in float[n * n]
      smoothed: out float[n * n]
      n: int = n

  - source: kernels/colour.cl
    kernel: to_grey
    suite: images
    sizes: [8192, 32768, 131072, 524288]
    global: n
    wgsizes: 256
    args:
      rgba: in uchar4[n] = random(0, 256)
      grey: out uchar[n]

  - source: kernels/colour.cl
    kernel: srgb_encode
    suite: images
    sizes: [128, 512, 8192, 65536, 131072]
    global: n
    wgsizes: 64
    args:
      linear: in float[n]
      encoded: out float[n]

  - source: kernels/colour.cl
    kernel: alpha_over
    suite: images
    sizes: [1024, 4096, 16384, 65536]
    global: n
    wgsizes: 128
    args:
      source: in float4[n]
      destination: inout float4[n]

  - source: kernels/warp.cl
    kernel: transpose
    suite: images
    sizes: [48, 96, 192, 384, 1024]
    global: [n, n]
    wgsizes: 16x16
    args:
      image: in float[n * n]
      turned: out float[n * n]
      n: int = n

  - source: kernels/warp.cl
    kernel: halve
    suite: images
    sizes: [64, 128, 256, 512]
    global: [n // 2, n // 2]
    wgsizes: 8x8
    args:
      image: in float[n * n]
      small: out float[n * n // 4]
      n: int = n

  - source: kernels/warp.cl
    kernel: swirl
    suite: images
    sizes: [8, 32, 128, 384, 512]
    global: [n, n]
    wgsizes: 8x8
    args:
      image: in float[n * n]
      swirled: out float[n * n]
      n: int = n
      twist: float = 6

  - source: kernels/fractals.cl
    kernel: mandelbrot
    suite: images
    sizes: [4, 16, 96, 256, 384]
    global: [n, n]
    wgsizes: 4x4
    args:
      steps: out int[n * n]
      n: int = n
      limit: int = 200

  - source: kernels/fractals.cl
    kernel: newton_basins
    suite: images
    sizes: [4, 16, 64, 192, 256]
    global: [n, n]
    wgsizes: 4x4
    args:
      roots: out float2[n * n]
      n: int = n
      steps: int = 20

  - source: kernels/fractals.cl
    kernel: lyapunov_exponent
    suite: images
    sizes: [8, 16, 512, 4096, 8192]
    global: n
    wgsizes: 8
    args:
      rates: in float[n] = random(2.5, 4)
      exponents: out float[n]
      steps: int = 100

  - source: kernels/checksums.cl
    kernel: crc32
    suite: hashing
    sizes: [32, 128, 2048, 4096, 16384]
    global: n
    wgsizes: 16
    args:
      bytes: in uchar[64 * n] = random(0, 256)
      sums: out uint[n]
      length: int = 64

  - source: kernels/checksums.cl
    kernel: adler32
    suite: hashing
    sizes: [64, 256, 8192, 32768, 65536]
    global: n
    wgsizes: 32
    args:
      bytes: in uchar[64 * n] = random(0, 256)
      sums: out uint[n]
      length: int = 64

  - source: kernels/checksums.cl
    kernel: fnv1a
    suite: hashing
    sizes: [128, 512, 2048, 131072, 262144]
    global: n
    wgsizes: 64
    args:
      bytes: in uchar[32 * n] = random(0, 256)
      sums: out uint[n]
      length: int = 32

  - source: kernels/hashtable.cl
    kernel: bucket_of
    suite: hashing
    sizes: [4096, 16384, 65536, 262144]
    global: n
    wgsizes: 256
    args:
      keys: in uint[n] = random(0, 2 ** 32)
      buckets: out uint[n]
      mask: uint = 4095

  - source: kernels/hashtable.cl
    kernel: bloom_query
    suite: hashing
    sizes: [1024, 4096, 65536, 524288, 1048576]
    global: n
    wgsizes: 128
    args:
      keys: in uint[n] = random(0, 2 ** 32)
      words: in uint[1024] = random(0, 2 ** 32)
      present: out uchar[n]
      mask: uint = 1023
      hashes: int = 7

  - source: kernels/hashtable.cl
    kernel: linear_probe
    suite: hashing
    sizes: [1024, 4096, 65536, 524288, 1048576]
    global: n
    wgsizes: 64
    args:
      keys: in uint[n] = random(1, 8)
      table: in uint[1024] = random(0, 8)
      slots: out int[n]
      mask: uint = 1023

  - source: kernels/ciphers.cl
    kernel: xtea_encrypt
    suite: hashing
    sizes: [64, 256, 8192, 65536, 131072]
    global: n
    wgsizes: 32
    args:
      blocks: inout uint2[n] = random(0, 2 ** 32)
      key: in uint[4] = random(0, 2 ** 32)

  - source: kernels/ciphers.cl
    kernel: xor_pad
    suite: hashing
    sizes: [512, 2048, 16384, 65536]
    global: n
    wgsizes: 128
    args:
      blocks: inout uint4[n] = random(0, 2 ** 32)
      pad: in uint4[n] = random(0, 2 ** 32)

  - source: kernels/ciphers.cl
    kernel: modular_power
    suite: hashing
    sizes: [64, 256, 8192, 16384, 65536]
    global: n
    wgsizes: 16
    args:
      bases: in uint[n] = random(0, 2 ** 32)
      powers: out uint[n]
      exponent: uint = 1000000005
      modulus: uint = 1000000007

  - source: kernels/nbody.cl
    kernel: gravity
    suite: particles
    sizes: [64, 128, 768, 1536, 2048]
    global: n
    wgsizes: 16
    args:
      bodies: in float4[n]
      accelerations: out float4[n]
      n: int = n

  - source: kernels/nbody.cl
    kernel: potential_tiled
    suite: particles
    sizes: [64, 128, 768, 1536, 2048]
    global: n
    wgsizes: 16
    args:
      bodies: in float4[n]
      potentials: out float[n]
      tile: local float4[wg]

  - source: kernels/nbody.cl
    kernel: kick_and_drift
    suite: particles
    sizes: [512, 2048, 8192, 32768]
    global: n
    wgsizes: 128
    args:
      bodies: inout float4[n]
      velocities: inout float4[n]
      accelerations: in float4[n]
      dt: float = 0.01

  - source: kernels/molecules.cl
    kernel: lennard_jones
    suite: particles
    sizes: [128, 512, 8192, 32768, 65536]
    global: n
    wgsizes: 32
    args:
      positions: in float4[n] = random(0, 6)
      neighbours: in int[32 * n] = random(0, n)
      forces: out float4[n]
      count: int = 32
      cutoff2: float = 6.25

  - source: kernels/molecules.cl
    kernel: sph_density
    suite: particles
    sizes: [96, 192, 768, 2048, 3072]
    global: n
    wgsizes: 16
    args:
      positions: in float2[n]
      densities: out float[n]
      n: int = n
      h2: float = 0.01

  - source: kernels/molecules.cl
    kernel: assign_cells
    suite: particles
    sizes: [512, 2048, 8192, 32768]
    global: n
    wgsizes: 256
    args:
      positions: in float4[n]
      cells: out int[n]
      side: int = 32

  - source: kernels/paths.cl
    kernel: bfs_pull
    suite: graphs
    sizes: [128, 512, 2048, 8192, 524288]
    global: n
    wgsizes: 64
    args:
      starts: in int[n + 1] = 8 * i
      tails: in int[8 * n] = random(0, n)
      levels: in int[n] = max(random(-8, 3), -1)
      next: out int[n]
      frontier: int = 2

  - source: kernels/paths.cl
    kernel: bellman_ford
    suite: graphs
    sizes: [256, 1024, 4096, 16384]
    global: n
    wgsizes: 128
    args:
      starts: in int[n + 1] = 8 * i
      tails: in int[8 * n] = random(0, n)
      weights: in float[8 * n]
      distances: in float[n] = random(0, 10)
      next: out float[n]

  - source: kernels/paths.cl
    kernel: min_plus
    suite: graphs
    sizes: [16, 32, 48, 128, 256]
    global: [n, n]
    wgsizes: 8x8
    args:
      distances: in int[n * n]
      next: out int[n * n]
      n: int = n

  - source: kernels/networks.cl
    kernel: pagerank
    suite: graphs
    sizes: [128, 512, 2048, 8192, 262144]
    global: n
    wgsizes: 64
    args:
      starts: in int[n + 1] = 8 * i
      tails: in int[8 * n] = random(0, n)
      degrees: in int[n] = 8
      ranks: in float[n] = random(0, 2 / n)
      next: out float[n]
      damping: float = 0.85

  - source: kernels/networks.cl
    kernel: common_neighbours
    suite: graphs
    sizes: [32, 64, 128, 256, 16384]
    global: n
    wgsizes: 16
    args:
      starts: in int[n + 1] = 8 * i
      neighbours: in int[8 * n] = i % 8 * (n // 8) + random(0, n // 8)
      counts: out int[n]

  - source: kernels/networks.cl
    kernel: pointer_jump
    suite: graphs
    sizes: [4096, 16384, 65536, 262144]
    global: n
    wgsizes: 256
    args:
      parents: in int[n] = max(i - random(1, 64), 0)
      next: out int[n]

  - source: kernels/sorting.cl
    kernel: bitonic_stage
    suite: sorting
    sizes: [1024, 4096, 16384, 65536, 2097152]
    global: n // 2
    wgsizes: 128
    args:
      keys: inout int[n] = random(0, 2 ** 31)
      run: int = 64
      gap: int = 16

  - source: kernels/sorting.cl
    kernel: rank_sort
    suite: sorting
    sizes: [64, 128, 256, 512, 8192]
    global: n
    wgsizes: 32
    args:
      keys: in int[n] = random(0, n)
      sorted: out int[n]
      n: int = n

  - source: kernels/sorting.cl
    kernel: lower_bound
    suite: sorting
    sizes: [256, 1024, 16384, 65536, 131072]
    global: n
    wgsizes: 64
    args:
      sorted: in int[n] = 3 * i
      queries: in int[n] = random(0, 3 * n)
      positions: out int[n]
      n: int = n

  - source: kernels/spectra.cl
    kernel: fir
    suite: signals
    sizes: [256, 1024, 32768, 131072, 262144]
    global: n
    wgsizes: 64
    args:
      signal: in float[n]
      taps: in float[48]
      filtered: out float[n]
      count: int = 48

  - source: kernels/spectra.cl
    kernel: dft
    suite: signals
    sizes: [8, 32, 192, 512, 768]
    global: n
    wgsizes: 8
    args:
      signal: in float[n]
      spectrum: out float2[n]
      n: int = n

  - source: kernels/spectra.cl
    kernel: haar_level
    suite: signals
    sizes: [2048, 8192, 32768, 131072]
    global: n
    wgsizes: 256
    args:
      pairs: in float2[n]
      bands: out float[2 * n]
