#include "decoder.h"

#include "files/bytes.h"

#include <string.h>

static size_t tiff_number(const uint8_t *tiff, size_t offset, size_t bytes) {
    return load_unsigned(tiff + offset, bytes, tiff[0] == 'M');
}

uint32_t known_orientation(size_t tag_value) {
    return tag_value >= 2 && tag_value <= 8 ? (uint32_t)tag_value : 0;
}

/* An EXIF block is a TIFF header, then a directory of entries: tag, type, count, value. */
uint32_t exif_orientation(const uint8_t *tiff, size_t size) {
    enum { PREFIX_BYTES = 6, HEADER_BYTES = 8, ENTRY_BYTES = 12, ORIENTATION_TAG = 0x0112 };
    if (size >= PREFIX_BYTES && memcmp(tiff, "Exif\0", PREFIX_BYTES) == 0) {
        tiff += PREFIX_BYTES;
        size -= PREFIX_BYTES;
    }
    if (size < HEADER_BYTES || tiff_number(tiff, 2, 2) != 42)
        return 0;
    size_t directory = tiff_number(tiff, 4, 4);
    size_t entries = directory + 2 <= size ? tiff_number(tiff, directory, 2) : 0;
    for (size_t at = directory + 2; entries > 0 && at + ENTRY_BYTES <= size;
         entries--, at += ENTRY_BYTES)
        if (tiff_number(tiff, at, 2) == ORIENTATION_TAG)
            return known_orientation(tiff_number(tiff, at + 8, 2));
    return 0;
}
