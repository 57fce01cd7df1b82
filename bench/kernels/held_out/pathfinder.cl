// The cheapest way down a wall, moving at most one column in each row. Each group has a wall.
kernel void pathfinder(global int *cost, global const int *walls, int rows, local int *above, local int *own) {
    int x = get_local_id(0), columns = get_local_size(0);
    global const int *wall = walls + get_group_id(0) * rows * columns;
    above[x] = wall[x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 1; row < rows; row++) {
        int left = x == 0 ? x : x - 1, right = x == columns - 1 ? x : x + 1;
        own[x] = min(min(above[left], above[x]), above[right]) + wall[row * columns + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        above[x] = own[x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    cost[get_global_id(0)] = above[x];
}
