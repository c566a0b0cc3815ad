/* Every rank makes 40 barriers. Then the last rank ends in the way that the argument names, and the
 * others wait for it. With "wait", all wait to be signalled. */
#define _GNU_SOURCE
#include "common.h"
#include <signal.h>
#include <sys/resource.h>

static const char *way;

static int is(const char *name) { return strcmp(way, name) == 0; }

static void say(const char *line) { CHECK(write(1, line, strlen(line)) > 0); }

static void returns(int signal_number) {
    (void)signal_number;
    say("handled\n");
}

static void exits(int signal_number) {
    returns(signal_number);
    _exit(9);
}

static void raises_again(int signal_number) {
    returns(signal_number);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void on_the_way_out(void) {
    MPI_Barrier(MPI_COMM_SELF);
    say("handled\n");
}

static int recurse(int depth) {
    volatile char frame[4096];
    frame[depth % 4096] = (char)depth;
    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void suspend_until_alarm(void) {
    sigset_t alarm_only, none;
    sigemptyset(&none);
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    raise(SIGALRM);
    sigsuspend(&none);
}

static void close_reader_of(int descriptor) {
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], descriptor) == descriptor);
    signal(SIGPIPE, SIG_DFL);
}

static void end(void) {
    int *volatile nowhere = NULL;
    if (is("mpi-abort")) MPI_Abort(MPI_COMM_WORLD, 7);
    if (is("mpi-error")) MPI_Send(NULL, 0, MPI_BYTE, 1000, 0, MPI_COMM_WORLD);
    if (is("exit")) exit(3);
    if (is("_exit")) _exit(4);
    if (is("quick-exit")) quick_exit(5);
    if (is("exit-handler")) exit(6);
    if (is("abort-handler")) signal(SIGABRT, returns);
    if (is("abort") || is("abort-handler")) abort();
    if (is("segv-default")) signal(SIGSEGV, SIG_DFL);
    if (is("segv-one-shot")) sysv_signal(SIGSEGV, returns);
    if (is("segv-again")) signal(SIGSEGV, raises_again);
    if (strncmp(way, "segv", 4) == 0) *nowhere = 1;
    if (is("overflow")) recurse(0);
    if (is("term-exits")) signal(SIGTERM, exits);
    if (is("term-again")) signal(SIGTERM, raises_again);
    if (strncmp(way, "term", 4) == 0) raise(SIGTERM);
    if (is("suspended")) suspend_until_alarm();
    if (is("pipe")) close_reader_of(99), CHECK(write(99, "x", 1) == 1);
    if (is("no-reader")) close_reader_of(2), MPI_Finalize(), exit(0);
    if (is("raised-abort")) signal(SIGABRT, returns), raise(SIGABRT), exit(8);
    say("survived\n");
    _exit(71);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    way = argv[1];
    struct rlimit core;
    getrlimit(RLIMIT_CORE, &core);
    core.rlim_cur = is("segv-core") && core.rlim_max >= 1 << 20 ? 1 << 20 : 0;
    CHECK(setrlimit(RLIMIT_CORE, &core) == 0);
    CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){4 << 20, 4 << 20}) == 0);
    if (is("exit-handler")) atexit(on_the_way_out);
    MPI_Init(&argc, &argv);
    if (is("wait-handler")) signal(SIGUSR1, returns);
    for (int step = 0; step < 40; step++) MPI_Barrier(MPI_COMM_WORLD); /* @barrier */
    int last = world_size() - 1;
    if (world_rank() == last && strncmp(way, "wait", 4) != 0) {
        work(last > 0 ? 0.1 : 0);
        end();
    }
    say("waiting\n");
    if (is("wait-busy"))
        for (;;) MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_BYTE, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @receive */
    return 72;
}
