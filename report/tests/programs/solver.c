void mark_(void);
volatile int steps;

static inline __attribute__((always_inline)) void exchange(void) {
    mark_(); /* @call */
    steps++;
}

__attribute__((noinline)) void solve(void) { exchange(); }

int main(void) {
    solve();
    return 0;
}
