// Pointers in a program's data. Oclgrind cannot load these, so they have a file to themselves.

constant int low[2] = {1, 2}, high[3] = {3, 4, 5};
constant int *constant tables[2] = {low, high};

kernel void table_of_tables(global int *out) {
    size_t i = get_global_id(0);
    out[i] = tables[i & 1][1 + (i & 1)] + 10 * (tables[i & 1] == high);
}
