// C = A x B. A work-group of SIDE_X x SIDE_Y walks tiles of DEPTH in local memory, and each
// work-item keeps WORK_X x WORK_Y elements of C in registers.

#define WIDTH (SIDE_X * WORK_X)
#define HEIGHT (SIDE_Y * WORK_Y)

__kernel void gemm(__global const float* a, __global const float* b, __global float* c, int n) {
    __local float rows[DEPTH][HEIGHT], columns[DEPTH][WIDTH];
    const int x = get_local_id(0), y = get_local_id(1), item = y * SIDE_X + x;
    const int left = get_group_id(0) * WIDTH, top = get_group_id(1) * HEIGHT;
    float sums[WORK_Y][WORK_X] = {{0.0f}};
    for (int start = 0; start < n; start += DEPTH) {
        for (int i = item; i < HEIGHT * DEPTH; i += SIDE_X * SIDE_Y)
            rows[i % DEPTH][i / DEPTH] = a[(top + i / DEPTH) * n + start + i % DEPTH];
        for (int i = item; i < WIDTH * DEPTH; i += SIDE_X * SIDE_Y)
            columns[i / WIDTH][i % WIDTH] = b[(start + i / WIDTH) * n + left + i % WIDTH];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < DEPTH; k++) {
            #pragma unroll
            for (int cell = 0; cell < WORK_X * WORK_Y; cell++) {
                const int i = cell / WORK_X, j = cell % WORK_X;
                sums[i][j] += rows[k][y + i * SIDE_Y] * columns[k][x + j * SIDE_X];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    #pragma unroll
    for (int cell = 0; cell < WORK_X * WORK_Y; cell++) {
        const int i = cell / WORK_X, j = cell % WORK_X;
        c[(top + y + i * SIDE_Y) * n + left + x + j * SIDE_X] = sums[i][j];
    }
}
