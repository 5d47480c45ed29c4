// Sparse operands that meet dense ones.

// A CSR matrix times a dense matrix.
__kernel void spmm_csr(__global const int *starts, __global const int *columns,
                       __global const float *values, __global const float *b, __global float *c) {
    int j = get_global_id(0), width = get_global_size(0), row = get_global_id(1);
    float sum = 0.0f;
    for (int k = starts[row]; k < starts[row + 1]; k++)
        sum += values[k] * b[columns[k] * width + j];
    c[row * width + j] = sum;
}

// Only the listed entries of a times the transpose of b.
__kernel void sampled_product(__global const int2 *entries, __global const float *a,
                              __global const float *b, __global float *values, int depth) {
    int2 entry = entries[get_global_id(0)];
    float sum = 0.0f;
    for (int k = 0; k < depth; k++)
        sum += a[entry.x * depth + k] * b[entry.y * depth + k];
    values[get_global_id(0)] = sum;
}

__kernel void gather(__global const int *indices, __global const float *dense,
                     __global float *packed) {
    size_t i = get_global_id(0);
    packed[i] = dense[indices[i]];
}
