// Motion search: the sum of absolute differences of an 8 x 8 block at each of 16 x 16 shifts.
kernel void block_match(global ushort *sums, global const uchar *frame, global const uchar *reference, int pitch) {
    int dx = get_local_id(0), dy = get_local_id(1);
    int corner = get_group_id(1) * 8 * pitch + get_group_id(0) * 8;
    uint sum = 0;
    for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++)
            sum += abs_diff(frame[corner + y * pitch + x], reference[corner + (y + dy) * pitch + x + dx]);
    sums[get_global_id(1) * get_global_size(0) + get_global_id(0)] = sum;
}
