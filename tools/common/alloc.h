/* Allocation for names and cameras. If memory runs out these end the program, cleanly. */
#ifndef RAYFEED_CLI_ALLOC_H
#define RAYFEED_CLI_ALLOC_H

#include "cli.h"
#include <stdarg.h>
#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed. */
NEVER_NULL void *allocate(size_t count, size_t item_bytes);

/* Makes room for one more item in an array that has grown to `count` items through this call. */
NEVER_NULL void *grow(void *array, size_t count, size_t item_bytes);

NEVER_NULL CLI_PRINTF(1) char *format_text(const char *format, ...);
NEVER_NULL char *format_text_v(const char *format, va_list arguments);
NEVER_NULL char *copy_text(const char *text);

#endif
