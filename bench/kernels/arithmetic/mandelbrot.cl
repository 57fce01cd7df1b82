// A loop whose length differs from item to item.
kernel void mandelbrot(global int *out, float step, int limit) {
    int px = get_global_id(0), py = get_global_id(1), n = 0;
    float cx = px * step - 2.0f, cy = py * step - 1.25f, x = 0, y = 0;
    while (n < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        n++;
    }
    out[py * get_global_size(0) + px] = n;
}
