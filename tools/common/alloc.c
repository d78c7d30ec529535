#include "alloc.h"

#include "interrupt.h"

#include <stdlib.h>
#include <string.h>

void require_memory(bool was_allocated) {
    if (!was_allocated) {
        cli_fail("out of memory; free some%s", cli_fewer_threads());
        interrupt_exit();
    }
}

void *never_null(void *memory) {
    require_memory(memory);
    return memory;
}

void *allocate(size_t count, size_t item_bytes) {
    return never_null(calloc(count ? count : 1, item_bytes));
}

void *grow(void *array, size_t count, size_t item_bytes) {
    /* The capacity is implied: the least power of two that holds `count`. */
    bool full = (count & (count - 1)) == 0;
    return full ? never_null(reallocarray(array, count ? 2 * count : 1, item_bytes)) : array;
}

char *format_text_v(const char *format, va_list arguments) {
    char *text = NULL;
    return never_null(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_v(format, arguments);
    va_end(arguments);
    return text;
}

char *copy_text(const char *text) {
    return never_null(strdup(text));
}
