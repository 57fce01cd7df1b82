// Each work-item finds the lower bound of its key in a sorted table.
kernel void binary_search(global uint *found, global const uint *keys, global const uint *table, uint n) {
    uint key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (table[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    found[get_global_id(0)] = low;
}
