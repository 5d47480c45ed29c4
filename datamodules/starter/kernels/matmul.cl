// Products of square, row-major matrices.

#define TILE 8

__kernel void matmul_naive(__global const float *a, __global const float *b, __global float *c,
                           int n) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

// Needs TILE x TILE work-groups.
__kernel void matmul_tiled(__global const float *a, __global const float *b, __global float *c,
                           int n) {
    __local float left[TILE][TILE], right[TILE][TILE];
    int column = get_global_id(0), row = get_global_id(1);
    int x = get_local_id(0), y = get_local_id(1);
    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

// The lower triangle of a times its own transpose.
__kernel void gram_lower(__global const float *a, __global float *c, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (column > row)
        return;
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * a[column * n + k];
    c[row * n + column] = sum;
}
