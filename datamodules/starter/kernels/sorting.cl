// Building blocks of sorts and searches.

// One compare-and-swap stage of a bitonic network, with a work-item for each pair.
__kernel void bitonic_stage(__global int *keys, int run, int gap) {
    int pair = get_global_id(0), low = 2 * pair - (pair & (gap - 1)), high = low + gap;
    int a = keys[low], b = keys[high];
    if ((a > b) == ((low & run) == 0)) {
        keys[low] = b;
        keys[high] = a;
    }
}

__kernel void rank_sort(__global const int *keys, __global int *sorted, int n) {
    int i = get_global_id(0), key = keys[i], rank = 0;
    for (int j = 0; j < n; j++)
        rank += keys[j] < key || (keys[j] == key && j < i);
    sorted[rank] = key;
}

__kernel void lower_bound(__global const int *sorted, __global const int *queries,
                          __global int *positions, int n) {
    int query = queries[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < query)
            low = middle + 1;
        else
            high = middle;
    }
    positions[get_global_id(0)] = low;
}
