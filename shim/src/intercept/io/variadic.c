/* Turns each variadic call into the words of its va_list form, which stable Rust cannot do.
 *
 * An exported stub jumps here, so the return address is the program's. On x86-64 and AArch64 a
 * va_list is passed as its address. entry.rs defines the hidden symbols. */
#include <stdarg.h>
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))

typedef uintptr_t word;

HIDDEN word rankfold_with_list(word key, void *site, word a, word b, word c, word d);

/* `last` is the last of the named `parameters`. The rest are the four words to forward. */
#define VARIADIC(name, parameters, last, ...)                                                        \
    extern HIDDEN const uint16_t rankfold_key_##name;                                                \
    HIDDEN int rankfold_##name parameters {                                                          \
        va_list list;                                                                                \
        va_start(list, last);                                                                        \
        word result = rankfold_with_list(rankfold_key_##name, __builtin_return_address(0), __VA_ARGS__); \
        va_end(list);                                                                                \
        return (int)result;                                                                          \
    }

#define AFTER_ONE(name) VARIADIC(name, (word a, ...), a, a, (word)&list, 0, 0)
#define AFTER_TWO(name) VARIADIC(name, (word a, word b, ...), b, a, b, (word)&list, 0)
#define AFTER_THREE(name) VARIADIC(name, (word a, word b, word c, ...), c, a, b, c, (word)&list)

AFTER_ONE(printf)
AFTER_TWO(__printf_chk)
AFTER_TWO(fprintf)
AFTER_THREE(__fprintf_chk)
AFTER_TWO(dprintf)
AFTER_THREE(__dprintf_chk)

AFTER_ONE(scanf)
AFTER_ONE(__isoc99_scanf)
AFTER_ONE(__isoc23_scanf)
AFTER_TWO(fscanf)
AFTER_TWO(__isoc99_fscanf)
AFTER_TWO(__isoc23_fscanf)
