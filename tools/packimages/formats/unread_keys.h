/* Warns of the keys of a JSON format that its reader does not know, but whose names say that they
 * bear on the result. */
#ifndef PACKIMAGES_UNREAD_KEYS_H
#define PACKIMAGES_UNREAD_KEYS_H

#include "json_file.h"

/* Starts as zeros, and gathers the keys of any number of objects for one warning. */
typedef struct unread_keys {
    json_object *seen;
    char *listed;
    size_t count;
} unread_keys;

/* `known` has the keys that need no warning, with spaces between them. */
void unread_keys_add(unread_keys *unread, json_object *object, const char *known);

/* Also frees what was gathered. `path` is the file, or the folder of the files. */
void unread_keys_warn(unread_keys *unread, const char *path);

/* Both, for a file of one object. */
void warn_of_unread_keys(json_object *object, const char *known, const char *path);

#endif
