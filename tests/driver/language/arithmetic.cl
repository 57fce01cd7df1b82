#pragma clang diagnostic ignored "-Wshift-count-overflow"
enum colour { RED, GREEN = 5, BLUE, LAST = BLUE * 2 };
enum negative { BELOW = -1 };
enum __attribute__((packed)) small { TINY = 200 };

int bump(int *counter) { return ++*counter; }

TEST {
    HAS_TYPE((char)1 + (uchar)1, int);
    HAS_TYPE(1u + 1l, long);
    HAS_TYPE(1ul + 1.0f, float);
    HAS_TYPE(1.0f * 1.0, double);
    HAS_TYPE(1.0h + 1, half);
    HAS_TYPE((short)1 << 1l, int);
    HAS_TYPE(1.0 < 2.0, int);
    HAS_TYPE(0x80000000, uint);
    HAS_TYPE(2147483648, long);
    HAS_TYPE(sizeof(int), ulong);
    HAS_TYPE('a', int);

    CHECK(-one > 0u);
    CHECK(-one < 0l);
    CHECK((char)(200 * one) == -56);
    CHECK((ushort)-one == 65535);
    CHECK((ulong)-one == ULONG_MAX);
    CHECK((long)(uint)-one == 4294967295);
    CHECK(-7 * one / 2 == -3 && -7 * one % 2 == -1);
    CHECK(one << 33 == 2 && (long)one << 33 == 0x200000000);
    CHECK(-8 * one >> 1 == -4 && 0x80000000u * one >> 31 == 1);
    CHECK((int)(-2.9f * one) == -2);
    CHECK((float)(16777217 * one) == 16777216.0f);
    CHECK((float)(half)(2049.0f * one) == 2048.0f);
    CHECK((bool)(0.25f * one) == 1 && (bool)(256 * one) == 1 && !(bool)(-0.0f * one));
    CHECK(!(NAN * one == NAN) && !!(NAN * one));
    CHECK(signbit(-(0.0f * one)));
    CHECK(~(uchar)one == -2);
    CHECK('\377' == -1 && '\n' == 10 && '\x41' == 'A' && 'ab' == 0x6162);

    uchar byte = 250;
    byte += 10 * one;
    CHECK(byte == 4);
    CHECK(byte-- == 4 && --byte == 2);
    int scaled = 7;
    scaled *= 0.5f + zero;
    CHECK(scaled == 3);
    short shifted = -32768;
    shifted >>= 17 * one;
    CHECK(shifted == -1);
    bool flag = zero;
    flag++, flag++;
    CHECK(flag == 1);
    flag ^= one;
    CHECK(!flag);
    float real = 0.5f;
    CHECK(real++ == 0.5f && real == 1.5f);

    int calls = 0;
    CHECK(!(zero && bump(&calls)) && (one || bump(&calls)) && calls == 0);
    CHECK((one && bump(&calls)) + (zero || bump(&calls)) == 2 && calls == 2);
    CHECK((zero ? bump(&calls) : 9) == 9 && calls == 2);
    CHECK((bump(&calls) ?: 9) == 3 && (zero ?: 9) == 9);
    CHECK(sizeof(bump(&calls)) == 4 && calls == 3);
    int slots[3] = {0, 0, 0}, at = 0;
    slots[at++] += 5;
    CHECK(at == 1 && slots[0] == 5);

    CHECK(BLUE == 6 && LAST == 12);
    CHECK((enum colour)-one > 0 && (enum negative)-one < 0 && sizeof(enum small) == 1);
    CHECK(INT_MIN < 0 && UINT_MAX + 1 == 0 && LONG_MIN < INT_MIN && CHAR_MIN == -128);
    CHECK(as_uint(M_PI_F) == 0x40490fdb && as_uint(FLT_MAX) == 0x7f7fffff && as_ushort(HALF_MAX) == 0x7bff);
    CHECK(isinf(INFINITY) && isinf(HUGE_VAL) && isnan(NAN));
}
