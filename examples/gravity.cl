// The pull of all bodies on each: much arithmetic for little data. A body's w is its mass.

__kernel void gravity(__global const float4* bodies, __global float4* pull, float softening, int n) {
    const int i = get_global_id(0);
    const float3 here = bodies[i].xyz;
    float3 sum = (float3)(0.0f);
    for (int j = 0; j < n; j++) {
        const float3 towards = bodies[j].xyz - here;
        const float inverse = rsqrt(dot(towards, towards) + softening);
        sum += towards * (bodies[j].w * inverse * inverse * inverse);
    }
    pull[i] = (float4)(sum, 0.0f);
}
