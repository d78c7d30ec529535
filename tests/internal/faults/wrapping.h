/* With the linker's --wrap=name, calls of name go to __wrap_name, and __real_name is the original.
 */
#ifndef TESTS_WRAPPING_H
#define TESTS_WRAPPING_H

#include "injection.h"

/* Declares real_name, and begins the definition of the stand-in. */
#define STAND_IN(type, name, ...)                                                                  \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                        \
    type wrap_##name(__VA_ARGS__)

#endif
