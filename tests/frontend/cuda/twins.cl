// Each kernel has a twin in twins.cu, with the same name and arguments.

kernel void saxpy(global const float *x, global float *y, float a, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = a * x[i] + y[i];
}

kernel void scale4(global const float4 *x, global float4 *y, int n) {
    int i = get_global_id(0);
    float4 v = x[i];
    if (i < n) {
        // As in a call of make_float4, the lanes are computed before the vector is built.
        float a = v.w * 2, b = v.z * 3, c = v.y * 4, d = v.x * 5;
        y[i] = (float4)(a, b, c, d);
    }
}

typedef struct { float gain, offset; } Line;

kernel void by_value(global float *y, Line line, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = y[i] * line.gain + line.offset;
}

kernel void reduce(global const float *x, global float *sums, int n) {
    local float partial[256];
    int t = get_local_id(0), i = get_global_id(0);
    partial[t] = i < n ? x[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 128; step > 0; step /= 2) {
        if (t < step) partial[t] += partial[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) sums[get_group_id(0)] = partial[0];
}

kernel void histogram(global const uchar *pixels, global int *bins, int n) {
    int i = get_global_id(0);
    if (i < n) atomic_add(&bins[pixels[i]], 1);
}

kernel void warp_sum(global const float *x, global float *sums, int n) {
    int i = get_global_id(0);
    float v = i < n ? x[i] : 0;
    for (int step = 16; step > 0; step /= 2) v += sub_group_shuffle_down(v, step);
    if (i % 32 == 0) sums[i / 32] = v;
}

kernel void gemm(global const float *restrict a, global const float *restrict b, global float *c, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}

kernel void transpose(global const float *from, global float *to, int n) {
    local float tile[16][17];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
    tile[y][x] = from[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    to[(left + y) * n + top + x] = tile[x][y];
}

constant float weights[5] = {1, 4, 6, 4, 1};

kernel void filter(global const float *x, global float *y, int n) {
    int i = get_global_id(0);
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 5; k++) sum += weights[k] * x[min(i + k, n - 1)];
    y[i] = sum;
}

float softened(float r) { return rsqrt(r * r + 0.1f); }

kernel void maths(global float *y, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = exp(y[i]) / softened(y[i]) + native_sin(y[i]) + pow(y[i], 1.5f);
}

kernel void doubles(global double *y, int n) {
    int i = get_global_id(0);
    double v = y[i];
    for (int k = 0; k < n / 1024; k++) v = sqrt(v * v + 1.0);
    y[i] = v;
}

kernel void strided(global const int *x, global int *y, int n) {
    int stride = get_global_size(0);
    for (int i = get_global_id(0); i < 8 * n; i += stride) y[i] = popcount(x[i]) + clz(x[i]);
}
