/* What torch.save writes: a zip of one pickle and the bytes of its tensors. It is read as data.
 * Nothing in it is run, and all but numbers, text, lists, dicts and plain tensors is refused. */
#ifndef PACKIMAGES_TORCH_FILE_H
#define PACKIMAGES_TORCH_FILE_H

#include "npy.h"
#include "pickle.h"

#include <zip.h>

enum { TORCH_MAX_PICKLE_BYTES = 64 << 10, TORCH_MAX_ENTRY_BYTES = 256 << 20 };

/* After the first failure, which sets `problem`, every call does nothing and returns false. */
typedef struct torch_file {
    zip_t *archive;
    uint8_t *wrapped; /* the bytes of the archive, if it lay in another */
    char *folder;     /* of its entries, with the slash */
    pickle contents;
    char problem[300]; /* the cause and the remedy, or "" */
} torch_file;

/* A number is a tensor of rank 0. */
typedef struct torch_tensor {
    uint32_t rank;
    uint64_t shape[NPY_MAX_RANK], strides[NPY_MAX_RANK];
    uint64_t offset;
    npy_array storage;
    uint8_t *bytes;
    double number;
} torch_tensor;

/* Also takes a zip that holds just one such file, as Mega-NeRF saves masks. `source` stays the
 * caller's, and open until torch_close, which is needed after a failure too. */
bool torch_open(torch_file *file, FILE *source);
void torch_close(torch_file *file);

/* The value of a key of the file's dict or, if `key` is NULL, the file's only value. Every element
 * lies inside its storage. The caller frees `bytes`, after a failure too. */
bool torch_read_tensor(torch_file *file, const char *key, torch_tensor *tensor);

/* `index` counts row by row. */
double torch_element(const torch_tensor *tensor, uint64_t index);

/* A value of `rows` by `columns` finite numbers; a vector or a number is one row. */
bool torch_read_numbers(torch_file *file, const char *key, size_t rows, size_t columns,
                        double *numbers);

#endif
