// Escape times over an n x n grid of the complex plane, and the logistic map.

__kernel void mandelbrot(__global int *steps, int n, int limit) {
    int x = get_global_id(0), y = get_global_id(1), step = 0;
    float cr = 3.0f * x / n - 2.0f, ci = 3.0f * y / n - 1.5f, re = 0.0f, im = 0.0f;
    while (step < limit && re * re + im * im <= 4.0f) {
        float next = re * re - im * im + cr;
        im = 2.0f * re * im + ci;
        re = next;
        step++;
    }
    steps[y * n + x] = step;
}

// Newton's method for the cube roots of one.
__kernel void newton_basins(__global float2 *roots, int n, int steps) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 z = (float2)(x + 0.5f, y + 0.5f) * (4.0f / n) - 2.0f;
    for (int step = 0; step < steps; step++) {
        float2 square = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y);
        float2 inverse = (float2)(square.x, -square.y) / dot(square, square);
        z = (2.0f * z + inverse) / 3.0f;
    }
    roots[y * n + x] = z;
}

__kernel void lyapunov_exponent(__global const float *rates, __global float *exponents, int steps) {
    float rate = rates[get_global_id(0)], x = 0.4f, sum = 0.0f;
    for (int step = 0; step < steps; step++) {
        x = rate * x * (1.0f - x);
        sum += log(fabs(rate * (1.0f - 2.0f * x)) + 1e-6f);
    }
    exponents[get_global_id(0)] = sum / steps;
}
