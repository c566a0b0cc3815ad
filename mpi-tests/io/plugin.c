/* Built twice: with -DPLUGIN as a library that writes a file, and as a program that loads, calls and unloads it. */
#include "common.h"
#include <dlfcn.h>
#include <fcntl.h>

#ifdef PLUGIN
void save(void) {
    int file = creat("saved", 0644);
    CHECK(write(file, "saved", 5) == 5); /* @write */
    close(file);
}
#else
int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    void *plugin = dlopen(argv[1], RTLD_NOW);
    CHECK(plugin != NULL);
    ((void (*)(void))dlsym(plugin, "save"))();
    CHECK(dlclose(plugin) == 0 && dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == NULL);
    MPI_Finalize();
    return 0;
}
#endif
