typedef struct { char tag; int values[3]; struct { short x, y; }; } Small;
typedef struct { int cells[50]; float4 tail; } Medium;
typedef struct { uchar bytes[1001]; } Large;
typedef union { uint word; uchar bytes[4]; float real; } Word;
struct __attribute__((packed)) packed { char first; long second; };
struct aligned { char first; int second __attribute__((aligned(32))); };
#pragma pack(push, 2)
struct pushed { char first; int second; };
#pragma pack(pop)
struct flexible { int count; long items[]; };
struct node { struct node *next; int value; };

constant int primes[] = {2, 3, 5, [5] = 13, 17};
constant int *constant middle = &primes[3] - 1;
constant char *constant names[] = {"zero", "o" "ne"};
constant Small prototype = {'p', {[1] = 4}, .y = -3};

Small make(int seed) { return (Small){seed, {seed + 1, seed + 2}, {7, 8}}; }
Medium scale(Medium m, int by) {
    for (int i = 0; i < 50; i++) m.cells[i] *= by;
    return m;
}
Large mark(Large l, int at) { l.bytes[at] = 9; return l; }
int corner(int grid[][3]) { return grid[1][2]; }
typedef union { uchar bytes[8]; ushort pairs[4]; } Octet;
int sixth(Octet octet) { return octet.bytes[5]; }
struct outer {
    char first;
#pragma pack(push, 1)
    struct inner { char first; int second; } inner;
    int second;
#pragma pack(pop)
};
typedef struct __attribute__((packed, aligned(2))) early Early;
struct early { char first; int second; };
typedef struct { int cells[40]; constant char *name; } Named;
constant Named named[] = {[0 ... 1] = (Named){{1, 2}, "ab"}, (Named){.cells[39] = 3}};
typedef struct { int head[2], tail[2]; } Halves;
constant struct { Halves h; } patched = {(Halves){{1, 2}, {3, 4}}, .h.tail = {9}};
constant struct flexible stretched = {3, {5, 6, 0}};
constant Word unity = (Word)1.0f;

TEST {
    CHECK(sizeof(Small) == 20 && sizeof(Medium) == 224 && sizeof(struct packed) == 9 && sizeof(struct pushed) == 6);
    CHECK(sizeof(struct aligned) == 64 && sizeof(struct flexible) == 8 && __builtin_offsetof(Small, values[2]) == 12);
    CHECK(sizeof primes == 28 && primes[4 * one] == 0 && primes[6] == 17 && *middle == 5);
    CHECK(names[one][2] == 'e' && names[zero][4] == 0 && prototype.values[one] == 4 && prototype.y == -3);

    Small a = make(one), b = a;
    a.values[zero] = 0;
    CHECK(b.values[0] == 2 && b.values[2] == 0 && b.y == 8 && make(5).values[one] == 7);
    CHECK((one ? a : b).values[0] == 0 && (a = prototype).tag == 'p');

    Medium m = {{[49] = 2, [0 ... 2] = one}, .tail = 1.5f}, n = scale(m, 3);
    CHECK(m.cells[49] == 2 && n.cells[49] == 6 && n.cells[2] == 3 && n.cells[3] == 0 && n.tail.w == 1.5f);
    m = zero ? m : scale(scale(n, 2), 2);
    CHECK(m.cells[49 * one] == 24 && n.cells[49] == 6);
    Large blank = {0}, marked = mark(blank, 1000 * one);
    CHECK(blank.bytes[1000] == 0 && marked.bytes[1000] == 9 && mark(marked, one).bytes[1] == 9);

    Word word = {.real = one}, copy = word;
    CHECK(copy.word == 0x3f800000 && copy.bytes[3] == 0x3f);
    struct packed tight = {1, -one};
    CHECK(tight.second == -1);

    int grid[][3] = {1, 2, 3, {4}, [1][2] = 6, 7};
    CHECK(sizeof grid == 36 && corner(grid) == 6 && grid[1][1] == 0 && grid[2][zero] == 7 && one[grid[0]] == 2);
    Small flat[] = {1, 2, 3, 4, 5, 6, b, [0].values = {9}};
    CHECK(sizeof flat == 40 && flat[0].y == 6 && flat[1].y == 8 && flat[0].values[0] == 9 && flat[0].values[1] == 0);
    int twice[2][2] = {[1] = {1, 2}, [0] = {3}, [1] = {4}};
    CHECK(twice[1][zero] == 4 && twice[1][one] == 0 && twice[0][zero] == 3);
    char text[8] = "abc", exact[2] = {"xy"};
    CHECK(text[2 * one] == 'c' && text[7] == 0 && exact[1] == 'y');
    const int table[] = {3, 1, 4, 1, 5, 9, 2, 6};
    CHECK(table[5 * one] == 9);
    const int length = 2 * 3;
    int sized[length + 1];
    CHECK(sizeof sized == 28);

    int (*row)[3] = grid + one, *cell = *row;
    CHECK(&(*row)[2] - grid[0] == 5 && cell > grid[0] && *++cell == 0 && cell[-one] == 4 && cell != NULL);
    struct node second = {NULL, 2}, first = {&second, 1};
    int sum = 0;
    for (struct node *at = &first; at; at = at->next) sum += at->value;
    CHECK(sum == 3);
    for (int i = 0; i < 3; i++) {
        int *fresh = (int[2]){i};
        fresh[1] += 10;
        sum += fresh[0] + fresh[one];
    }
    CHECK(sum == 36);
    struct { char text[4]; union { int whole; char bytes[4]; }; } again = {
        "abc", -1, .text = "d", .bytes[0] = 1, .bytes[1] = one};
    CHECK(again.text[2] == 0 && again.whole == 0x101);
    __builtin_memcpy(text, names[one], 3);
    __builtin_memset(text + 3, '!', 2 * one);
    CHECK(text[0] == 'o' && text[4] == '!' && text[5] == 0);

    Octet strict __attribute__((aligned(16))) = {{1, 2, 3, 4, 5, 6 * one}}, loose;
    loose = strict;
    CHECK(loose.bytes[5] == 6 && sixth(strict) == 6);
    loose.bytes[5] = 7;
    strict = loose;
    CHECK(strict.bytes[5] == 7 && strict.bytes[1] == 2);
    CHECK(sizeof(struct inner) == 5 && sizeof(struct outer) == 12);
    CHECK(sizeof(Early) == 6 && __builtin_offsetof(Early, second) == 1);
    constant Small inside = (Small){'i', {1, 2}};
    CHECK(named[one].cells[1] == 2 && named[one].name[1] == 'b' && named[2 * one].cells[39] == 3);
    CHECK(named[2].name == NULL && inside.values[one] == 2 && inside.y == 0);

    char moved[] = "abcdef";
    CHECK(__builtin_memmove(moved + one, moved, 4) == moved + 1 && moved[1] == 'a' && moved[4] == 'd');
    __builtin_memmove(moved, moved + 2, 4 * one);
    CHECK(moved[0] == 'b' && moved[1] == 'c' && moved[3] == 'f' && moved[4] == 'd');

    int calls = 0, counted[4] = {[0 ... 3] = ++calls, [1] = {7}};
    CHECK(calls == 1 && counted[zero] == 1 && counted[one] == 7 && counted[3] == 1);
    Halves ranged[] = {[1] = {{1, 2}}, [0 ... 2].head = {5}, [1 ... 2].tail[0 ... 1] = 4 * one};
    CHECK(sizeof ranged == 48 && ranged[one].head[0] == 5 && ranged[one].head[1] == 0 && ranged[2].head[0] == 5);
    CHECK(ranged[zero].tail[1] == 0 && ranged[one].tail[0] == 4 && ranged[2 * one].tail[1] == 4);
    Word words[2] = {[1].word = ~0u, [0 ... 1].bytes[0] = 1, [0].bytes[1] = 2};
    CHECK(words[zero].word == 0x201 && words[one].word == 1);
    Halves halves = {{one, 2}, {3, 4}};
    struct { Halves h; } front = {halves, .h.head = {9}}, back = {halves, .h.tail = {9}};
    CHECK(front.h.head[0] == 9 && front.h.head[one] == 0 && front.h.tail[one] == 4);
    CHECK(back.h.head[one] == 2 && back.h.tail[0] == 9 && back.h.tail[one] == 0);
    CHECK(patched.h.head[one] == 2 && patched.h.tail[zero] == 9 && patched.h.tail[one] == 0);
    CHECK(sizeof stretched == 8 && stretched.items[one] == 6 && stretched.items[0] == 5 && stretched.items[2] == 0);
    CHECK(((Word)(2.0f * one)).word == 0x40000000 && unity.bytes[3 * one] == 0x3f);
}
