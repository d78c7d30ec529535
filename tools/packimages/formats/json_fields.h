/* Reads the numbers that a JSON object must have. The first problem rejects the frame, or without
 * one goes to dataset_fail; what is wrong or missing then reads as zeros. */
#ifndef PACKIMAGES_JSON_FIELDS_H
#define PACKIMAGES_JSON_FIELDS_H

#include "json_file.h"

typedef struct json_fields {
    dataset *set;
    frame *view;      /* may be NULL */
    const char *path; /* for messages, where there is no frame */
    json_object *object;
    bool failed;
} json_fields;

/* The top level of a file. `view` may be NULL. */
json_fields fields_open(dataset *set, frame *view, const char *path);
void fields_close(json_fields *fields);

bool field_exists(const json_fields *fields, const char *key);
double field_number(json_fields *fields, const char *key);
double field_number_or(json_fields *fields, const char *key, double if_absent);
void field_numbers(json_fields *fields, const char *key, size_t count, double *numbers);
void field_matrix(json_fields *fields, const char *key, size_t rows, size_t columns,
                  double *numbers);

/* Reports the key as wrong or missing. `wanted` completes "make it ...". */
CLI_PRINTF(3) void field_refuse(json_fields *fields, const char *key, const char *wanted, ...);

#endif
