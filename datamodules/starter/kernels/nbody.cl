// Gravitation between all pairs. A body is its position, with its mass in w.

#define SOFTENING 0.01f

__kernel void gravity(__global const float4 *bodies, __global float4 *accelerations, int n) {
    float3 here = bodies[get_global_id(0)].xyz, pull = 0.0f;
    for (int j = 0; j < n; j++) {
        float3 d = bodies[j].xyz - here;
        float inverse = rsqrt(dot(d, d) + SOFTENING);
        pull += d * (bodies[j].w * inverse * inverse * inverse);
    }
    accelerations[get_global_id(0)] = (float4)(pull, 0.0f);
}

__kernel void potential_tiled(__global const float4 *bodies, __global float *potentials,
                              __local float4 *tile) {
    int id = get_local_id(0), size = get_local_size(0);
    float3 here = bodies[get_global_id(0)].xyz;
    float sum = 0.0f;
    for (int start = 0; start < get_global_size(0); start += size) {
        tile[id] = bodies[start + id];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < size; j++) {
            float3 d = tile[j].xyz - here;
            if (start + j != get_global_id(0))
                sum -= tile[j].w * rsqrt(dot(d, d) + SOFTENING);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    potentials[get_global_id(0)] = sum;
}

__kernel void kick_and_drift(__global float4 *bodies, __global float4 *velocities,
                             __global const float4 *accelerations, float dt) {
    size_t i = get_global_id(0);
    velocities[i] += dt * accelerations[i];
    bodies[i].xyz += dt * velocities[i].xyz;
}
