// Magnetic resonance imaging: each voxel sums the samples of k-space, each turned by a phase.
typedef struct { float x, y, z, magnitude; } sample;

kernel void resonance(global float2 *image, global const float *voxels, global const sample *samples, int count) {
    int i = get_global_id(0);
    float3 at = vload3(i, voxels);
    float re = 0, im = 0;
    for (int k = 0; k < count; k++) {
        float phase = 2 * M_PI_F * (samples[k].x * at.x + samples[k].y * at.y + samples[k].z * at.z);
        re += samples[k].magnitude * cos(phase);
        im += samples[k].magnitude * sin(phase);
    }
    image[i] = (float2)(re, im);
}
