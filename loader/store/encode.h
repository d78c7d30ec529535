/* An image that is compressed and waits for its place in a store. */
#ifndef RF_STORE_ENCODE_H
#define RF_STORE_ENCODE_H

#include "base/buffer.h"
#include "store/format.h"

struct rf_encoded_image {
    rf_disk_image record;
    char *name;
    rf_disk_tile *tiles; /* with offsets into `bytes` */
    rf_buffer bytes;
};

/* As rf_writer_reuse, from a buffer of rf_donor. */
rf_status rf_encode_from_donors(const rf_buffer *donors, const rf_image *image, const uint8_t *mask,
                                rf_encoded_image **encoded);

#endif
