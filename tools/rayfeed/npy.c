#include "npy.h"

#include "alloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "samples are written as they lie");

const char *npy_dtype(rf_sample_type type) {
    static const char *const DTYPES[] = {[RF_SAMPLE_F32] = "'<f4'",
                                         [RF_SAMPLE_U8] = "'|u1'",
                                         [RF_SAMPLE_U16] = "'<u2'",
                                         [RF_SAMPLE_F16] = "'<f2'"};
    return DTYPES[type];
}

/* Version 1.0: magic, a 16-bit length, and a Python dict, padded to a multiple of 256 bytes. */
void npy_write_header(FILE *file, const char *dtype, const uint64_t *shape, size_t dimensions) {
    enum { PREFIX_BYTES = 10, ALIGNMENT_BYTES = 256 };
    char sides[3 * sizeof "18446744073709551615, "] = "";
    for (size_t i = 0, length = 0; i < dimensions; i++)
        length += (size_t)snprintf(sides + length, sizeof sides - length, "%s%" PRIu64 "%s",
                                   i ? " " : "", shape[i], i && i + 1 == dimensions ? "" : ",");
    char *dict = format_text("{'descr': %s, 'fortran_order': False, 'shape': (%s)}", dtype, sides);
    const size_t text_bytes =
        ((PREFIX_BYTES + strlen(dict)) / ALIGNMENT_BYTES + 1) * ALIGNMENT_BYTES - PREFIX_BYTES;
    const uint8_t prefix[PREFIX_BYTES] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (uint8_t)text_bytes, (uint8_t)(text_bytes >> 8)};
    fwrite(prefix, 1, sizeof prefix, file);
    fprintf(file, "%-*s\n", (int)text_bytes - 1, dict);
    free(dict);
}
