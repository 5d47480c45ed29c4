// A separable Gaussian blur of a grey image: first along the rows, then along the columns.

#ifndef RADIUS
#define RADIUS 4
#endif

float weight(int offset) {
    const float sigma = RADIUS / 2.0f;
    return exp(-(offset * offset) / (2.0f * sigma * sigma));
}

__kernel void blur_rows(__global const float* in, __global float* out, int width) {
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    float sum = 0.0f;
    float total = 0.0f;
    for (int offset = -RADIUS; offset <= RADIUS; offset++) {
        const float w = weight(offset);
        sum += w * in[y * width + clamp(x + offset, 0, width - 1)];
        total += w;
    }
    out[y * width + x] = sum / total;
}

__kernel void blur_columns(__global const float* in, __global float* out, int width, int height) {
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    float sum = 0.0f;
    float total = 0.0f;
    for (int offset = -RADIUS; offset <= RADIUS; offset++) {
        const float w = weight(offset);
        sum += w * in[clamp(y + offset, 0, height - 1) * width + x];
        total += w;
    }
    out[y * width + x] = sum / total;
}
