typedef float quad __attribute__((ext_vector_type(4)));
typedef int pair __attribute__((vector_size(8)));
constant int4 fixed = (int4)((int2)(1, 2), 3, 4).wzyx * 2;
constant float3 table[2] = {(float3)(1, 2, 3), {4, 5, 6}};

int4 count(int from) { return from + (int4)(0, 1, 2, 3); }

TEST {
    CHECK(sizeof(float3) == 16 && _Alignof(char3) == 4 && vec_step(int3) == 4 && vec_step(one) == 1);
    HAS_TYPE((quad)(0), float4);
    HAS_TYPE((pair)(0), int2);
    HAS_TYPE((double2)(0) < (double2)(0), long2);
    HAS_TYPE(!(uchar8)(0), char8);
    HAS_TYPE((char2)(1) + (char2)(1), char2);

    int4 v = count(one);
    SAME(v.wzyx, (int4)(4, 3, 2, 1));
    SAME(v.s0031, v.rrag);
    SAME((int8)(v.lo, v.hi, v.even, v.odd), (int8)(1, 2, 3, 4, 1, 3, 2, 4));
    CHECK((int4)(5, 6, 7, 8).z == 7 && count(one).hi.y == 4 && count(one)[2 * one] == 3);
    CHECK((int16)(v, v, v, v * 10).sF == 40 && v.xyz.hi.x == 3 && v.wzyx[one] == 3);
    SAME(fixed, (int4)(8, 6, 4, 2));
    CHECK(table[one].z == 6);

    v.wx = v.xw;
    SAME(v, (int4)(4, 2, 3, 1));
    v.hi.y = 9;
    v.odd += 10;
    v[2 * one]++;
    SAME(v, (int4)(4, 12, 4, 19));
    SAME(v.lo++, (int2)(4, 12));
    SAME(--v, (int4)(4, 12, 3, 18));

    SAME(v > 4, (int4)(0, -1, 0, -1));
    SAME(v.xyz && (int3)(0, 1, 2), (int3)(0, -1, -1));
    SAME(!(float2)(zero, NAN), (int2)(-1, 0));
    SAME((int2)(-one, one) ? (float2)(1) : 2.0f, (float2)(1, 2));
    SAME((uint2)(0x80000000, one) ? 3 : 4, (int2)(3, 4));
    SAME(one ? v : 0, v);
    SAME((uchar2)(200, 1) + (uchar)(100 * one), (uchar2)(44, 101));
    SAME((char2)(one) << (char2)(7, 9), (char2)(-128, 2));
    SAME((long2)(one) << 40, (long2)(1l << 40));
    SAME(-v % 5, (int4)(-4, -2, -3, -3));
    SAME((int2)(bool)one, (int2)(-1));
    SAME((int2)((bool)one), (int2)(1));
    int2 assigned = (bool)one;
    SAME(assigned + true, (int2)(0));
    SAME((int2)(-one, one) ? true : false, (int2)(1, 0));
    SAME((float2)(float)one, 1.0f);

    int4 many[2] = {one, {1, (int2)(2, 3), 4}};
    int4 *pointer = many;
    pointer->y = 7;
    SAME(many[0] + pointer[one], (int4)(2, 9, 4, 5));
    CHECK(as_uint((uchar4)(one, 2, 3, 4)) == 0x04030201);
    SAME(__builtin_shufflevector(v, count(zero), 7, 1), (int2)(3, 12));
    SAME(__builtin_convertvector(v.lo, float2), (float2)(4, 12));

    int8 row = 0;
    row.hi[one] += 3;
    row.s720[2 * one] = 4;
    row.odd[1] = 5;
    SAME(row, (int8)(4, 0, 0, 5, 0, 3, 0, 0));
    CHECK(row.s53[one] == 5 && (row + 1).s530[zero] == 4);
}
