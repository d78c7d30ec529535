/* What every suite needs: cmocka, a device, a scratch folder and checks that explain themselves. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <rayfeed.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIB ((uint64_t)1 << 20)

#define TEST(name) static void name(void **state __attribute__((unused)))

/* The back end under test. */
extern rf_device test_device;

/* Takes "cpu" (the default) or "cuda" from the command line, and moves into an empty folder under
 * $TMPDIR that is removed at exit. Without a GPU, "cuda" exits as a skipped test, or as a failed
 * one if $RAYFEED_REQUIRE_CUDA is set. */
void begin_suite(int argc, char **argv);

/* Under a sanitizer, skips a test that measures or caps the process's memory. */
void require_plain_memory(void);

/* Fails the test with a printf-style message unless the condition holds. */
#define check(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))

#define assert_ok(call) assert_status(RF_OK, call)
#define assert_status(expected, call) check_status(expected, call, #call, __FILE__, __LINE__)
#define assert_message_has(text)                                                                   \
    check(strstr(rf_last_error(), text), "\"%s\" is not in \"%s\"", text, rf_last_error())

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_status(rf_status expected, rf_status status, const char *call, const char *file,
                  int line);

/* Fails the test unless `body` returns in a forked child. */
void run_in_child(void (*body)(void *), void *argument);

/* Zeroed memory, never NULL. */
void *allocate(size_t count, size_t item_bytes) __attribute__((returns_nonnull));

/* Well-mixed bits that depend on the key alone. */
uint64_t scramble(uint64_t key);

/* Uniform. Each call advances the key. */
float random_between(uint64_t *key, double low, double high);

typedef struct {
    uint8_t *bytes;
    size_t size;
} file_contents;

file_contents read_file(const char *path);
void write_file(const char *path, const void *bytes, size_t size);
void assert_file_holds(const char *path, file_contents expected);
bool file_exists(const char *path);

/* Changes a file in place, so that open handles see it. A second call undoes the first. */
void flip_bit(const char *path, uint64_t offset, unsigned bit);

#endif
