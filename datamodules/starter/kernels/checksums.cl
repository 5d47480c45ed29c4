// One checksum for each record of `length` bytes.

__kernel void crc32(__global const uchar *bytes, __global uint *sums, int length) {
    size_t record = get_global_id(0);
    uint crc = 0xFFFFFFFFu;
    for (int k = 0; k < length; k++) {
        crc ^= bytes[record * length + k];
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 1u ? (crc >> 1) ^ 0xEDB88320u : crc >> 1;
    }
    sums[record] = ~crc;
}

__kernel void adler32(__global const uchar *bytes, __global uint *sums, int length) {
    size_t record = get_global_id(0);
    uint low = 1, high = 0;
    for (int k = 0; k < length; k++) {
        low = (low + bytes[record * length + k]) % 65521u;
        high = (high + low) % 65521u;
    }
    sums[record] = high << 16 | low;
}

__kernel void fnv1a(__global const uchar *bytes, __global uint *sums, int length) {
    size_t record = get_global_id(0);
    uint hash = 2166136261u;
    for (int k = 0; k < length; k++)
        hash = (hash ^ bytes[record * length + k]) * 16777619u;
    sums[record] = hash;
}
