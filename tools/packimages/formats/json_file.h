/* JSON as pose files are written: comments, NaN, trailing commas and a byte-order mark pass. */
#ifndef PACKIMAGES_JSON_FILE_H
#define PACKIMAGES_JSON_FILE_H

#include "dataset.h"

#include <json.h>

/* Returns the top-level object, for json_object_put, or NULL after dataset_fail. */
json_object *json_file_read(dataset *set, const char *path);

/* NULL if the member is absent or null, or `object` is no object. */
json_object *json_member(json_object *object, const char *key);

/* 0 for anything but an array. */
size_t json_length(json_object *array);

/* NULL for anything but a string that could be a name: not empty, and without NUL. */
const char *json_name(json_object *value);

/* NaN for anything but a finite number. */
double json_finite(json_object *value);

/* Whether `array` is exactly `count` finite numbers. */
bool json_finite_array(json_object *array, size_t count, double *numbers);

/* The value as JSON text, for messages. It belongs to the value. */
const char *json_quote(json_object *value);

#endif
