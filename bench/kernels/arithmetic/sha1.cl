// The first word of SHA-1 over a 4-byte counter, with the message schedule in a private array.
kernel void sha1(global uint *out) {
    uint w[80] = {(uint)get_global_id(0), 0x80000000};
    w[15] = 32;
    for (int i = 16; i < 80; i++)
        w[i] = rotate(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1u);
    uint a = 0x67452301, b = 0xEFCDAB89, c = 0x98BADCFE, d = 0x10325476, e = 0xC3D2E1F0;
#pragma unroll
    for (int i = 0; i < 80; i++) {
        uint f;
        if (i < 20)
            f = bitselect(d, c, b) + 0x5A827999;
        else if (i < 40)
            f = (b ^ c ^ d) + 0x6ED9EBA1;
        else if (i < 60)
            f = ((b & c) | (b & d) | (c & d)) + 0x8F1BBCDC;
        else
            f = (b ^ c ^ d) + 0xCA62C1D6;
        uint t = rotate(a, 5u) + f + e + w[i];
        e = d;
        d = c;
        c = rotate(b, 30u);
        b = a;
        a = t;
    }
    out[get_global_id(0)] = a + 0x67452301;
}
