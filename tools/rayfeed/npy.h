/* The start of a NumPy file. The array follows it, row by row. */
#ifndef RAYFEED_NPY_H
#define RAYFEED_NPY_H

#include <rayfeed.h>
#include <stdio.h>

/* As Python source: "'<f4'". */
const char *npy_dtype(rf_sample_type type);

/* `dtype` is Python source too. There are one to three dimensions. Check ferror afterwards. */
void npy_write_header(FILE *file, const char *dtype, const uint64_t *shape, size_t dimensions);

#endif
