/* What frames.py needs of native code. */
#include "samples/burn.h"

void *world(void) { return (void *)(size_t)MPI_COMM_WORLD; }

void native_kernel(void) { BURN(0.2) }

void native_caller(void (*callback)(void)) {
    callback();
    NO_TAIL_CALL;
}
