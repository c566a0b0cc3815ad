/* Optional probes for rankfold: named regions and values.
 *
 * Nothing of rankfold needs to be linked. Without it, a probe is one test of a word.
 * Before glibc 2.34, link with -ldl. Define RANKFOLD_DISABLE to compile the probes away.
 */
#ifndef RANKFOLD_H
#define RANKFOLD_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* Inlined even without optimisation, so that a probe's site is the caller's line. */
#define RANKFOLD_INLINE_ static __inline__ __attribute__((always_inline, artificial))

typedef void rankfold_probe_function_(int what, const char *name, size_t length, const double *amount);

RANKFOLD_INLINE_ void rankfold_probe_(int what, const char *name, double amount) {
#ifdef RANKFOLD_DISABLE
    (void)what, (void)name, (void)amount;
#else
    /* 0 until it is looked up, then 1 if rankfold is absent. */
    static size_t known;
    size_t address = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (address == 0) {
        address = (size_t)dlsym(NULL, "rankfold_probe_1");
        if (address == 0) {
            dlerror();
            address = 1;
        }
        __atomic_store_n(&known, address, __ATOMIC_RELAXED);
    }
    if (address != 1 && name != NULL) {
        ((rankfold_probe_function_ *)address)(what, name, strlen(name), &amount);
    }
#endif
}

/* Regions belong to a thread, and may nest or overlap. `region("name")` in a metric is the time inside. */
RANKFOLD_INLINE_ void rankfold_region_begin(const char *name) { rankfold_probe_(0, name, 0); }
RANKFOLD_INLINE_ void rankfold_region_end(const char *name) { rankfold_probe_(1, name, 0); }

/* `value("name")` in a metric is the sum of a rank's amounts in the window. */
RANKFOLD_INLINE_ void rankfold_value(const char *name, double amount) { rankfold_probe_(2, name, amount); }

#ifdef __cplusplus
namespace rankfold {

/* A region that lasts to the end of the scope. The name must last as long. */
class Region {
  public:
    explicit Region(const char *name) : name_(name) { rankfold_region_begin(name_); }
    ~Region() { rankfold_region_end(name_); }

  private:
    Region(const Region &);
    Region &operator=(const Region &);
    const char *name_;
};

} /* namespace rankfold */
#endif

#endif
