// Finite differences for waves, in one and two dimensions.

// The acoustic wave equation, with an eighth-order Laplacian.
__kernel void acoustic_step(__global const float *now, __global float *before, int n,
                            float courant2) {
    const float weights[5] = {-205.0f / 72, 8.0f / 5, -1.0f / 5, 8.0f / 315, -1.0f / 560};
    int x = get_global_id(0), y = get_global_id(1), at = y * n + x;
    if (x < 4 || y < 4 || x >= n - 4 || y >= n - 4)
        return;
    float laplacian = 2.0f * weights[0] * now[at];
    for (int r = 1; r <= 4; r++)
        laplacian += weights[r] * (now[at - r] + now[at + r] + now[at - r * n] + now[at + r * n]);
    before[at] = 2.0f * now[at] - before[at] + courant2 * laplacian;
}

// The electric field's half of a Yee step.
__kernel void yee_electric(__global float *e, __global const float *h, float courant) {
    size_t i = get_global_id(0);
    if (i > 0)
        e[i] += courant * (h[i] - h[i - 1]);
}

// A ring of coupled pendulums.
__kernel void sine_gordon(__global const float *now, __global float *before, float dt2) {
    int i = get_global_id(0), n = get_global_size(0);
    float curvature = now[(i + n - 1) % n] - 2.0f * now[i] + now[(i + 1) % n];
    before[i] = 2.0f * now[i] - before[i] + dt2 * (curvature - sin(now[i]));
}
