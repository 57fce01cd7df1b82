// A call option's price from a binomial tree, which a group folds from its leaves to its root.
kernel void binomial_option(global float *price, global const float *strike, local float *a, local float *b) {
    int id = get_local_id(0), steps = get_local_size(0) - 1;
    float profit = 100 * exp(0.02f * (2 * id - steps)) - strike[get_group_id(0)];
    a[id] = profit > 0 ? profit : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = steps; j > 0; j -= 2) {
        if (id < j) b[id] = 0.49f * a[id + 1] + 0.51f * a[id];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < j - 1) a[id] = 0.49f * b[id + 1] + 0.51f * b[id];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (id == 0) price[get_group_id(0)] = a[0];
}
