// Resampling of an n x n grey image.

__kernel void transpose(__global const float *image, __global float *turned, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    turned[x * n + y] = image[y * n + x];
}

// One work-item for each pixel of the result.
__kernel void halve(__global const float *image, __global float *small, int n) {
    int x = get_global_id(0), y = get_global_id(1), at = 2 * y * n + 2 * x;
    small[y * (n / 2) + x] = 0.25f * (image[at] + image[at + 1] + image[at + n] + image[at + n + 1]);
}

// Turns each pixel about the centre by an angle that grows with its distance.
__kernel void swirl(__global const float *image, __global float *swirled, int n, float twist) {
    int x = get_global_id(0), y = get_global_id(1);
    float centre = 0.5f * (n - 1), dx = x - centre, dy = y - centre;
    float angle = twist * sqrt(dx * dx + dy * dy) / n, c = cos(angle), s = sin(angle);
    float u = clamp(centre + c * dx - s * dy, 0.0f, n - 1.0f);
    float v = clamp(centre + s * dx + c * dy, 0.0f, n - 1.0f);
    int left = min((int)u, n - 2), top = min((int)v, n - 2), at = top * n + left;
    float upper = mix(image[at], image[at + 1], u - left);
    float lower = mix(image[at + n], image[at + n + 1], u - left);
    swirled[y * n + x] = mix(upper, lower, v - top);
}
