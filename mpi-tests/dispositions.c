/* Sets, reads and raises signals in every way, and prints all that it sees. */
#define _GNU_SOURCE
#include "common.h"
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static sigjmp_buf escape;
static char *page;

static int is_blocked(int signal_number) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, signal_number);
}

static void plain(int signal_number) {
    printf("plain %d, blocked %d %d, errno %d\n", signal_number, is_blocked(signal_number), is_blocked(SIGCHLD), errno);
}

static void detailed(int signal_number, siginfo_t *info, void *context) {
    printf("detailed %d %d %d %d\n", info->si_signo, info->si_code, info->si_value.sival_int, context != NULL);
    plain(signal_number);
}

static void jumps(int signal_number) { siglongjmp(escape, signal_number); }

static void repairs(int signal_number) {
    (void)signal_number;
    mprotect(page, 1, PROT_READ | PROT_WRITE);
}

static const char *name_of(sighandler_t handler) {
    if (handler == SIG_DFL) return "default";
    if (handler == SIG_IGN) return "ignored";
    if (handler == SIG_ERR) return "error";
    if (handler == plain) return "plain";
    return (void *)handler == (void *)detailed ? "detailed" : "another";
}

static void show(int signal_number) {
    struct sigaction action;
    if (sigaction(signal_number, NULL, &action) != 0) return;
    printf("%d is %s, flags %x, mask %d %d\n", signal_number, name_of(action.sa_handler), (unsigned)action.sa_flags,
           sigismember(&action.sa_mask, signal_number), sigismember(&action.sa_mask, SIGCHLD));
}

static void try_setter(sighandler_t (*set)(int, sighandler_t), int signal_number) {
    printf("was %s\n", name_of(set(signal_number, plain)));
    show(signal_number);
    errno = EDOM;
    raise(signal_number);
    show(signal_number);
    printf("was %s\n", name_of(set(signal_number, SIG_IGN)));
    raise(signal_number);
    printf("was %s\n", name_of(set(signal_number, SIG_DFL)));
    show(signal_number);
    printf("was %s\n", name_of(set(SIGKILL, plain)));
}

static void try_flags(int flags) {
    struct sigaction action = {.sa_sigaction = detailed, .sa_flags = SA_SIGINFO | flags}, saved;
    sigaddset(&action.sa_mask, SIGCHLD);
    sigaction(SIGUSR2, &action, &saved);
    show(SIGUSR2);
    pthread_sigqueue(pthread_self(), SIGUSR2, (union sigval){.sival_int = 42});
    show(SIGUSR2);
    sigaction(SIGUSR2, &saved, &action);
    printf("was %s\n", name_of(action.sa_handler));
    show(SIGUSR2);
}

int main(int argc, char **argv) {
    signal(SIGQUIT, plain);
    signal(SIGXCPU, SIG_IGN);
    MPI_Init(&argc, &argv);
    for (int signal_number = 1; signal_number < 32; signal_number++) show(signal_number);
    errno = 0;
    raise(SIGQUIT);
    raise(SIGXCPU);
    int signals[] = {SIGTERM, SIGALRM, SIGABRT, SIGFPE};
    for (int which = 0; which < 4; which++) {
        try_setter(signal, signals[which]);
        try_setter(sysv_signal, signals[which]);
        try_setter(sigset, signals[which]);
    }
    try_flags(0);
    try_flags(SA_RESETHAND);
    try_flags(SA_NODEFER | SA_RESTART);
    siginterrupt(SIGQUIT, 1);
    show(SIGQUIT);

    signal(SIGINT, jumps);
    if (sigsetjmp(escape, 1) == 0) raise(SIGINT);
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, repairs);
    *page = 1;

    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    show(SIGTERM);
    show(SIGQUIT);
    return 0;
}
