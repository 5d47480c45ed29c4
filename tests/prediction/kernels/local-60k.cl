// amd_mi100 (64 KiB of local memory) gets a time; only tesla_v100 is refused.
kernel void lookup(global const uint *table, global uint *keys) {
    local uint copy[15360];
    for (uint j = get_local_id(0); j < 15360; j += 256) copy[j] = table[j];
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[get_global_id(0)] = copy[keys[get_global_id(0)] % 15360];
}
