// Steps of shortest-path searches. Edges are listed by their head, in CSR form.

// Unvisited vertices, at -1, look for a neighbour on the frontier.
__kernel void bfs_pull(__global const int *starts, __global const int *tails,
                       __global const int *levels, __global int *next, int frontier) {
    int v = get_global_id(0), level = levels[v];
    for (int e = starts[v]; level < 0 && e < starts[v + 1]; e++)
        if (levels[tails[e]] == frontier)
            level = frontier + 1;
    next[v] = level;
}

__kernel void bellman_ford(__global const int *starts, __global const int *tails,
                           __global const float *weights, __global const float *distances,
                           __global float *next) {
    int v = get_global_id(0);
    float best = distances[v];
    for (int e = starts[v]; e < starts[v + 1]; e++)
        best = fmin(best, distances[tails[e]] + weights[e]);
    next[v] = best;
}

// Squares a distance matrix, which doubles the number of hops that it covers.
__kernel void min_plus(__global const int *distances, __global int *next, int n) {
    int to = get_global_id(0), from = get_global_id(1), best = distances[from * n + to];
    for (int via = 0; via < n; via++)
        best = min(best, distances[from * n + via] + distances[via * n + to]);
    next[from * n + to] = best;
}
