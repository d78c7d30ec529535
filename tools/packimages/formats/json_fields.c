#include "json_fields.h"

#include "alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_fields fields_open(dataset *set, frame *view, const char *path) {
    json_object *root = json_file_read_for(set, view, path);
    return (json_fields){set, view, path, root, .failed = !root};
}

void fields_close(json_fields *fields) {
    json_object_put(fields->object);
}

bool field_exists(const json_fields *fields, const char *key) {
    return json_member(fields->object, key) != NULL;
}

void field_refuse(json_fields *fields, const char *key, const char *wanted, ...) {
    if (fields->failed)
        return;
    va_list arguments;
    va_start(arguments, wanted);
    char *remedy = format_text_v(wanted, arguments);
    va_end(arguments);
    json_object *value = json_member(fields->object, key);
    dataset_fail_for(fields->set, fields->view, "%s%s\"%s\" is %.200s; make it %s",
                     fields->view ? "" : fields->path, fields->view ? "" : ": ", key,
                     value ? json_quote(value) : "missing", remedy);
    free(remedy);
    fields->failed = true;
}

double field_number(json_fields *fields, const char *key) {
    const double number = json_finite(json_member(fields->object, key));
    if (!isnan(number))
        return number;
    field_refuse(fields, key, "a finite number");
    return 0;
}

double field_number_or(json_fields *fields, const char *key, double if_absent) {
    return field_exists(fields, key) ? field_number(fields, key) : if_absent;
}

void field_numbers(json_fields *fields, const char *key, size_t count, double *numbers) {
    if (json_finite_array(json_member(fields->object, key), count, numbers))
        return;
    field_refuse(fields, key, "a list of %zu finite numbers", count);
    memset(numbers, 0, count * sizeof *numbers);
}

void field_matrix(json_fields *fields, const char *key, size_t rows, size_t columns,
                  double *numbers) {
    if (json_finite_matrix(json_member(fields->object, key), rows, columns, numbers))
        return;
    field_refuse(fields, key, "%zu rows of %zu finite numbers", rows, columns);
    memset(numbers, 0, rows * columns * sizeof *numbers);
}
