#include "status_line.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static atomic_bool is_shown;

void status_show(const char *format, ...) {
    if (!isatty(STDERR_FILENO))
        return;
    char line[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    flockfile(stderr);
    fprintf(stderr, "\r%s\033[K", line);
    is_shown = true;
    funlockfile(stderr);
}

void status_clear(void) {
    flockfile(stderr);
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
    funlockfile(stderr);
}
