#include "tiff_deflate.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

/* The stream's inflated length, or 0 if it is damaged or far longer than `most_bytes`. */
static size_t inflated_bytes(uint8_t *bytes, size_t size, size_t most_bytes) {
    uint8_t discarded[1 << 16];
    z_stream stream = {.next_in = bytes};
    int status = inflateInit(&stream);
    while (status == Z_OK && stream.total_out <= most_bytes) {
        stream.avail_in = (uInt)MIN(size - stream.total_in, UINT_MAX);
        stream.next_out = discarded;
        stream.avail_out = sizeof discarded;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    const size_t length = status == Z_STREAM_END ? stream.total_out : 0;
    inflateEnd(&stream);
    return length;
}

bool tiff_check_deflated(TIFF *tiff, uint32_t index, size_t wanted_bytes) {
    uint16_t compression = 0, fill_order = 0;
    TIFFGetField(tiff, TIFFTAG_COMPRESSION, &compression);
    TIFFGetField(tiff, TIFFTAG_FILLORDER, &fill_order);
    if (compression != COMPRESSION_ADOBE_DEFLATE && compression != COMPRESSION_DEFLATE)
        return true;

    const bool tiled = TIFFIsTiled(tiff);
    const tmsize_t size = (tmsize_t)TIFFGetStrileByteCount(tiff, index);
    uint8_t *raw = malloc(size);
    size_t length = 0;
    if (raw && (tiled ? TIFFReadRawTile : TIFFReadRawStrip)(tiff, index, raw, size) == size) {
        if (fill_order == FILLORDER_LSB2MSB)
            TIFFReverseBits(raw, size);
        length = inflated_bytes(raw, size, 2 * (tiled ? TIFFTileSize64 : TIFFStripSize64)(tiff));
    }
    free(raw);

#ifdef TIFFTAG_DEFLATE_SUBCODEC
    /* Some writers pad the last strip. libdeflate would leave the end of its pixels unwritten. */
    if (length > wanted_bytes)
        TIFFSetField(tiff, TIFFTAG_DEFLATE_SUBCODEC, DEFLATE_SUBCODEC_ZLIB);
#endif
    return length >= wanted_bytes;
}
