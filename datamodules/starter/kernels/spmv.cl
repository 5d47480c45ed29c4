// A sparse matrix times a vector, in three storage formats.

__kernel void spmv_csr(__global const int *starts, __global const int *columns,
                       __global const float *values, __global const float *x, __global float *y) {
    int row = get_global_id(0);
    float sum = 0.0f;
    for (int k = starts[row]; k < starts[row + 1]; k++)
        sum += values[k] * x[columns[k]];
    y[row] = sum;
}

// Column-major ELLPACK. A negative column is padding.
__kernel void spmv_ell(__global const int *columns, __global const float *values,
                       __global const float *x, __global float *y, int width) {
    int row = get_global_id(0), rows = get_global_size(0);
    float sum = 0.0f;
    for (int slot = 0; slot < width; slot++) {
        int column = columns[slot * rows + row];
        if (column >= 0)
            sum += values[slot * rows + row] * x[column];
    }
    y[row] = sum;
}

__kernel void spmv_diagonal(__constant int *offsets, __global const float *values,
                            __global const float *x, __global float *y, int diagonals) {
    int row = get_global_id(0), rows = get_global_size(0);
    float sum = 0.0f;
    for (int d = 0; d < diagonals; d++) {
        int column = row + offsets[d];
        if (column >= 0 && column < rows)
            sum += values[d * rows + row] * x[column];
    }
    y[row] = sum;
}
