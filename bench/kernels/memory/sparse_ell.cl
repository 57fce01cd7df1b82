// The same product in ELLPACK form: padded rows, stored by column.
kernel void sparse_ell(global float *y, global const int *columns, global const float *values,
                       global const float *x, int rows, int per_row) {
    int row = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < per_row; k++) {
        int column = columns[k * rows + row];
        if (column >= 0)
            sum += values[k * rows + row] * x[column];
    }
    y[row] = sum;
}
