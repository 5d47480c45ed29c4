// Level-1 operations on dense vectors.

__kernel void saxpy(__global const float *x, __global float *y, float alpha) {
    size_t i = get_global_id(0);
    y[i] = alpha * x[i] + y[i];
}

__kernel void givens_rotate(__global float *x, __global float *y, float c, float s) {
    size_t i = get_global_id(0);
    float a = x[i], b = y[i];
    x[i] = c * a + s * b;
    y[i] = c * b - s * a;
}

__kernel void horner(__global const float *x, __constant float *coefficients, __global float *y,
                     int terms) {
    size_t i = get_global_id(0);
    float sum = 0.0f;
    for (int k = terms - 1; k >= 0; k--)
        sum = sum * x[i] + coefficients[k];
    y[i] = sum;
}
