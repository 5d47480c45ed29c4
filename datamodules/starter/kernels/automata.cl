// Steps of cellular models on an n x n torus.

int wrap(int x, int y, int n) {
    return (y + n) % n * n + (x + n) % n;
}

__kernel void game_of_life(__global const uchar *cells, __global uchar *next, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    int alive = cells[y * n + x], neighbours = -alive;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            neighbours += cells[wrap(x + dx, y + dy, n)];
    next[y * n + x] = neighbours == 3 || (alive && neighbours == 2);
}

// Reaction and diffusion of two chemicals.
__kernel void gray_scott(__global const float2 *state, __global float2 *next, int n, float feed,
                         float kill) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 here = state[y * n + x];
    float2 laplacian = state[wrap(x - 1, y, n)] + state[wrap(x + 1, y, n)] +
                       state[wrap(x, y - 1, n)] + state[wrap(x, y + 1, n)] - 4.0f * here;
    float reaction = here.x * here.y * here.y;
    float2 change = (float2)(feed * (1.0f - here.x) - reaction, reaction - (feed + kill) * here.y);
    next[y * n + x] = here + (float2)(0.2f, 0.1f) * laplacian + change;
}

// A cell with four grains or more gives one to each neighbour.
__kernel void sandpile(__global const int *grains, __global int *next, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    int here = grains[y * n + x];
    int received = (grains[wrap(x - 1, y, n)] >= 4) + (grains[wrap(x + 1, y, n)] >= 4) +
                   (grains[wrap(x, y - 1, n)] >= 4) + (grains[wrap(x, y + 1, n)] >= 4);
    next[y * n + x] = (here >= 4 ? here - 4 : here) + received;
}
