#include "npy.h"

#include <inttypes.h>
#include <stdio.h>

/* Version 1.0: magic, a 16-bit length, and a Python dict padded to a multiple of 64 bytes. */
npy_header npy_make_header(const char *dtype, const uint64_t *shape, size_t dimensions) {
    enum { PREFIX_BYTES = 10, TEXT_BYTES = NPY_HEADER_BYTES - PREFIX_BYTES };
    char columns[24] = "";
    if (dimensions == 2)
        snprintf(columns, sizeof columns, " %" PRIu64, shape[1]);
    char dict[TEXT_BYTES];
    snprintf(dict, sizeof dict, "{'descr': %s, 'fortran_order': False, 'shape': (%" PRIu64 ",%s)}",
             dtype, shape[0], columns);
    npy_header header = {{'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, (char)TEXT_BYTES, 0}};
    snprintf(header.bytes + PREFIX_BYTES, TEXT_BYTES + 1, "%-*s\n", TEXT_BYTES - 1, dict);
    return header;
}
