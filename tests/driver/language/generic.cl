global int initial = 4;
int zeroed[3];
global int *global indirect = &zeroed[2];
atomic_int counter = ATOMIC_VAR_INIT(3);

int read(const int *from) { return *from; }
__attribute__((overloadable)) int nearest(int *p) { return 1; }
__attribute__((overloadable)) int nearest(const int *p) { return 2; }
__attribute__((overloadable)) int nearest(void *p) { return 3; }
__attribute__((overloadable)) int nearest(const void *p) { return 4; }
__attribute__((overloadable)) int nearest(bool p) { return 5; }
__attribute__((overloadable)) int crossed(const void *p, int n) { return 1; }
__attribute__((overloadable)) int crossed(void *p, long n) { return 2; }

TEST {
    static const int lasting = 6;
    int own = 5;
    generic int *either = one ? (int *)&own : failed;
    CHECK(read(&initial) == 4 && read(&own) == 5 && read(&lasting) == 6 && *either == 5);
    CHECK(to_private(either) == &own && to_global(either) == NULL && to_global(&initial) == &initial);
    CHECK(*(private int *)either == 5 && indirect - zeroed == 2 && *indirect == 0);
    CHECK(atomic_load(&counter) == 3);
    float other = 0;
    CHECK(nearest(failed) == 1 && nearest(&own) == 1 && nearest(&lasting) == 2 && nearest(&other) == 3);
    CHECK(crossed(&own, 0) == 1);
}
