// Products of the columns of centred data. Each work-item fills a row and a column from the diagonal on.
kernel void covariance(global float *result, global const float *data, int columns, int rows) {
    int a = get_global_id(0);
    if (a < columns) {
        for (int b = a; b < columns; b++) {
            result[a * columns + b] = 0;
            for (int i = 0; i < rows; i++)
                result[a * columns + b] += data[i * columns + a] * data[i * columns + b];
            result[b * columns + a] = result[a * columns + b];
        }
    }
}
