global int initial = 4;
int zeroed[3];
global int *global indirect = &zeroed[2];
atomic_int counter = ATOMIC_VAR_INIT(3);

int read(const int *from) { return *from; }

TEST {
    static const int lasting = 6;
    int own = 5;
    generic int *either = one ? (int *)&own : failed;
    CHECK(read(&initial) == 4 && read(&own) == 5 && read(&lasting) == 6 && *either == 5);
    CHECK(to_private(either) == &own && to_global(either) == NULL && to_global(&initial) == &initial);
    CHECK(*(private int *)either == 5 && indirect - zeroed == 2 && *indirect == 0);
    CHECK(atomic_load(&counter) == 3);
}
