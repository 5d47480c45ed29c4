#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef unsigned int uint;
#define M_PI 3.14

kernel void mix_types(global float* in, global half* halves, global double4* wide, local float* tile) {
    float4 v = vload4(get_global_id(0), in);
    float3 axis = normalize(cross(v.xyz, (float3)(0, 1, M_PI_F)));
    float8 both = (float8)(v.wzyx, axis, INFINITY);
    half h = halves[0] * HALF_EPSILON + (half)vload_half(1, halves);
    float cosine, sine = sincos(both.s7, &cosine) + fract(v.x, in);
    event_t copied = async_work_group_copy(tile, in, 64, 0);
    wait_group_events(1, &copied);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    uchar4 bytes = convert_uchar4_sat_rte(both.lo) + as_uchar4(native_sqrt(sine));
    wide[0] = convert_double4(bytes) * DBL_MAX + M_PI + (isnan(NAN) ? h : FLT_MIN);
    vstore_half4(select(v, both.hi, v > 0), 0, halves);
}

__constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void pictures(read_only image2d_t in, write_only image3d_t out, volatile global int* counts) {
    int2 at = (int2)(get_global_id(0), get_image_height(in) - 1);
    float4 pixel = read_imagef(in, nearest, at);
    if (get_image_channel_order(in) == CLK_RGBA) write_imagef(out, (int4)(at, 0, 0), pixel);
    atomic_inc(counts);
    atom_cmpxchg(counts + 1, 0, INT_MAX);
    printf("%v4hlf at %d\n", pixel, at.x);
}
