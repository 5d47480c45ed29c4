// Small ciphers, one block for each work-item.

__kernel void xtea_encrypt(__global uint2 *blocks, __constant uint *key) {
    uint2 v = blocks[get_global_id(0)];
    uint sum = 0;
    for (int cycle = 0; cycle < 32; cycle++) {
        v.x += ((v.y << 4 ^ v.y >> 5) + v.y) ^ (sum + key[sum & 3]);
        sum += 0x9E3779B9u;
        v.y += ((v.x << 4 ^ v.x >> 5) + v.x) ^ (sum + key[sum >> 11 & 3]);
    }
    blocks[get_global_id(0)] = v;
}

__kernel void xor_pad(__global uint4 *blocks, __global const uint4 *pad) {
    blocks[get_global_id(0)] ^= pad[get_global_id(0)];
}

// Square and multiply.
__kernel void modular_power(__global const uint *bases, __global uint *powers, uint exponent,
                            uint modulus) {
    ulong base = bases[get_global_id(0)] % modulus, power = 1;
    for (; exponent > 0; exponent >>= 1) {
        if (exponent & 1u)
            power = power * base % modulus;
        base = base * base % modulus;
    }
    powers[get_global_id(0)] = (uint)power;
}
