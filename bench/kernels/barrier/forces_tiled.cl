// All-pairs gravity, with the bodies staged through local memory.
kernel void forces_tiled(global float4 *out, global const float4 *bodies, int n, local float4 *tile) {
    int l = get_local_id(0), size = get_local_size(0);
    float4 me = bodies[get_global_id(0)], sum = 0;
    for (int start = 0; start < n; start += size) {
        tile[l] = bodies[start + l];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < size; j++) {
            float4 d = tile[j] - me;
            d.w = 0;
            float inverse = 1.0f / sqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
            sum += tile[j].w * inverse * inverse * inverse * d;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}
