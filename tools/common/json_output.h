/* Short forms for building and printing json-c objects. They exit if memory runs out, since json-c
 * would print null in place of the value. */
#ifndef RAYFEED_CLI_JSON_OUTPUT_H
#define RAYFEED_CLI_JSON_OUTPUT_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

json_object *cli_json_object(void);
json_object *cli_json_array(void);
json_object *cli_json_numbers(const double *values, size_t count);
json_object *cli_json_matrix(const double (*rows)[4], size_t row_count);

/* JSON is UTF-8 and file names need not be: other bytes become U+FFFD. */
json_object *cli_json_text(const char *text);
bool cli_is_utf8(const char *text);

/* The container takes over `value`. NULL is JSON's null. */
void cli_json_append(json_object *array, json_object *value);
void cli_json_set(json_object *object, const char *key, json_object *value);

void cli_json_set_text(json_object *object, const char *key, const char *text);
void cli_json_set_count(json_object *object, const char *key, uint64_t count);
void cli_json_set_number(json_object *object, const char *key, double number); /* NaN is null */
void cli_json_set_flag(json_object *object, const char *key, bool flag);

/* Prints an object, and frees it. */
void cli_json_print(FILE *file, json_object *object);

/* The same, with one more member: a list too long to build in memory. Its items are made, printed
 * on a line each and freed in turn. */
typedef json_object *cli_json_item(const void *context, uint32_t index);
void cli_json_print_with_list(FILE *file, json_object *object, const char *key, uint32_t count,
                              cli_json_item *make_item, const void *context);

#endif
