// The green of each pixel of a Bayer sensor: its own, or that along the smoother direction.
kernel void demosaic(global ushort *green, global const ushort *raw, int side) {
    int x = get_global_id(0), y = get_global_id(1), i = y * side + x;
    if (x == 0 || y == 0 || x == side - 1 || y == side - 1 || (x + y) % 2)
        green[i] = raw[i];
    else if (abs(raw[i - 1] - raw[i + 1]) < abs(raw[i - side] - raw[i + side]))
        green[i] = (raw[i - 1] + raw[i + 1]) / 2;
    else
        green[i] = (raw[i - side] + raw[i + side]) / 2;
}
