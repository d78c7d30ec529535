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

#endif
