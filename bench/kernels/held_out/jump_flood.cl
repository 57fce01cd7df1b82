// One round of the jump flooding that draws a Voronoi diagram: each pixel takes the nearest seed that nine others know.
kernel void jump_flood(global int *out, global const int *seeds, int side, int step) {
    int2 here = (int2)(get_global_id(0), get_global_id(1));
    int best = -1, least = INT_MAX;
    for (int dy = -step; dy <= step; dy += step)
        for (int dx = -step; dx <= step; dx += step) {
            int2 there = here + (int2)(dx, dy);
            if (any(there < 0) || any(there >= side))
                continue;
            int seed = seeds[there.y * side + there.x];
            if (seed < 0)
                continue;
            int2 way = (int2)(seed % side, seed / side) - here;
            int distance = way.x * way.x + way.y * way.y;
            if (distance < least) {
                least = distance;
                best = seed;
            }
        }
    out[here.y * side + here.x] = best;
}
