/* Checks a TIFF's deflated strips and tiles. libtiff stops inflating once it has its pixels, so it
 * misses the checksum whenever damage has made the data longer. */
#ifndef PACKIMAGES_TIFF_DEFLATE_H
#define PACKIMAGES_TIFF_DEFLATE_H

#include <stdbool.h>
#include <stddef.h>
#include <tiffio.h>

/* Whether libtiff may go on to decode chunk number `index`, of which it will take `wanted_bytes`.
 * True for other compressions. If memory runs out, it is false and errno says so. */
bool tiff_check_deflated(TIFF *tiff, uint32_t index, size_t wanted_bytes);

#endif
