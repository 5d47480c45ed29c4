// Neighbourhood filters on an n x n grey image, whose edge pixels repeat outwards.

float pixel(__global const float *image, int x, int y, int n) {
    return image[clamp(y, 0, n - 1) * n + clamp(x, 0, n - 1)];
}

__kernel void box_blur(__global const float *image, __global float *blurred, int n, int radius) {
    int x = get_global_id(0), y = get_global_id(1), side = 2 * radius + 1;
    float sum = 0.0f;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += pixel(image, x + dx, y + dy, n);
    blurred[y * n + x] = sum / (side * side);
}

__kernel void sobel(__global const float *image, __global float *edges, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float across = 0.0f, down = 0.0f;
    for (int d = -1; d <= 1; d++) {
        float weight = d == 0 ? 2.0f : 1.0f;
        across += weight * (pixel(image, x + 1, y + d, n) - pixel(image, x - 1, y + d, n));
        down += weight * (pixel(image, x + d, y + 1, n) - pixel(image, x + d, y - 1, n));
    }
    edges[y * n + x] = sqrt(across * across + down * down);
}

__kernel void bilateral(__global const float *image, __global float *smoothed, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float centre = image[y * n + x], sum = 0.0f, total = 0.0f;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            float value = pixel(image, x + dx, y + dy, n), gap = value - centre;
            float weight = exp(-0.125f * (dx * dx + dy * dy) - 8.0f * gap * gap);
            sum += weight * value;
            total += weight;
        }
    smoothed[y * n + x] = sum / total;
}
