// Counts the values of bytes, in local memory first, so that few atomics reach global memory.

#define BINS 256

__kernel void histogram(__global const uchar* data, __global uint* counts, int n) {
    __local uint own[BINS];
    const int first = get_local_id(0);
    const int step = get_local_size(0);

    for (int bin = first; bin < BINS; bin += step) {
        own[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        atomic_inc(&own[data[i]]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int bin = first; bin < BINS; bin += step) {
        atomic_add(&counts[bin], own[bin]);
    }
}
