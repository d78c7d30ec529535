/* PLY: a header in text that declares elements and their properties, then the elements' values. */
#include "ply.h"

#include "alloc.h"
#include "files/bytes.h"
#include "text_file.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

typedef struct ply_type {
    const char *name, *sized_name;
    size_t bytes;
    enum { PLY_UNSIGNED, PLY_SIGNED, PLY_FLOAT } kind;
    double white; /* as a colour */
} ply_type;

static const ply_type types[] = {
    {"uchar", "uint8", 1, PLY_UNSIGNED, 255},     {"char", "int8", 1, PLY_SIGNED, 255},
    {"ushort", "uint16", 2, PLY_UNSIGNED, 65535}, {"short", "int16", 2, PLY_SIGNED, 255},
    {"uint", "uint32", 4, PLY_UNSIGNED, 255},     {"int", "int32", 4, PLY_SIGNED, 255},
    {"float", "float32", 4, PLY_FLOAT, 1},        {"double", "float64", 8, PLY_FLOAT, 1},
};

enum { X, Y, Z, RED, GREEN, BLUE, UNUSED };
static const char *const field_names[UNUSED] = {"x", "y", "z", "red", "green", "blue"};

typedef struct ply_property {
    const ply_type *type;
    const ply_type *length_type; /* NULL unless it is a list */
    int field;
} ply_property;

typedef struct ply_element {
    uint64_t count;
    bool is_vertex;
    ply_property *properties;
    size_t property_count;
} ply_element;

typedef struct ply_file {
    text_file text;
    bool binary, big_endian;
    ply_element *elements;
    size_t element_count;
} ply_file;

static void fail(ply_file *ply, const char *cause) {
    if (!ply->text.failed)
        dataset_fail(ply->text.set, "%s %s; export the points again", ply->text.path, cause);
    ply->text.failed = true;
}

static bool is(const char *word, const char *keyword) {
    return strcasecmp(word, keyword) == 0;
}

static const ply_type *find_type(text_file *text, const char *name) {
    for (size_t i = 0; i < CLI_COUNT(types); i++)
        if (is(name, types[i].name) || is(name, types[i].sized_name))
            return &types[i];
    text_fail(text, "the type \"%.40s\" is unknown; use such as float or uchar", name);
    return types;
}

static void declare_format(ply_file *ply) {
    const char *name = text_word(&ply->text, "the format");
    ply->big_endian = is(name, "binary_big_endian");
    ply->binary = ply->big_endian || is(name, "binary_little_endian");
    if (!ply->binary && !is(name, "ascii"))
        text_fail(&ply->text, "the format \"%.40s\" is unknown; save ASCII or binary PLY", name);
}

static void declare_element(ply_file *ply) {
    ply_element element = {.is_vertex = is(text_word(&ply->text, "the element's name"), "vertex")};
    element.count = text_integer(&ply->text, "the element's count", UINT64_MAX);
    if (element.is_vertex && element.count > MAX_SPARSE_POINTS)
        text_fail(&ply->text, "the vertices are past the limit of %s; thin them out",
                  cli_format_count(MAX_SPARSE_POINTS).text);
    ply->elements = grow(ply->elements, ply->element_count, sizeof element);
    ply->elements[ply->element_count++] = element;
}

static void declare_property(text_file *text, ply_element *element) {
    ply_property property = {0};
    const char *word = text_word(text, "the property's type");
    if (is(word, "list")) {
        property.length_type = find_type(text, text_word(text, "the type of the list's length"));
        word = text_word(text, "the type of the list's items");
    }
    property.type = find_type(text, word);
    const char *name = text_word(text, "the property's name");
    while (property.field < UNUSED && !is(name, field_names[property.field]))
        property.field++;
    element->properties = grow(element->properties, element->property_count, sizeof property);
    element->properties[element->property_count++] = property;
}

static void read_header(ply_file *ply) {
    text_file *text = &ply->text;
    if (!text_next_line(text) || !is(text->rest, "ply"))
        fail(ply, "is not a PLY file");
    while (text_next_line(text)) {
        const char *keyword = text_word(text, "a keyword");
        if (is(keyword, "end_header"))
            return;
        if (is(keyword, "format"))
            declare_format(ply);
        else if (is(keyword, "element"))
            declare_element(ply);
        else if (is(keyword, "property") && ply->element_count > 0)
            declare_property(text, &ply->elements[ply->element_count - 1]);
        else if (!is(keyword, "comment") && !is(keyword, "obj_info"))
            text_fail(text, "\"%.40s\" has no place here in a PLY header; remove it", keyword);
    }
    fail(ply, "ends within its header");
}

static double read_value(ply_file *ply, const ply_type *type) {
    if (!ply->binary)
        return text_number(&ply->text, "a value");
    uint8_t bytes[8] = {0};
    if (fread_unlocked(bytes, type->bytes, 1, ply->text.file) != 1)
        fail(ply, "is truncated");
    const uint64_t bits = load_unsigned(bytes, type->bytes, ply->big_endian);
    if (type->kind == PLY_FLOAT)
        return float_value(bits, type->bytes);
    return type->kind == PLY_SIGNED ? signed_value(bits, type->bytes) : (double)bits;
}

static void skip_list(ply_file *ply, const ply_property *list) {
    double length = read_value(ply, list->length_type);
    for (uint64_t i = 0; (double)i < length && !ply->text.failed; i++)
        read_value(ply, list->type);
}

/* Colours come from 0 to 1. */
static void read_item(ply_file *ply, const ply_element *element, double fields[UNUSED + 1]) {
    if (!ply->binary && !text_next_line(&ply->text))
        fail(ply, "is truncated");
    for (size_t i = 0; i < element->property_count && !ply->text.failed; i++) {
        const ply_property *property = &element->properties[i];
        if (property->length_type)
            skip_list(ply, property);
        else
            fields[property->field] = read_value(ply, property->type) /
                                      (property->field >= RED ? property->type->white : 1);
    }
    if (!ply->binary && *ply->text.rest)
        text_fail(&ply->text, "the line has more values than the header declares; correct it");
}

static bool holds_positions(const ply_element *element) {
    bool has[UNUSED + 1] = {0};
    for (size_t i = 0; i < element->property_count; i++)
        has[element->properties[i].field] |= !element->properties[i].length_type;
    return element->is_vertex && has[X] && has[Y] && has[Z];
}

static void read_vertices(ply_file *ply, const ply_element *element, double scale) {
    uint64_t dropped = 0;
    for (uint64_t i = 0; i < element->count; i++) {
        double fields[UNUSED + 1] = {[RED] = 0.5, [GREEN] = 0.5, [BLUE] = 0.5};
        read_item(ply, element, fields);
        if (ply->text.failed)
            return;
        const double position[3] = {scale * fields[X], scale * fields[Y], scale * fields[Z]};
        uint8_t color[3];
        for (int channel = 0; channel < 3; channel++)
            color[channel] = (uint8_t)lround(255 * fmin(fmax(fields[RED + channel], 0), 1));
        if (isfinite(position[0] + position[1] + position[2]))
            points_add(&ply->text.set->points, position, color);
        else
            dropped++;
    }
    if (dropped)
        cli_warn("%s: left out the points that are not at a finite position (%s)", ply->text.path,
                 cli_format_count(dropped).text);
}

static void read_body(ply_file *ply, double scale) {
    for (size_t i = 0; i < ply->element_count && !ply->text.failed; i++) {
        const ply_element *element = &ply->elements[i];
        if (holds_positions(element)) {
            read_vertices(ply, element, scale);
            return;
        }
        double unused[UNUSED + 1];
        uint64_t left = element->property_count ? element->count : 0;
        for (; left > 0 && !ply->text.failed; left--)
            read_item(ply, element, unused);
    }
    fail(ply, "has no vertices with x, y and z");
}

void ply_read_points(dataset *set, const char *path, double scale) {
    ply_file ply = {.text = text_open(set, path)};
    read_header(&ply);
    read_body(&ply, scale);
    text_close(&ply.text);
    for (size_t i = 0; i < ply.element_count; i++)
        free(ply.elements[i].properties);
    free(ply.elements);
}
