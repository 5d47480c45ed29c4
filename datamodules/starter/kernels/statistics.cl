// Summaries of samples.

// Counts in local memory first, so that few additions are global.
__kernel void histogram(__global const uchar *samples, __global int *bins, int per_item) {
    __local int counts[256];
    int id = get_local_id(0), size = get_local_size(0);
    for (int bin = id; bin < 256; bin += size)
        counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < per_item; k++)
        atomic_inc(&counts[samples[get_global_id(0) * per_item + k]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = id; bin < 256; bin += size)
        atomic_add(&bins[bin], counts[bin]);
}

// The mean and variance of each row, by Welford's update.
__kernel void row_moments(__global const float *x, __global float2 *moments, int width) {
    int row = get_global_id(0);
    float mean = 0.0f, squares = 0.0f;
    for (int k = 0; k < width; k++) {
        float value = x[row * width + k], step = value - mean;
        mean += step / (k + 1);
        squares += step * (value - mean);
    }
    moments[row] = (float2)(mean, squares / width);
}

__kernel void row_logsumexp(__global const float *x, __global float *y, int width) {
    __global const float *row = x + get_global_id(0) * width;
    float largest = row[0], sum = 0.0f;
    for (int k = 1; k < width; k++)
        largest = fmax(largest, row[k]);
    for (int k = 0; k < width; k++)
        sum += exp(row[k] - largest);
    y[get_global_id(0)] = largest + log(sum);
}
