/* NumPy's .npy arrays of real numbers, read from memory. */
#ifndef PACKIMAGES_NPY_H
#define PACKIMAGES_NPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A longer header is refused, so reading this many bytes is enough to parse one. */
enum { NPY_MAX_HEADER_BYTES = 4096, NPY_MAX_RANK = 8 };

typedef struct npy_array {
    uint32_t rank;
    uint64_t shape[NPY_MAX_RANK];
    uint64_t count; /* of elements; 1 at rank 0 */
    char kind;      /* 'f' float, 'i' signed, 'u' unsigned or 'b' boolean */
    uint32_t item_bytes;
    bool big_endian, fortran_order;
    uint64_t file_bytes; /* the header and all elements */
    const uint8_t *data; /* the elements; npy_parse points it into the caller's bytes */
} npy_array;

/* These return NULL, or a constant text with the cause and the remedy. The first needs only the
 * start of the file; the last does the work of both others, and needs all of it. */
const char *npy_parse_header(const void *bytes, size_t size, npy_array *array);
const char *npy_check_length(const npy_array *array, uint64_t file_bytes);
const char *npy_parse(const void *bytes, size_t size, npy_array *array);

/* `index` counts row by row, as in C, whatever the file's order. */
double npy_element(const npy_array *array, uint64_t index);

#endif
