// A box blur of a square grey image, with the host code that runs it.

#include <cstdio>
#include <vector>

#include <cuda_runtime.h>

constexpr int TILE = 16;

template <typename T, int RADIUS>
__global__ void blur(const T* __restrict__ in, T* __restrict__ out, int n) {
    constexpr int SIDE = TILE + 2 * RADIUS;
    __shared__ T tile[SIDE][SIDE];

    // The block loads its pixels and a border around them.
    const int left = blockIdx.x * TILE - RADIUS;
    const int top = blockIdx.y * TILE - RADIUS;
    for (int y = threadIdx.y; y < SIDE; y += TILE)
        for (int x = threadIdx.x; x < SIDE; x += TILE)
            tile[y][x] = in[min(max(top + y, 0), n - 1) * n + min(max(left + x, 0), n - 1)];
    __syncthreads();

    T sum = 0;
#pragma unroll
    for (int y = 0; y <= 2 * RADIUS; y++)
#pragma unroll
        for (int x = 0; x <= 2 * RADIUS; x++)
            sum += tile[threadIdx.y + y][threadIdx.x + x];
    const int column = blockIdx.x * TILE + threadIdx.x;
    const int row = blockIdx.y * TILE + threadIdx.y;
    out[row * n + column] = sum / ((2 * RADIUS + 1) * (2 * RADIUS + 1));
}

int main() {
    const int n = 4096;
    const size_t bytes = sizeof(float) * n * n;
    std::vector<float> image(n * n, 1.0f);

    float *in, *out;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, image.data(), bytes, cudaMemcpyHostToDevice);
    blur<float, 3><<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(in, out, n);
    const cudaError_t status = cudaMemcpy(image.data(), out, bytes, cudaMemcpyDeviceToHost);
    std::printf("%s: the first pixel is %g\n", cudaGetErrorString(status), image[0]);
    cudaFree(in);
    cudaFree(out);
    return status != cudaSuccess;
}
