/* Parses the plain data of a Python pickle, of protocol 2 to 5. A pickle is a program that may
 * name and call anything. Here a name must be on the caller's list, and a call is only recorded. */
#ifndef PACKIMAGES_PICKLE_H
#define PACKIMAGES_PICKLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum pickle_kind {
    PICKLE_NONE,
    PICKLE_NUMBER, /* also True and False */
    PICKLE_TEXT,
    PICKLE_SEQUENCE,  /* a tuple or a list */
    PICKLE_DICT,      /* the items are keys and values in turn; an OrderedDict is one too */
    PICKLE_NAME,      /* of a function or a class */
    PICKLE_CALL,      /* of `name`; the only item is the tuple of arguments */
    PICKLE_PERSISTENT /* an object outside the pickle; the only item is its id */
} pickle_kind;

/* Values may contain themselves, so do not walk them recursively. */
typedef struct pickle_value {
    pickle_kind kind;
    double number;
    char *text;
    size_t name; /* its place in the list of allowed names */
    struct pickle_value **items;
    size_t count;
} pickle_value;

typedef struct pickle {
    const pickle_value *root;
    pickle_value **values;
    size_t value_count;
    char problem[160]; /* completes "the pickle ..." */
} pickle;

/* `allowed_names` are such as "torch.FloatStorage", and end with NULL. Time and memory are in
 * proportion to `size`. pickle_free is needed after a failure too. */
bool pickle_parse(pickle *parsed, const uint8_t *bytes, size_t size,
                  const char *const *allowed_names);
void pickle_free(pickle *parsed);

/* These take NULL, and give NULL where there is no such item. */
bool pickle_is(const pickle_value *value, pickle_kind kind);
const pickle_value *pickle_item(const pickle_value *sequence, size_t index);
const pickle_value *pickle_member(const pickle_value *dict, const char *key);

#endif
