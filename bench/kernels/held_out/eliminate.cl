// One step of Gaussian elimination, with the first id running down the rows.
kernel void eliminate(global float *next, global const float *matrix, int n, int pivot) {
    int row = get_global_id(0), column = get_global_id(1);
    if (row >= n || column >= n) return;
    float value = matrix[row * n + column];
    if (row > pivot && column >= pivot)
        value -= matrix[row * n + pivot] / matrix[pivot * n + pivot] * matrix[pivot * n + column];
    next[row * n + column] = value;
}
