// Explicit steps of the heat equation. Boundary cells keep their values.

__kernel void heat_1d(__global const float *u, __global float *next, float rate) {
    int i = get_global_id(0), n = get_global_size(0);
    next[i] = i == 0 || i == n - 1 ? u[i] : u[i] + rate * (u[i - 1] - 2.0f * u[i] + u[i + 1]);
}

__kernel void heat_2d(__global const float *u, __global float *next, int n, float rate) {
    int x = get_global_id(0), y = get_global_id(1), at = y * n + x;
    float value = u[at];
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        value += rate * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n] - 4.0f * value);
    next[at] = value;
}

__kernel void heat_3d(__global const float *u, __global float *next, int n, float rate) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int plane = n * n, at = z * plane + y * n + x;
    float value = u[at];
    if (min(x, min(y, z)) > 0 && max(x, max(y, z)) < n - 1) {
        float around = u[at - 1] + u[at + 1] + u[at - n] + u[at + n] + u[at - plane] + u[at + plane];
        value += rate * (around - 6.0f * value);
    }
    next[at] = value;
}
