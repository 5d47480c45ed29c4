// A square, row-major matrix and a vector.

__kernel void matvec_rows(__global const float *a, __global const float *x, __global float *y,
                          int n) {
    int row = get_global_id(0);
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * x[k];
    y[row] = sum;
}

__kernel void matvec_transposed(__global const float *a, __global const float *x,
                                __global float *y, int n) {
    int column = get_global_id(0);
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += a[k * n + column] * x[k];
    y[column] = sum;
}

__kernel void rank1_update(__global float *a, __global const float *u, __global const float *v) {
    size_t column = get_global_id(0), row = get_global_id(1);
    a[row * get_global_size(0) + column] += u[row] * v[column];
}
