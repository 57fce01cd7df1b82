// Each program here defines `test`, whose arguments are 0 and 1 but not known to the compiler.
// A failed check leaves its line in the work-item's result.
#define TEST void test(global int *failed, int zero, int one)
#define CHECK(...) do { if (!(__VA_ARGS__) && *failed == 0) *failed = __LINE__; } while (0)
#define SAME(a, b) CHECK(all((a) == (b)))
#define HAS_TYPE(value, type) CHECK(_Generic((value), type: 1, default: 0))

TEST;

kernel void k(global int *failed, global const int *numbers) {
    size_t i = get_global_id(0);
    failed[i] = 0;
    test(failed + i, numbers[2 * i], numbers[2 * i + 1]);
}
#line 1
