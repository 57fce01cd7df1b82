typedef int T;
typedef int T;
typedef unsigned int uint;
_Static_assert(sizeof(long unsigned int) == 8 && sizeof(long long) == 8, "long has 64 bits");

__attribute__((overloadable)) int kind(int x) { return 1; }
__attribute__((overloadable)) int kind(float x) { return 2; }
int __attribute__((overloadable)) kind(float2 x) { return 3; }
__attribute__((overloadable)) int kind(global int *x) { return 4; }

typedef struct { float re, im; } complex;
float dot(complex a, complex b) { return a.re * b.re + a.im * b.im; }
float __attribute__((overloadable)) floor(float);
enum narrow : uchar { NARROW = 3 };
constant complex unit = (complex){__builtin_clz(1 << 30), 0};
static inline int later(int);
kernel void helper(global int *out) { *out += 0; }
#define twice(x) 0
int (twice)(int x) { return 2 * x; }
typedef enum sense Sense;
typedef Sense Direction;
struct heading { Sense *sense; };
int is_down(Sense);
enum sense { DOWN = -1, UP = 1 };
int is_down(Sense sense) { return sense < 0; }
enum tiny : uchar;
constant float fallbacks[] = {0.0f ?: 2.0f, -1.5f ?: 2.0f, -3 ?: 2};

TEST {
    { int T = 3; T *= one; CHECK(T == 3); }
    { T T = sizeof(T); CHECK(T == 4); }
    struct tag { char x; };
    { struct tag { long x; }; CHECK(sizeof(struct tag) == 8); }
    CHECK(sizeof(struct tag) == 1);
    CHECK(sizeof(int (*[3])[5]) == 24 && sizeof(short[2][3]) == 12);
    _Alignas(64) char aligned = 0;
    CHECK((size_t)&aligned % 64 == 0);

    CHECK(kind((char)1) == 1 && kind(1.0f) == 2 && kind((float2)(0)) == 3 && kind(failed) == 4);
    CHECK(dot((complex){1, 2}, (complex){3, 4}) == 11 && dot((float2)(one), (float2)(2)) == 4);
    CHECK(later(one) == 2 && (twice)(4) == 8 && __func__[1] == 'e');
    typeof(*failed) copy = 0, *same = failed;
    helper(same + copy);
    CHECK(sizeof(image2d_t) == 8);
    CHECK(floor(1.5f * one) == 1 && sizeof(NARROW) == 1 && sizeof(enum narrow) == 1 && unit.re == 1);
    __asm__ volatile("" : "+r"(one) : : "memory");
    asm volatile inline("" ::: "memory");
    { int asm = 0; asm += one; CHECK(asm == 1); }
    CHECK(__builtin_bitreverse32(one) == 0x80000000 && __builtin_bit_cast(int, 1.0f) == 0x3f800000);

    CHECK(__builtin_expect(one, 0) && __builtin_clz(one) == 31 && __builtin_popcountl(-one) == 64);
    uint word; long big; uchar byte;
    CHECK(__builtin_ffs(8 * one) == 4 && __builtin_ffs(zero) == 0 && __builtin_ffsl(1UL << 63 * one) == 64);
    CHECK(__builtin_add_overflow(UINT_MAX, one, &word) && word == 0 && !__builtin_add_overflow(-one, 256, &byte));
    CHECK(__builtin_sub_overflow(0u, one, &word) && !__builtin_sub_overflow(0u, one, &big) && big == -1);
    CHECK(__builtin_mul_overflow(LONG_MIN, -one, &big) && !__builtin_mul_overflow(1UL << 63, -one, &big));
    CHECK(big == LONG_MIN && __builtin_mul_overflow(ULONG_MAX, ULONG_MAX * one, &big) && big == 1);
    CHECK(__builtin_bswap32(0x01020304 * one) == 0x04030201 && __builtin_rotateright32(one, 1) == 0x80000000);
    CHECK(__builtin_sqrtf(9 * one) == 3 && __builtin_constant_p(1 + 2) && !__builtin_constant_p(one));
    CHECK(__builtin_types_compatible_p(T, int) && __builtin_choose_expr(0, 1, 2) == 2);
    HAS_TYPE((_Float16)one, half);
    Direction down = DOWN * one;
    CHECK(down < 0 && (Sense)DOWN < 0 && sizeof(enum tiny) == 1);
    struct heading heading = {&down};
    CHECK(*heading.sense < 0 && is_down(down));
    CHECK(_Alignof(aligned) == 64 && sizeof(struct { char c; typeof(aligned) m; }) == 2);
    char bracketed[] = ("ab" "c"), rows[][3] = {(("de")), ("fg")[1]};
    CHECK(((twice))(one) == 2 && ((min)(one, 2)) == 1 && sizeof bracketed == 4 && bracketed[2 * one] == 'c');
    CHECK(sizeof rows == 6 && rows[0][one] == 'e' && rows[one][0] == 'g');
    __builtin_choose_expr(0, big, word) = 7 * one;
    CHECK(word == 7 && big == 1 && sizeof(__builtin_choose_expr(1, rows, 0)) == 6);
    CHECK(fallbacks[zero] == 2 && fallbacks[one] == -1.5f && fallbacks[2] == -3);
}

static inline int later(int x) { return x + 1; }
