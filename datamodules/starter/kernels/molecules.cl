// Short-range interactions between particles.

// In reduced units, over each particle's list of neighbours.
__kernel void lennard_jones(__global const float4 *positions, __global const int *neighbours,
                            __global float4 *forces, int count, float cutoff2) {
    int i = get_global_id(0);
    float3 here = positions[i].xyz, force = 0.0f;
    for (int k = 0; k < count; k++) {
        float3 d = here - positions[neighbours[i * count + k]].xyz;
        float r2 = dot(d, d);
        if (r2 > 0.0f && r2 < cutoff2) {
            float r6 = 1.0f / (r2 * r2 * r2);
            force += d * (24.0f * r6 * (2.0f * r6 - 1.0f) / r2);
        }
    }
    forces[i] = (float4)(force, 0.0f);
}

// Smoothed-particle density in the plane, with unit masses.
__kernel void sph_density(__global const float2 *positions, __global float *densities, int n,
                          float h2) {
    float2 here = positions[get_global_id(0)];
    float sum = 0.0f;
    for (int j = 0; j < n; j++) {
        float2 d = positions[j] - here;
        float room = fmax(h2 - dot(d, d), 0.0f);
        sum += room * room * room;
    }
    densities[get_global_id(0)] = 4.0f * sum / (M_PI_F * h2 * h2 * h2 * h2);
}

// The cell of each point of the unit cube.
__kernel void assign_cells(__global const float4 *positions, __global int *cells, int side) {
    int3 cell = min(convert_int3(positions[get_global_id(0)].xyz * (float)side), side - 1);
    cells[get_global_id(0)] = (cell.z * side + cell.y) * side + cell.x;
}
