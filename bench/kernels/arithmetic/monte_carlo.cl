// Darts at a quarter circle, with the generator's state behind a pointer.
float uniform(uint *state) {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return (*state >> 21) * (1.0f / 2048);
}

kernel void monte_carlo(global uint *hits, int darts) {
    uint state = (uint)get_global_id(0) * 2654435761u | 1, count = 0;
    for (int i = 0; i < darts; i++) {
        float x = uniform(&state), y = uniform(&state);
        if (x * x + y * y < 1)
            count++;
    }
    hits[get_global_id(0)] = count;
}
