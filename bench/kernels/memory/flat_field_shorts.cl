// Dark-frame and gain correction of 16-bit detector pixels.
kernel void flat_field_shorts(global ushort *out, global const ushort *raw, global const ushort *dark,
                              global const ushort *gain) {
    size_t i = get_global_id(0);
    uint signal = sub_sat(raw[i], dark[i]);
    out[i] = min(signal * gain[i] >> 14, 65535u);
}
