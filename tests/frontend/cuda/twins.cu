// Each kernel has a twin in twins.cl, with the same name and arguments. This is also valid HIP.

__global__ void saxpy(const float *x, float *y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void scale4(const float4 *x, float4 *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 v = x[i];
    if (i < n) y[i] = make_float4(v.w * 2, v.z * 3, v.y * 4, v.x * 5);
}

struct Line { float gain, offset; };

__global__ void by_value(float *y, Line line, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = y[i] * line.gain + line.offset;
}

__global__ void reduce(const float *x, float *sums, int n) {
    __shared__ float partial[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[t] = i < n ? x[i] : 0;
    __syncthreads();
    for (int step = 128; step > 0; step /= 2) {
        if (t < step) partial[t] += partial[t + step];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ void histogram(const unsigned char *pixels, int *bins, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[pixels[i]], 1);
}

__global__ void warp_sum(const float *x, float *sums, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = i < n ? x[i] : 0;
    for (int step = 16; step > 0; step /= 2) v += __shfl_down_sync(~0u, v, step);
    if (i % 32 == 0) sums[i / 32] = v;
}

__global__ void gemm(const float *__restrict__ a, const float *__restrict__ b, float *c, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}

__global__ void transpose(const float *from, float *to, int n) {
    __shared__ float tile[16][17];
    int x = threadIdx.x, y = threadIdx.y;
    int left = blockIdx.x * 16, top = blockIdx.y * 16;
    tile[y][x] = from[(top + y) * n + left + x];
    __syncthreads();
    to[(left + y) * n + top + x] = tile[x][y];
}

__constant__ const float weights[5] = {1, 4, 6, 4, 1};

__global__ void filter(const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 5; k++) sum += weights[k] * x[min(i + k, n - 1)];
    y[i] = sum;
}

__device__ float softened(float r) { return rsqrtf(r * r + 0.1f); }

__global__ void maths(float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = expf(y[i]) / softened(y[i]) + __sinf(y[i]) + powf(y[i], 1.5f);
}

__global__ void doubles(double *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double v = y[i];
    for (int k = 0; k < n / 1024; k++) v = sqrt(v * v + 1.0);
    y[i] = v;
}

__global__ void strided(const int *x, int *y, int n) {
    int stride = gridDim.x * blockDim.x;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 8 * n; i += stride)
        y[i] = __popc(x[i]) + __clz(x[i]);
}
