#include "json_file.h"

#include "alloc.h"
#include "files/input.h"
#include "json_repeats.h"
#include "paths.h"
#include "text_file.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_JSON_BYTES = 1 << 30 };

static size_t line_at(const char *text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

static json_object *parse(dataset *set, frame *view, const char *path, char *text, size_t length,
                          bool takes_list) {
    text[length] = '\n'; /* ends a comment on the last line */
    json_tokener *tokener = never_null(json_tokener_new());
    errno = 0;
    json_object *root = json_tokener_parse_ex(tokener, text, (int)length + 2);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);

    const char *cause = error != json_tokener_success ? json_tokener_error_desc(error)
                        : end < length                ? "text follows the closing brace"
                        : !json_object_is_type(root, json_type_object) &&
                                !(takes_list && json_object_is_type(root, json_type_array))
                            ? "the top level is not an object"
                            : NULL;
    if (!cause) {
        json_warn_of_repeats(path, text);
        return root;
    }
    input_stop_if_exhausted(path);
    dataset_fail_for(set, view, "%s, line %zu: %s; the file must be one JSON object, in UTF-8",
                     path, line_at(text, end < length ? end : length), cause);
    json_object_put(root);
    return NULL;
}

static json_object *read_file(dataset *set, frame *view, const char *path, bool takes_list) {
    size_t length = 0;
    char *text = dataset_read_file(set, view, path, MAX_JSON_BYTES, &length);
    if (!text)
        return NULL;
    size_t mark = byte_order_mark_length(text);
    json_object *root = parse(set, view, path, text + mark, length - mark, takes_list);
    free(text);
    return root;
}

json_object *json_file_read(dataset *set, const char *path) {
    return read_file(set, NULL, path, false);
}

json_object *json_file_read_for(dataset *set, frame *view, const char *path) {
    return read_file(set, view, path, false);
}

json_object *json_file_read_value(dataset *set, const char *path) {
    return read_file(set, NULL, path, true);
}

bool json_file_mentions_early(const char *path, const char *key) {
    char start[4096] = "";
    FILE *file = input_open(path);
    if (!file)
        return false;
    const size_t length = fread(start, 1, sizeof start, file);
    fclose(file);
    char *quoted = format_text("\"%s\"", key);
    const bool found = memmem(start, length, quoted, strlen(quoted)) != NULL;
    free(quoted);
    return found;
}

json_object *json_member(json_object *object, const char *key) {
    return json_object_object_get(object, key);
}

size_t json_length(json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

const char *json_name(json_object *value) {
    size_t length = (size_t)json_object_get_string_len(value);
    const char *text = length ? json_object_get_string(value) : NULL;
    return text && strlen(text) == length ? text : NULL;
}

double json_finite(json_object *value) {
    /* json-c clamps an integer that is too large, so one at the bound is not to be trusted. */
    double bound = json_object_is_type(value, json_type_int)      ? (double)INT64_MAX
                   : json_object_is_type(value, json_type_double) ? INFINITY
                                                                  : 0;
    double number = json_object_get_double(value);
    return fabs(number) < bound ? number : NAN;
}

bool json_finite_array(json_object *array, size_t count, double *numbers) {
    bool finite = json_length(array) == count;
    for (size_t i = 0; finite && i < count; i++) {
        numbers[i] = json_finite(json_object_array_get_idx(array, i));
        finite = !isnan(numbers[i]);
    }
    return finite;
}

bool json_finite_matrix(json_object *array, size_t rows, size_t columns, double *numbers) {
    bool finite = json_length(array) == rows;
    for (size_t i = 0; finite && i < rows; i++)
        finite =
            json_finite_array(json_object_array_get_idx(array, i), columns, numbers + i * columns);
    return finite;
}

bool key_is_in_use(json_object *value) {
    if (json_object_is_type(value, json_type_boolean))
        return json_object_get_boolean(value);
    if (!json_object_is_type(value, json_type_array))
        return value && json_finite(value) != 0;
    for (size_t i = 0; i < json_length(value); i++)
        if (json_finite(json_object_array_get_idx(value, i)) != 0)
            return true;
    return false;
}

const char *json_quote(json_object *value) {
    return json_object_to_json_string_ext(value,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}
