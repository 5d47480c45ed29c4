// C = A x B for square matrices of side n. A work-group copies tiles of A and B into local memory,
// and each work-item keeps WORK x WORK elements of C in registers.

#ifndef SIDE
#define SIDE 16  // of the work-group
#endif
#ifndef WORK
#define WORK 1
#endif
#ifndef DEPTH
#define DEPTH 16  // of the tiles, along the sum
#endif
#define TILE (SIDE * WORK)

__kernel void gemm(__global const float* a, __global const float* b, __global float* c, int n) {
    __local float rows[TILE][DEPTH + 1];
    __local float columns[DEPTH][TILE];
    const int x = get_local_id(0), y = get_local_id(1);
    const int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    float sums[WORK][WORK] = {{0.0f}};

    for (int start = 0; start < n; start += DEPTH) {
        for (int i = y * SIDE + x; i < TILE * DEPTH; i += SIDE * SIDE) {
            rows[i / DEPTH][i % DEPTH] = a[(top + i / DEPTH) * n + start + i % DEPTH];
            columns[i / TILE][i % TILE] = b[(start + i / TILE) * n + left + i % TILE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < DEPTH; k++) {
            #pragma unroll
            for (int i = 0; i < WORK; i++) {
                #pragma unroll
                for (int j = 0; j < WORK; j++) {
                    sums[i][j] += rows[y + i * SIDE][k] * columns[k][x + j * SIDE];
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    #pragma unroll
    for (int i = 0; i < WORK; i++) {
        #pragma unroll
        for (int j = 0; j < WORK; j++) {
            c[(top + y + i * SIDE) * n + left + x + j * SIDE] = sums[i][j];
        }
    }
}
