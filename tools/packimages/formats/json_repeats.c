#include "json_repeats.h"

#include "alloc.h"
#include "json_file.h"

#include <stdlib.h>
#include <string.h>

typedef struct key {
    char *name; /* NULL stands for an opening brace */
    const char *start;
    size_t line, depth;
} key;

typedef struct key_list {
    key *keys;
    size_t count, room;
} key_list;

static void add_key(key_list *list, key added) {
    if (list->count == list->room)
        list->keys = grow(list->keys, list->room++, sizeof added);
    list->keys[list->count++] = added;
}

/* The outermost first, since a repeated key there discards the most data. */
static int by_place(const void *first, const void *second) {
    const key *a = first, *b = second;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static int by_name(const void *first, const void *second) {
    const int order = strcmp(((const key *)first)->name, ((const key *)second)->name);
    return order ? order : by_place(first, second);
}

/* Escapes and either kind of quote can spell one name in several ways. */
static char *read_name(const char *start, const char *end) {
    const size_t length = (size_t)(end - start);
    if (!memchr(start, '\\', length))
        return never_null(strndup(start + 1, length - 2));
    char *quoted = never_null(strndup(start, length));
    json_object *text = json_tokener_parse(quoted);
    char *name = copy_text(text ? json_object_get_string(text) : quoted);
    json_object_put(text);
    free(quoted);
    return name;
}

/* Takes the keys of the innermost object off `open`, and keeps those that are repeats. */
static void close_object(key_list *open, key_list *repeats) {
    size_t first = open->count;
    while (open->keys[first - 1].name)
        first--;
    qsort(open->keys + first, open->count - first, sizeof(key), by_name);
    for (size_t i = open->count; i-- > first;) {
        if (i > first && strcmp(open->keys[i - 1].name, open->keys[i].name) == 0)
            add_key(repeats, open->keys[i]);
        else
            free(open->keys[i].name);
    }
    open->count = first - 1;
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

static key_list find_repeats(const char *text) {
    key_list open = {0}, repeats = {0};
    size_t depth = 0, line = 1;
    key last_string = {0};
    const char *string_end = NULL;
    for (const char *at = text, *next; *at; at = next) {
        next = skip_token(at);
        if (*at == '"' || *at == '\'') {
            last_string = (key){.start = at, .line = line, .depth = depth};
            string_end = next;
        } else if (*at == '{') {
            add_key(&open, (key){0});
            depth++;
        } else if (*at == ':' && last_string.start) {
            last_string.name = read_name(last_string.start, string_end);
            add_key(&open, last_string);
            last_string = (key){0};
        } else if (*at == '}' && depth > 0) {
            close_object(&open, &repeats);
            depth--;
        }
        for (; at < next; at++)
            line += *at == '\n';
    }
    while (open.count > 0)
        free(open.keys[--open.count].name);
    free(open.keys);
    return repeats;
}

static void keep_one_of_each_name(key_list *list) {
    qsort(list->keys, list->count, sizeof(key), by_name);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (kept > 0 && strcmp(list->keys[kept - 1].name, list->keys[i].name) == 0)
            free(list->keys[i].name);
        else
            list->keys[kept++] = list->keys[i];
    }
    list->count = kept;
    qsort(list->keys, list->count, sizeof(key), by_place);
}

void json_warn_of_repeats(const char *path, const char *text) {
    key_list repeats = find_repeats(text);
    if (repeats.count)
        keep_one_of_each_name(&repeats);
    for (size_t i = 0; i < repeats.count; i++) {
        if (i < LISTED_PROBLEMS)
            cli_warn("%s, line %zu: the key \"%.80s\" appears twice in one object; as in Python, "
                     "only its last value is read, so join the two or remove one",
                     path, repeats.keys[i].line, repeats.keys[i].name);
        free(repeats.keys[i].name);
    }
    if (repeats.count > LISTED_PROBLEMS)
        cli_warn("%s repeats %s", path,
                 cli_format_quantity(repeats.count - LISTED_PROBLEMS, "more key").text);
    free(repeats.keys);
}
