// The square of `x` is 1 + 2^-11 + 2^-24, whose last term is lost unless the product is fused.
#define LOST 0x1p-24f

float apart(float x, float y) {
    #pragma OPENCL FP_CONTRACT OFF
    return x * x - y;
}

TEST {
    float x = (1 + 0x1p-12f) * one, y = (1 + 0x1p-11f) * one, square = x * x, total = -y;
    CHECK(x * x - y == LOST && y - x * x == -LOST && -y + (x * x) == LOST);
    CHECK(square - y == 0 && apart(x, y) == 0);
    CHECK(x * x - x * x == LOST);
    total += x * x;
    CHECK(total == LOST);
    SAME((float2)(x) * x - y, LOST);
    CHECK((1 + 0x1p-12f) * (1 + 0x1p-12f) - y == 0);
}
