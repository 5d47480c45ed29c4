// Filters and transforms of a signal.

__kernel void fir(__global const float *signal, __constant float *taps, __global float *filtered,
                  int count) {
    int t = get_global_id(0);
    float sum = 0.0f;
    for (int k = 0; k < count && k <= t; k++)
        sum += taps[k] * signal[t - k];
    filtered[t] = sum;
}

__kernel void dft(__global const float *signal, __global float2 *spectrum, int n) {
    int k = get_global_id(0);
    float2 sum = 0.0f;
    for (int t = 0; t < n; t++) {
        float angle = -2.0f * M_PI_F * (k * t % n) / n;
        sum += signal[t] * (float2)(cos(angle), sin(angle));
    }
    spectrum[k] = sum;
}

// One level of the Haar wavelet: averages first, then details.
__kernel void haar_level(__global const float2 *pairs, __global float *bands) {
    size_t i = get_global_id(0);
    bands[i] = M_SQRT1_2_F * (pairs[i].x + pairs[i].y);
    bands[get_global_size(0) + i] = M_SQRT1_2_F * (pairs[i].x - pairs[i].y);
}
