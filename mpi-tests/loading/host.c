/* Links to no MPI. Loads the library in its argument with RTLD_LOCAL, runs its `main` and unloads it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (dlopen("libmpi.so.40", RTLD_LAZY | RTLD_NOLOAD) || dlopen("libmpich.so.12", RTLD_LAZY | RTLD_NOLOAD)) return 2;
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (!plugin) return fprintf(stderr, "%s\n", dlerror());
    int (*plugin_main)(int, char **) = (int (*)(int, char **))dlsym(plugin, "main");
    int status = plugin_main(argc - 1, argv + 1);
    dlclose(plugin);
    return status;
}
