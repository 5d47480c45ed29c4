// Conversions of single pixels.

// BT.601 weights, in 256ths.
__kernel void to_grey(__global const uchar4 *rgba, __global uchar *grey) {
    uchar4 p = rgba[get_global_id(0)];
    grey[get_global_id(0)] = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
}

__kernel void srgb_encode(__global const float *linear, __global float *encoded) {
    float v = linear[get_global_id(0)];
    encoded[get_global_id(0)] = v <= 0.0031308f ? 12.92f * v : 1.055f * pow(v, 1 / 2.4f) - 0.055f;
}

// Source over destination, with premultiplied alpha.
__kernel void alpha_over(__global const float4 *source, __global float4 *destination) {
    size_t i = get_global_id(0);
    destination[i] = source[i] + (1.0f - source[i].w) * destination[i];
}
