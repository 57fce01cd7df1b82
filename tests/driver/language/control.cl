int classify(int x) {
    int total = 0;
    switch (x) {
        int skipped;
    case 0: total += 1;
    case 1: case 2: total += 10; break;
    default: total += 100;
    case 7: skipped = 1000; total += skipped; break;
    case 10 ... 19: return -1;
    case -5: case 40: { if (x > 0) break; total = 5; }
    }
    return total;
}

int duff(int count) {
    int done = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { done++;
    case 3:      done++;
    case 2:      done++;
    case 1:      done++;
            } while (--rounds > 0);
    }
    return done;
}

int search(int wanted) {
    int i, j;
    for (i = 0; i < 9; i++)
        for (j = 0; j < 9; j++)
            if (i * j == wanted) goto found;
    return -1;
found:
    return 10 * i + j;
}

// The loop has two entries.
int tangled(int start) {
    int trace = 0;
    if (start) goto second;
first:
    trace = trace * 10 + 1;
second:
    trace = trace * 10 + 2;
    if (trace < 1000) goto first;
    return trace;
}

#define LARGER(a, b) ({ __typeof__(a) x = (a); __auto_type y = (b); x > y ? x : y; })
int leaves(int x) { return 1 + ({ if (x) return 7; 2; }); }

#define ROOT(x) ({ __label__ out, top; int n = 0; top: if (n * n >= (x)) goto out; n++; goto top; out: n; })

TEST {
    CHECK(classify(zero) == 11 && classify(2 * one) == 10 && classify(3 * one) == 1100 && classify(7 * one) == 1000);
    CHECK(classify(19 * one) == -1 && classify(-5 * one) == 5 && classify(40 * one) == 0);
    int id = get_global_id(0);
    CHECK(duff(id + 1) == id + 1);
    CHECK(search(35 * one) == 57 && search(11 * one) == -1);
    CHECK(tangled(id & 1) == (id & 1 ? 21212 : 1212));
    CHECK(leaves(one) == 7 && leaves(zero) == 3);

    int sum = 0, i = 0;
    for (int i = 0; i < 10; i++) {
        switch (i % 3) {
        case 0: continue;
        case 1: break;
        default: if (i > 6) goto out;
        }
        sum += i;
    }
out:
    CHECK(sum == 19 && i == 0);
    do { if (++i < 3) continue; sum++; } while (i < 4 * one);
    CHECK(sum == 21);
    while (1) { ({ if (--i == 1) break; }); }
    CHECK(LARGER(i++, zero) == 1 && i == 2);
    if (zero) { inside: sum = -1; } else if (sum > 0) goto inside;
    CHECK(sum == -1);
    switch ((ulong)-one) { case 0xffffffff: sum = 1; break; case -1: sum = 2; }
    CHECK(sum == 2);

    #pragma unroll 2 * 2
    for (i = 0; i < 7; i++) sum++;
    if (one)
        _Pragma("nounroll") while (i--) sum++;
    __attribute__((opencl_unroll_hint(2))) for (;;) if (++sum == 20) break;
    CHECK(sum == 20);

    i = 0;
    CHECK(({ retry: i++; i < 3 * one ? ({ goto retry; 0; }) : i; }) == 3);
    ({ more: i++; ({ if (i < 5 * one) goto more; }); });
    CHECK(i == 5);
    CHECK(ROOT(9 * one) == 3 && ROOT(17 * one) == 5);
    if (one) goto last;
    { __label__ last; last: i = 0; }
last:
    CHECK(i == 5);
}
