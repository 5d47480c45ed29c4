// Prefix sums.

// An inclusive scan of each work-group's block, by doubling.
__kernel void scan_blocks(__global const int *x, __global int *sums, __local int *scratch) {
    int id = get_local_id(0);
    scratch[id] = x[get_global_id(0)];
    for (int offset = 1; offset < get_local_size(0); offset *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int earlier = id >= offset ? scratch[id - offset] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        scratch[id] += earlier;
    }
    sums[get_global_id(0)] = scratch[id];
}

__kernel void add_block_offsets(__global int *sums, __global const int *offsets) {
    sums[get_global_id(0)] += offsets[get_group_id(0)];
}

// The first pass of a summed-area table.
__kernel void scan_columns(__global const int *x, __global int *sums, int n) {
    int column = get_global_id(0), total = 0;
    for (int row = 0; row < n; row++) {
        total += x[row * n + column];
        sums[row * n + column] = total;
    }
}
