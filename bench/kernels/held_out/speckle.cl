// The diffusion coefficient of speckle-reducing anisotropic diffusion, with tables of neighbours.
kernel void speckle(global float *coefficient, global const float *image, global const int *before,
                    global const int *after, int n, float noise) {
    int i = get_global_id(0);
    if (i >= n * n) return;
    int row = i / n, column = i % n;
    float own = image[i];
    float north = image[before[row] * n + column] - own, south = image[after[row] * n + column] - own;
    float west = image[row * n + before[column]] - own, east = image[row * n + after[column]] - own;
    float gradient = (north * north + south * south + west * west + east * east) / (own * own);
    float laplacian = (north + south + west + east) / own, scale = 1 + 0.25f * laplacian;
    float q = (0.5f * gradient - laplacian * laplacian / 16) / (scale * scale);
    float c = 1 / (1 + (q - noise) / (noise * (1 + noise)));
    if (c < 0) c = 0;
    else if (c > 1) c = 1;
    coefficient[i] = c;
}
