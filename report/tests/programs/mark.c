/* Prints its caller's return address as an offset in the caller's module. Fortran calls it as `mark`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

__attribute__((noinline)) void mark_(void) {
    void *address = __builtin_return_address(0);
    Dl_info info;
    struct link_map *module;
    dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP);
    printf("%lu\n", (unsigned long)address - module->l_addr);
}
