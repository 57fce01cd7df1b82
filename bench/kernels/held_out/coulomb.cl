// The potential of point charges on a plane, four points to a work-item.
kernel void coulomb(global float *potential, constant float4 *atoms, int count, float spacing) {
    int x = get_group_id(0) * get_local_size(0) * 4 + get_local_id(0), y = get_global_id(1);
    float sum[4] = {0};
    for (int a = 0; a < count; a++) {
        float dy = y * spacing - atoms[a].y, rest = dy * dy + atoms[a].z * atoms[a].z;
        for (int k = 0; k < 4; k++) {
            float dx = (x + k * get_local_size(0)) * spacing - atoms[a].x;
            sum[k] += atoms[a].w * rsqrt(dx * dx + rest);
        }
    }
    for (int k = 0; k < 4; k++)
        potential[y * get_global_size(0) * 4 + x + k * get_local_size(0)] = sum[k];
}
