#include "json_output.h"

#include "alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The length of the character at `text`, or 0 if it is not well-formed (Unicode, table 3-7). */
static size_t utf8_length(const char *text) {
    const unsigned char *byte = (const unsigned char *)text;
    if (byte[0] < 0x80)
        return 1;
    if (byte[0] < 0xc2 || byte[0] > 0xf4)
        return 0;
    size_t length = 2U + (byte[0] >= 0xe0) + (byte[0] >= 0xf0);
    for (size_t i = 1; i < length; i++)
        if ((byte[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (byte[0] == 0xe0 && byte[1] < 0xa0) || (byte[0] == 0xf0 && byte[1] < 0x90);
    bool surrogate = byte[0] == 0xed && byte[1] >= 0xa0;
    bool too_high = byte[0] == 0xf4 && byte[1] >= 0x90;
    return overlong || surrogate || too_high ? 0 : length;
}

bool cli_is_utf8(const char *text) {
    while (*text && utf8_length(text))
        text += utf8_length(text);
    return !*text;
}

json_object *cli_json_text(const char *text) {
    static const char REPLACEMENT[] = "\xef\xbf\xbd";
    char *repaired = allocate(strlen(text) * strlen(REPLACEMENT) + 1, 1);
    char *end = repaired;
    while (*text) {
        size_t length = utf8_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
        text += length ? length : 1;
    }
    *end = '\0';
    json_object *value = json_object_new_string(repaired);
    free(repaired);
    return never_null(value);
}

json_object *cli_json_object(void) {
    return never_null(json_object_new_object());
}

json_object *cli_json_array(void) {
    return never_null(json_object_new_array());
}

/* json-c prints 17 digits, which read back as the same double. */
static json_object *new_number(double number) {
    return isfinite(number) ? never_null(json_object_new_double(number)) : NULL;
}

json_object *cli_json_numbers(const double *values, size_t count) {
    json_object *array = cli_json_array();
    for (size_t i = 0; i < count; i++)
        cli_json_append(array, new_number(values[i]));
    return array;
}

json_object *cli_json_matrix(const double (*rows)[4], size_t row_count) {
    json_object *array = cli_json_array();
    for (size_t i = 0; i < row_count; i++)
        cli_json_append(array, cli_json_numbers(rows[i], 4));
    return array;
}

void cli_json_append(json_object *array, json_object *value) {
    require_memory(json_object_array_add(array, value) == 0);
}

void cli_json_set(json_object *object, const char *key, json_object *value) {
    require_memory(json_object_object_add(object, key, value) == 0);
}

void cli_json_set_text(json_object *object, const char *key, const char *text) {
    cli_json_set(object, key, cli_json_text(text));
}

void cli_json_set_count(json_object *object, const char *key, uint64_t count) {
    cli_json_set(object, key, never_null(json_object_new_uint64(count)));
}

void cli_json_set_number(json_object *object, const char *key, double number) {
    cli_json_set(object, key, new_number(number));
}

void cli_json_set_flag(json_object *object, const char *key, bool flag) {
    cli_json_set(object, key, never_null(json_object_new_boolean(flag)));
}

static const char *serialize(json_object *value, int layout) {
    const char *text = json_object_to_json_string_ext(value, layout | JSON_C_TO_STRING_SPACED |
                                                                 JSON_C_TO_STRING_NOSLASHESCAPE);
    require_memory(text);
    return text;
}

void cli_json_print(FILE *file, json_object *object) {
    fprintf(file, "%s\n", serialize(object, JSON_C_TO_STRING_PRETTY));
    json_object_put(object);
}

void cli_json_print_with_list(FILE *file, json_object *object, const char *key, uint32_t count,
                              cli_json_item *make_item, const void *context) {
    /* Keys are the program's own literals, and need no escaping. */
    fputs("{\n", file);
    json_object_iter member;
    json_object_object_foreachC(object, member) {
        fprintf(file, "  \"%s\": %s,\n", member.key, serialize(member.val, 0));
    }
    json_object_put(object);

    fprintf(file, "  \"%s\": [\n", key);
    for (uint32_t i = 0; i < count; i++) {
        json_object *item = make_item(context, i);
        fprintf(file, "    %s%s\n", serialize(item, 0), i + 1 < count ? "," : "");
        json_object_put(item);
    }
    fputs("  ]\n}\n", file);
}
