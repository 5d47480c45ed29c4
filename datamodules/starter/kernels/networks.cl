// Analysis of graphs in CSR form.

__kernel void pagerank(__global const int *starts, __global const int *tails,
                       __global const int *degrees, __global const float *ranks,
                       __global float *next, float damping) {
    int v = get_global_id(0);
    float sum = 0.0f;
    for (int e = starts[v]; e < starts[v + 1]; e++)
        sum += ranks[tails[e]] / degrees[tails[e]];
    next[v] = (1.0f - damping) / get_global_size(0) + damping * sum;
}

// For each edge, merges the sorted neighbours of its two ends and counts those in both.
__kernel void common_neighbours(__global const int *starts, __global const int *neighbours,
                                __global int *counts) {
    int v = get_global_id(0), count = 0;
    for (int e = starts[v]; e < starts[v + 1]; e++) {
        int u = neighbours[e], a = starts[v], b = starts[u];
        while (a < starts[v + 1] && b < starts[u + 1]) {
            int left = neighbours[a], right = neighbours[b];
            count += left == right;
            a += left <= right;
            b += left >= right;
        }
    }
    counts[v] = count;
}

// Halves the paths to the roots of a forest of components.
__kernel void pointer_jump(__global const int *parents, __global int *next) {
    next[get_global_id(0)] = parents[parents[get_global_id(0)]];
}
