// All-pairs gravity on float4, with the mass in w.
kernel void forces(global float4 *out, global const float4 *bodies, int n) {
    float4 me = bodies[get_global_id(0)], sum = 0;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float3 d = other.xyz - me.xyz;
        float inverse = rsqrt(dot(d, d) + 0.01f);
        sum.xyz += d * (other.w * inverse * inverse * inverse);
    }
    out[get_global_id(0)] = sum;
}
