// The nearest sphere along each pixel's ray: structs, float3 and early returns.
typedef struct {
    float3 origin, direction;
} Ray;

bool intersect(const Ray *ray, float4 sphere, float *distance) {
    float3 to_centre = sphere.xyz - ray->origin;
    float along = dot(to_centre, ray->direction);
    float gap = sphere.w * sphere.w - dot(to_centre, to_centre) + along * along;
    if (gap < 0)
        return false;
    *distance = along - sqrt(gap);
    return *distance > 0;
}

kernel void ray_spheres(global float *depth, global const float4 *spheres, int count) {
    int x = get_global_id(0), y = get_global_id(1), size = get_global_size(0);
    Ray ray = {(float3)(0, 0, -3), normalize((float3)((float)x / size - 0.5f, (float)y / size - 0.5f, 1))};
    float nearest = 100, distance;
    for (int i = 0; i < count; i++)
        if (intersect(&ray, spheres[i], &distance) && distance < nearest)
            nearest = distance;
    depth[y * size + x] = nearest;
}
