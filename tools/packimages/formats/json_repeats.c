#include "json_repeats.h"

#include "alloc.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct span {
    const char *start; /* NULL stands for an opening brace */
    int length;
} span;

static int compare_spellings(const span *a, const span *b) {
    return a->length != b->length ? a->length - b->length
                                  : memcmp(a->start, b->start, (size_t)a->length);
}

static int compare_keys(const void *first, const void *second) {
    const span *a = first, *b = second;
    const int order = compare_spellings(a, b);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

static const span *find_repeat(span *keys, size_t count) {
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (compare_spellings(&keys[i - 1], &keys[i]) == 0)
            return &keys[i];
    return NULL;
}

/* Goes past a string, a comment or any other single character. */
static const char *skip_token(const char *at) {
    if (*at == '"' || *at == '\'') {
        const char quote = *at++;
        while (*at && *at != quote)
            at += at[0] == '\\' && at[1] ? 2 : 1;
        return at + (*at != '\0');
    }
    if (at[0] == '/' && at[1] == '/')
        return strchrnul(at, '\n');
    const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : at + 1;
}

const char *json_find_repeated_key(const char *text, int *length) {
    span *open = NULL; /* the keys of the objects that are not closed yet */
    size_t count = 0, room = 0, depth = 0, found_depth = SIZE_MAX;
    span last_string = {0}, found = {0};
    for (const char *at = text, *next; *at; at = next) {
        next = skip_token(at);
        if (*at == '"' || *at == '\'') {
            last_string = (span){at, (int)(next - at)};
        } else if (*at == '{' || (*at == ':' && last_string.start)) {
            if (count == room)
                open = grow(open, room++, sizeof *open);
            open[count++] = *at == ':' ? last_string : (span){0};
            depth += *at == '{';
        } else if (*at == '}' && depth > 0) {
            size_t first = count;
            while (open[first - 1].start)
                first--;
            const span *repeat = find_repeat(open + first, count - first);
            if (repeat && depth < found_depth) {
                found = *repeat;
                found_depth = depth;
            }
            count = first - 1;
            depth--;
        }
    }
    free(open);
    *length = found.length;
    return found.start;
}
