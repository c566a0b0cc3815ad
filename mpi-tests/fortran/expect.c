/* Gives Fortran programs `expect.h`. */
#include "expect.h"

void expect_(const char *name, const char *file, const int *line, const int *peer, const int *out, const int *in) {
    expect(name + strspn(name, " "), file, *line, 1, *peer, *out, *in);
}

void nap_(void) { work(1e-4); }
