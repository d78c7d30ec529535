/* The start of a NumPy file. The array follows it, row by row. */
#ifndef RAYFEED_NPY_H
#define RAYFEED_NPY_H

#include <stddef.h>
#include <stdint.h>

enum { NPY_HEADER_BYTES = 256 };

typedef struct npy_header {
    char bytes[NPY_HEADER_BYTES + 1];
} npy_header;

/* `dtype` is Python source, such as "'<f4'". There are one or two dimensions. */
npy_header npy_make_header(const char *dtype, const uint64_t *shape, size_t dimensions);

#endif
