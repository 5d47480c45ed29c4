// One result for each work-group, whose size must be a power of two.

__kernel void reduce_sum(__global const float *x, __global float *sums, __local float *scratch) {
    int id = get_local_id(0);
    scratch[id] = x[get_global_id(0)];
    for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < stride)
            scratch[id] += scratch[id + stride];
    }
    if (id == 0)
        sums[get_group_id(0)] = scratch[0];
}

__kernel void reduce_argmax(__global const float *x, __global int *winners, __local int *best) {
    int id = get_local_id(0);
    best[id] = get_global_id(0);
    for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < stride && x[best[id + stride]] > x[best[id]])
            best[id] = best[id + stride];
    }
    if (id == 0)
        winners[get_group_id(0)] = best[0];
}

// Each work-item first sums a strided share of the products.
__kernel void dot_product(__global const float *x, __global const float *y, __global float *sums,
                          __local float *scratch, int n) {
    int id = get_local_id(0);
    float sum = 0.0f;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += x[i] * y[i];
    scratch[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0) {
        for (int k = 1; k < get_local_size(0); k++)
            sum += scratch[k];
        sums[get_group_id(0)] = sum;
    }
}
