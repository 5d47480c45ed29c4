// Lookups by hashed key. Table sizes are powers of two, and `mask` is one less.

// MurmurHash3's finaliser.
uint scramble(uint key) {
    key = (key ^ key >> 16) * 0x85EBCA6Bu;
    key = (key ^ key >> 13) * 0xC2B2AE35u;
    return key ^ key >> 16;
}

__kernel void bucket_of(__global const uint *keys, __global uint *buckets, uint mask) {
    buckets[get_global_id(0)] = scramble(keys[get_global_id(0)]) & mask;
}

__kernel void bloom_query(__global const uint *keys, __global const uint *words,
                          __global uchar *present, uint mask, int hashes) {
    uint hash = keys[get_global_id(0)];
    int passed = 0;
    for (; passed < hashes; passed++) {
        hash = scramble(hash + passed);
        if (!(words[hash >> 5 & mask] >> (hash & 31u) & 1u))
            break;
    }
    present[get_global_id(0)] = passed == hashes;
}

// Open addressing. Zero marks an empty slot.
__kernel void linear_probe(__global const uint *keys, __global const uint *table,
                           __global int *slots, uint mask) {
    uint key = keys[get_global_id(0)], slot = scramble(key) & mask;
    for (uint tried = 0; tried < mask && table[slot] != key && table[slot] != 0; tried++)
        slot = (slot + 1) & mask;
    slots[get_global_id(0)] = table[slot] == key ? (int)slot : -1;
}
