/* What the fuzz targets share. run.sh says how to run them. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each target defines this. `scratch` is an empty folder. Returns whether the input was accepted.
 */
bool fuzz_target(const char *scratch, const uint8_t *input, size_t size);

/* Calls it with a folder under $TMPDIR, which is then removed. */
bool fuzz_once(const uint8_t *input, size_t size);

/* Returns the file's path, which the caller frees. */
char *write_input(const char *scratch, const uint8_t *input, size_t size);

/* Ends the program as a crash does, so that libFuzzer keeps the input. */
#define require(condition)                                                                         \
    ((condition) ? (void)0 : fail_requirement(#condition, __FILE__, __LINE__))
_Noreturn void fail_requirement(const char *condition, const char *file, int line);

#endif
