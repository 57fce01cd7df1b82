// Counter-based random numbers (Philox 4x32, ten rounds).
kernel void philox(global uint4 *out, uint2 key) {
    uint4 c = (uint4)(get_global_id(0), 0, 0, 0);
    for (int i = 0; i < 10; i++) {
        c = (uint4)(mul_hi(0xCD9E8D57u, c.z) ^ c.y ^ key.x, 0xCD9E8D57u * c.z,
                    mul_hi(0xD2511F53u, c.x) ^ c.w ^ key.y, 0xD2511F53u * c.x);
        key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
    }
    out[get_global_id(0)] = c;
}
