/* An image that is compressed and waits for its place in a store. */
#ifndef RF_STORE_ENCODE_H
#define RF_STORE_ENCODE_H

#include "base/buffer.h"
#include "format/format.h"

struct rf_encoded_image {
    rf_disk_image record;
    char *name;
    rf_disk_tile *tiles; /* with offsets into `bytes` */
    rf_buffer bytes;
};

/* As rf_writer_reuse, from a buffer of rf_reusable. */
rf_status rf_encode_by_reuse(const rf_buffer *reusables, const rf_image *image, const uint8_t *mask,
                             rf_encoded_image **encoded);

#endif
