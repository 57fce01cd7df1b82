// The predefined macros that no option or device changes, one to a line.

#define __FERROCL__ 1
#define __STDC__ 1
#define __STDC_VERSION__ 199901L
#define __OPENCL_VERSION__ 300
#define __ENDIAN_LITTLE__ 1
#define __LITTLE_ENDIAN__ 1
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __LP64__ 1
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZE_TYPE__ unsigned long
#define __PTRDIFF_TYPE__ long
#define __SIZEOF_SIZE_T__ 8
#define CL_VERSION_1_0 100
#define CL_VERSION_1_1 110
#define CL_VERSION_1_2 120
#define CL_VERSION_2_0 200
#define CL_VERSION_3_0 300
#define NULL ((void *)0)
#define ATOMIC_VAR_INIT(value) (value)
#define ATOMIC_FLAG_INIT 0
#define __kernel_exec(size, type) __kernel __attribute__((work_group_size_hint(size, 1, 1))) __attribute__((vec_type_hint(type)))
#define kernel_exec(size, type) __kernel_exec(size, type)

// A build gives the same program on every day.
#define __DATE__ "Jan  1 1970"
#define __TIME__ "00:00:00"

#define CHAR_BIT 8
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define SCHAR_MAX 127
#define SCHAR_MIN (-127 - 1)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32767 - 1)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 0xffffffff
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-0x7fffffffffffffffL - 1)
#define ULONG_MAX 0xffffffffffffffffUL

#define MAXFLOAT FLT_MAX
#define HUGE_VALF __builtin_inff()
#define HUGE_VAL __builtin_inf()
#define INFINITY __builtin_inff()
#define NAN __builtin_astype(0x7fffffff, float)
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX

#define HALF_DIG 3
#define HALF_MANT_DIG 11
#define HALF_MAX_10_EXP +4
#define HALF_MAX_EXP +16
#define HALF_MIN_10_EXP -4
#define HALF_MIN_EXP -13
#define HALF_RADIX 2
#define HALF_MAX 0x1.ffcp15h
#define HALF_MIN 0x1.0p-14h
#define HALF_EPSILON 0x1.0p-10h

#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_10_EXP +38
#define FLT_MAX_EXP +128
#define FLT_MIN_10_EXP -37
#define FLT_MIN_EXP -125
#define FLT_RADIX 2
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1.0p-126f
#define FLT_EPSILON 0x1.0p-23f

#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MAX_10_EXP +308
#define DBL_MAX_EXP +1024
#define DBL_MIN_10_EXP -307
#define DBL_MIN_EXP -1021
#define DBL_RADIX 2
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1.0p-1022
#define DBL_EPSILON 0x1.0p-52

// C compilers' own names for the limits.
#define __CHAR_BIT__ CHAR_BIT
#define __INT_MAX__ INT_MAX
#define __LONG_MAX__ LONG_MAX
#define __FLT_MAX__ FLT_MAX
#define __FLT_MIN__ FLT_MIN
#define __FLT_EPSILON__ FLT_EPSILON
#define __DBL_MAX__ DBL_MAX
#define __DBL_MIN__ DBL_MIN
#define __DBL_EPSILON__ DBL_EPSILON

// The builtins of clang that are short to say in OpenCL C. `parse/intrinsics.rs` has the others.
#define __builtin_expect(value, likely) ((long)(value))
#define __builtin_unpredictable(value) ((long)(value))
#define __builtin_assume(condition) ((void)0)
#define __builtin_assume_aligned(pointer, ...) (pointer)
#define __builtin_unreachable() ((void)0)
#define __builtin_prefetch(pointer, ...) ((void)(pointer))
#define __builtin_nontemporal_load(pointer) (*(pointer))
#define __builtin_nontemporal_store(value, pointer) ((void)(*(pointer) = (value)))
#define __builtin_offsetof(type, member) ((unsigned long)&((type *)0)->member)
#define __builtin_bit_cast(type, value) __builtin_astype(value, type)
#define __builtin_inff() __builtin_astype(0x7f800000, float)
#define __builtin_inf() __builtin_astype(0x7ff0000000000000, double)
#define __builtin_huge_valf() __builtin_inff()
#define __builtin_huge_val() __builtin_inf()
#define __builtin_nanf(payload) __builtin_astype(0x7fc00000, float)
#define __builtin_nan(payload) __builtin_astype(0x7ff8000000000000, double)
#define __builtin_bswap16(value) __builtin_astype(__builtin_astype((ushort)(value), uchar2).s10, ushort)
#define __builtin_bswap32(value) __builtin_astype(__builtin_astype((uint)(value), uchar4).s3210, uint)
#define __builtin_bswap64(value) __builtin_astype(__builtin_astype((ulong)(value), uchar8).s76543210, ulong)
#define __builtin_ffs(value) __builtin_ffsl((uint)(value))
#define __builtin_ffsl(value) ({ ulong __bits = (value); __bits ? __builtin_ctzl(__bits) + 1 : 0; })
#define __builtin_add_overflow(a, b, to) __ferrocl_overflow(a, b, to, +, __a1 + __b1 + (__low < __a0))
#define __builtin_sub_overflow(a, b, to) __ferrocl_overflow(a, b, to, -, __a1 - __b1 - (__a0 < __b0))
#define __builtin_mul_overflow(a, b, to) __ferrocl_overflow(a, b, to, *, mul_hi(__a0, __b0) + __a1 * __b0 + __a0 * __b1)
// Works in two words of 64 bits, and tells whether the stored result differs.
#define __ferrocl_overflow(a, b, to, op, high) ({ __ferrocl_words(__a, a) __ferrocl_words(__b, b) __ferrocl_store(to, __a0 op __b0, high) })
#define __ferrocl_words(name, value) __auto_type name = (value); ulong name##0 = name, name##1 = -(name < 0);
#define __ferrocl_store(to, low, high) ulong __low = low; __auto_type __kept = *(to) = __low; (bool)(__kept != __low || -(__kept < 0) != high);
