/* Does what a profiler's signals could disturb, and checks that nothing did. */
#define _GNU_SOURCE
#include "burn.h"
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

static volatile sig_atomic_t caught[NSIG];

static void count(int signal_number) { caught[signal_number]++; }

/* A short sleep tends to end with the kernel's tick, so only the longer spins are sure to meet one. */
NOT_INLINED static void sleep_briefly(void) {
    int round = 0;
    for (double end = seconds_now() + 0.4; seconds_now() < end; round++) {
        for (volatile int turn = 0; turn < (round % 64 ? 3000 : 3000000); turn++) {
        }
        CHECK(nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL) == 0);
        CHECK(ppoll(NULL, 0, &(struct timespec){0}, NULL) == 0);
    }
}

NOT_INLINED static void profile_itself(void) {
    signal(SIGPROF, count);
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL) == 0);
    BURN(0.3)
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL) == 0);
    CHECK(caught[SIGPROF] >= 20 && caught[SIGPROF] <= 45);
}

NOT_INLINED static void block_all_signals(void) {
    sigset_t all, before, now;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, &before) == 0 && !sigismember(&before, SIGURG));
    BURN(0.15)
    CHECK(sigprocmask(SIG_BLOCK, NULL, &now) == 0 && sigismember(&now, SIGURG));
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) == -1 && errno == EAGAIN);
    CHECK(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000000}, &before) == 0);
    CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
}

static pthread_barrier_t mpi_has_started;

/* Leaves less room than a signal's frame takes. It calls nothing from there. */
NOT_INLINED static void spin_at_the_end_of(char *stack) {
    volatile char *rest = __builtin_alloca((size_t)((char *)__builtin_frame_address(0) - stack) - 512);
    for (volatile long turn = 0; turn < 150000000; turn++) {
        rest[0] = 1;
    }
}

static void *fill_stack(void *barrier) {
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0 && pthread_attr_getstack(&attributes, &stack, &size) == 0);
    if (barrier) {
        pthread_barrier_wait(barrier);
    }
    spin_at_the_end_of(stack);
    return NULL;
}

static pthread_t start(void *(*routine)(void *), void *argument) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN + (16 << 10)) == 0);
    CHECK(pthread_create(&thread, &attributes, routine, argument) == 0);
    return thread;
}

static void *exit_soon(void *result) {
    BURN(0.0003)
    pthread_exit(result);
}

NOT_INLINED static void use_short_lived_threads(void) {
    for (long number = 0; number < 400; number++) {
        void *result;
        CHECK(pthread_join(start(exit_soon, (void *)number), &result) == 0 && result == (void *)number);
    }
}

/* The child's first timer has the id that the parent's first has. */
NOT_INLINED static void fork_and_exec(char *program) {
    for (int round = 0; round < 3; round++) {
        BURN(0.06)
        pid_t child = fork();
        if (child == 0) {
            timer_t timer;
            sigset_t all;
            sigfillset(&all);
            CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_NONE}, &timer) == 0);
            CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0 && sigprocmask(SIG_UNBLOCK, &all, NULL) == 0);
            CHECK(timer_delete(timer) == 0);
            CHECK(pthread_join(start(exit_soon, NULL), NULL) == 0);
            execl(program, program, "child", NULL);
            _exit(1);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}

NOT_INLINED static void use_a_small_signal_stack(void) {
#ifdef __x86_64__
    enum { SMALLEST = 2048 };
#else
    enum { SMALLEST = 5120 };
#endif
    static char room[2 * 65536];
    stack_t before, small = {.ss_sp = room + 65536, .ss_size = SMALLEST};
    CHECK(sigaltstack(&small, &before) == 0);
    BURN(0.1)
    CHECK(sigaltstack(&before, NULL) == 0);
    for (int at = 0; at < 2 * 65536; at++) {
        CHECK(room[at] == 0);
    }
}

NOT_INLINED static void handle_every_signal(void) {
    for (int signal_number = 1; signal_number < NSIG; signal_number++) {
        struct sigaction before;
        int is_set = sigaction(signal_number, &(struct sigaction){.sa_handler = count}, &before) == 0;
        CHECK(signal_number != SIGURG || (is_set && before.sa_handler == SIG_DFL));
        caught[signal_number] = 0;
    }
    BURN(0.15)
    raise(SIGURG);
    for (int signal_number = 1; signal_number < NSIG; signal_number++) {
        CHECK(caught[signal_number] == (signal_number == SIGURG));
    }
}

int main(int argc, char **argv) {
    if (argc > 1) {
        BURN(0.02)
        return 0;
    }
    pthread_barrier_init(&mpi_has_started, NULL, 2);
    pthread_t early = start(fill_stack, &mpi_has_started);
    MPI_Init(&argc, &argv);
    pthread_barrier_wait(&mpi_has_started);
    pthread_join(start(fill_stack, NULL), NULL);
    pthread_join(early, NULL);

    struct sigaction shown;
    CHECK(sigaction(SIGURG, NULL, &shown) == 0 && shown.sa_handler == SIG_DFL && !(shown.sa_flags & SA_SIGINFO));
    sleep_briefly();
    block_all_signals();
    profile_itself();
    use_short_lived_threads();
    fork_and_exec(argv[0]);
    use_a_small_signal_stack();
    handle_every_signal();
    MPI_Finalize();
}
