/* Allocation that ends the program, cleanly, if memory runs out. */
#ifndef RAYFEED_CLI_ALLOC_H
#define RAYFEED_CLI_ALLOC_H

#include "cli.h"
#include <stdarg.h>
#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull))

/* For what another library has allocated. */
void require_memory(bool was_allocated);
NEVER_NULL void *never_null(void *memory);

/* Zeroed. */
NEVER_NULL void *allocate(size_t count, size_t item_bytes);

/* Makes room for one more item in an array that has grown to `count` items through this call. */
NEVER_NULL void *grow(void *array, size_t count, size_t item_bytes);

NEVER_NULL CLI_PRINTF(1) char *format_text(const char *format, ...);
NEVER_NULL char *format_text_v(const char *format, va_list arguments);
NEVER_NULL char *copy_text(const char *text);

#endif
