#include "common.h"

/* Computation that takes a core, and so is as long as it should be to the microsecond. */
static inline void spin(double seconds) {
    for (double end = seconds_now() + seconds; seconds_now() < end;) {
    }
}
