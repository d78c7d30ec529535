#include "npy.h"

#include "bytes.h"
#include "float16.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, LENGTH_OFFSET = MAGIC_BYTES + 2 };

static const char cut_short[] = "the array is cut short; copy or save it again";
static const char bad_header[] = "the array's header is damaged; save it again with numpy.save";
static const char not_numbers[] = "the array does not hold plain real numbers; save it as float32 "
                                  "or float64";

/* The header is a Python dict: {'descr': '<f8', 'fortran_order': False, 'shape': (71, 17), } */
static const char *find_value(const char *dict, const char *key) {
    const char *found = strstr(dict, key);
    if (!found)
        return "";
    found += strlen(key);
    found += strspn(found, "'\" ");
    return *found == ':' ? found + 1 + strspn(found + 1, " ") : "";
}

static const char *parse_type(const char *text, npy_array *array) {
    static const char *const types[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8", "b1"};
    if (!*text)
        return bad_header;
    if (strlen(text) < 5 || !strchr("<>|=", text[1]) || text[4] != text[0])
        return not_numbers;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (strncmp(text + 2, types[i], 2) == 0) {
            array->big_endian = text[1] == '>';
            array->kind = text[2];
            array->item_bytes = (uint32_t)(text[3] - '0');
            return NULL;
        }
    }
    return not_numbers;
}

static bool parse_shape(const char *text, npy_array *array) {
    if (*text++ != '(')
        return false;
    array->count = 1;
    while (isdigit((unsigned char)*text) && array->rank < NPY_MAX_RANK) {
        char *end;
        uint64_t length = strtoull(text, &end, 10);
        if (length > INT64_MAX || __builtin_mul_overflow(array->count, length, &array->count))
            return false;
        array->shape[array->rank++] = length;
        text = end + strspn(end, "L, "); /* Python 2 wrote 71L */
    }
    return *text == ')';
}

const char *npy_parse_header(const void *bytes, size_t size, npy_array *array) {
    const uint8_t *file = bytes;
    *array = (npy_array){0};
    if (size < MAGIC_BYTES || memcmp(bytes, magic, MAGIC_BYTES) != 0)
        return "this is not a NumPy array; save it with numpy.save";
    if (size < LENGTH_OFFSET + sizeof(uint32_t))
        return cut_short;
    if (file[MAGIC_BYTES] < 1 || file[MAGIC_BYTES] > 3)
        return "the array's version is not 1, 2 or 3; save it with an older NumPy";
    const uint32_t length_bytes = file[MAGIC_BYTES] == 1 ? 2 : 4;
    const uint64_t dict_bytes = load_unsigned(file + LENGTH_OFFSET, length_bytes, false);
    const uint64_t header_bytes = LENGTH_OFFSET + length_bytes + dict_bytes;
    if (header_bytes > NPY_MAX_HEADER_BYTES)
        return bad_header;
    if (header_bytes > size)
        return cut_short;

    char dict[NPY_MAX_HEADER_BYTES] = "";
    memcpy(dict, file + header_bytes - dict_bytes, dict_bytes);
    const char *cause = parse_type(find_value(dict, "descr"), array);
    if (cause)
        return cause;
    const char *order = find_value(dict, "fortran_order");
    array->fortran_order = strncmp(order, "True", 4) == 0;
    if ((!array->fortran_order && strncmp(order, "False", 5) != 0) ||
        !parse_shape(find_value(dict, "shape"), array) ||
        array->count > (UINT64_MAX - header_bytes) / array->item_bytes)
        return bad_header;
    array->file_bytes = header_bytes + array->count * array->item_bytes;
    return NULL;
}

const char *npy_check_length(const npy_array *array, uint64_t file_bytes) {
    if (file_bytes > array->file_bytes)
        return "the file is longer than its array; save one array in it, with numpy.save";
    return file_bytes < array->file_bytes ? cut_short : NULL;
}

const char *npy_parse(const void *bytes, size_t size, npy_array *array) {
    const char *cause = npy_parse_header(bytes, size, array);
    cause = cause ? cause : npy_check_length(array, size);
    if (!cause)
        array->data = (const uint8_t *)bytes + size - array->count * array->item_bytes;
    return cause;
}

static uint64_t fortran_index(const npy_array *array, uint64_t index) {
    uint64_t position = 0;
    for (uint32_t axis = array->rank; axis-- > 0;) {
        position = position * array->shape[axis] + index % array->shape[axis];
        index /= array->shape[axis];
    }
    return position;
}

double npy_element(const npy_array *array, uint64_t index) {
    const uint32_t bytes = array->item_bytes;
    const uint8_t *item =
        array->data + bytes * (array->fortran_order ? fortran_index(array, index) : index);
    const uint64_t bits = load_unsigned(item, bytes, array->big_endian);
    if (array->kind == 'f')
        return bytes == 2 ? half_to_float((uint16_t)bits) : float_value(bits, bytes);
    return array->kind == 'i' ? signed_value(bits, bytes) : (double)bits;
}
