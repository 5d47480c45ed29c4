// Each work-item handles EACH neighbouring rows of one column of a square image of side n.

__kernel void transpose(__global const float* in, __global float* out, int n) {
    const int x = get_global_id(0), top = get_global_id(1) * EACH;
    for (int y = top; y < top + EACH; y++) out[x * n + y] = in[y * n + x];
}

// The mean of 5 x 5 pixels. The input has a border of two pixels.
__kernel void smooth(__global const float* in, __global float* out, int n) {
    const int x = get_global_id(0), top = get_global_id(1) * EACH;
    for (int y = top; y < top + EACH; y++) {
        float sum = 0.0f;
        #pragma unroll UNROLL
        for (int tap = 0; tap < 25; tap++) sum += in[(y + tap / 5) * (n + 4) + x + tap % 5];
        out[y * n + x] = sum / 25.0f;
    }
}
