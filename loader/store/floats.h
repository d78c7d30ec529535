/* Images whose colours are floats: finding the pixels that are NaN or infinite, and the table that
 * counts them. */
#ifndef RF_STORE_FLOATS_H
#define RF_STORE_FLOATS_H

#include "format/planes.h"
#include "store/store.h"

RF_SHARED bool rf_has_float_color(const rf_disk_image *image) {
    return image->codec == RF_CODEC_LEVELS && rf_sample_is_float(rf_color_type(image->planes));
}

/* Sets 1 or 0 in `finite`, which is as large as the image, for each pixel of a tile. Returns how
 * many are not finite. */
uint32_t rf_mark_finite(const rf_disk_image *image, uint32_t tile, uint8_t *const planes[RF_PLANES],
                        uint8_t *finite);

/* Reads and checks the table, if the store has one. The images must have been read. */
rf_status rf_store_read_floats(rf_store *store);

uint32_t rf_store_nonfinite_pixels(const rf_store *store, uint32_t index);

#endif
