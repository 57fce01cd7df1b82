// Square and multiply, with a 64-bit remainder.
kernel void modular_power(global uint *out, global const uint *bases, uint exponent, uint modulus) {
    ulong base = bases[get_global_id(0)], result = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = result * base % modulus;
        base = base * base % modulus;
    }
    out[get_global_id(0)] = result;
}
