// Spends a quarter of a second beneath each of the frames that are hard to unwind. Build it with optimisation.
#include "burn.h"
#include <alloca.h>
#include <dlfcn.h>

#ifdef PLUGIN
extern "C" NOT_INLINED void PLUGIN() { BURN(0.125) }
#else

namespace grid {
template <int Number> NOT_INLINED void kernel() { BURN(0.25 + 1e-9 * Number) }
} // namespace grid

// The compiler aligns this frame at run time, and finds its caller's through a pointer in memory.
NOT_INLINED void aligned(int size) {
    alignas(64) volatile char fixed[64];
    volatile char *varying = static_cast<char *>(alloca(size));
    fixed[0] = varying[0] = 1;
    grid::kernel<1>();
    varying[0] = fixed[0];
}

NOT_INLINED void recursive(int depth) {
    depth == 0 ? grid::kernel<2>() : recursive(depth - 1);
    NO_TAIL_CALL;
}

__attribute__((always_inline)) inline void inlined() { grid::kernel<3>(); } // @inlined

// More than perf copies at first, and less than it can.
NOT_INLINED void large() {
    volatile char bytes[30 << 10];
    bytes[0] = 1;
    grid::kernel<4>();
    grid::kernel<4>();
    bytes[1] = bytes[0];
}

NOT_INLINED void huge() {
    volatile char bytes[1 << 20];
    bytes[0] = 1;
    grid::kernel<5>();
    bytes[1] = bytes[0];
}

// The second plug-in takes the first one's addresses.
NOT_INLINED void plug_in(const char *path, const char *name) {
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin != nullptr);
    reinterpret_cast<void (*)()>(dlsym(plugin, name))();
    dlclose(plugin);
    NO_TAIL_CALL;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    aligned(argc * 100);
    recursive(50);
    inlined();
    large();
    huge();
    for (int round = 0; round < 2; round++) {
        plug_in(argv[1], "first_plugin");
        plug_in(argv[2], "second_plugin");
    }
    MPI_Finalize();
}
#endif
