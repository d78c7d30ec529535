#include "alloc.h"

#include "interrupt.h"

#include <stdlib.h>
#include <string.h>

static void *checked(void *memory) {
    if (!memory) {
        cli_fail("out of memory; free some, or try fewer --threads");
        interrupt_abandon_writer();
        _Exit(CLI_FAILED);
    }
    return memory;
}

void *allocate(size_t count, size_t item_bytes) {
    return checked(calloc(count ? count : 1, item_bytes));
}

void *grow(void *array, size_t count, size_t item_bytes) {
    /* The capacity is implied: the least power of two that holds `count`. */
    bool full = (count & (count - 1)) == 0;
    return full ? checked(reallocarray(array, count ? 2 * count : 1, item_bytes)) : array;
}

char *format_text_v(const char *format, va_list arguments) {
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_v(format, arguments);
    va_end(arguments);
    return text;
}

char *copy_text(const char *text) {
    return checked(strdup(text));
}
