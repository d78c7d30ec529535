/* JSON as pose files are written: comments, NaN, trailing commas and a byte-order mark pass. */
#ifndef PACKIMAGES_JSON_FILE_H
#define PACKIMAGES_JSON_FILE_H

#include "dataset.h"

#include <json.h>

/* Returns the top-level object, for json_object_put, or NULL after dataset_fail. */
json_object *json_file_read(dataset *set, const char *path);

/* The same for a file that concerns one frame, which a problem rejects. `view` may be NULL. */
json_object *json_file_read_for(dataset *set, frame *view, const char *path);

/* As json_file_read, but the top level may also be a list. */
json_object *json_file_read_value(dataset *set, const char *path);

/* Whether the key stands near the start of the file, which is not parsed. */
bool json_file_mentions_early(const char *path, const char *key);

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

/* The same for a list of rows. `numbers` gets them one after another. */
bool json_finite_matrix(json_object *array, size_t rows, size_t columns, double *numbers);

/* Converters write false, 0 or a list of zeros for what is not in use. */
bool key_is_in_use(json_object *value);

/* The value as JSON text, for messages. It belongs to the value. */
const char *json_quote(json_object *value);

#endif
