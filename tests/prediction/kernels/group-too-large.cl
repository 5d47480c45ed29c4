// Both devices are named as unable to run it; their drivers allow 256 work-items.
kernel void negate(global float *image) {
    image[get_global_id(1) * get_global_size(0) + get_global_id(0)] *= -1.0f;
}
