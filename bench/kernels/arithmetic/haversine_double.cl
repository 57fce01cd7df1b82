// Distances on a sphere: sin, cos and asin in double precision.
kernel void haversine_double(global double *out, global const double2 *points, double2 home) {
    double2 p = points[get_global_id(0)];
    double a = sin((p.x - home.x) / 2), b = sin((p.y - home.y) / 2);
    out[get_global_id(0)] = 2 * 6371.0 * asin(sqrt(a * a + cos(p.x) * cos(home.x) * b * b));
}
