#include "store/floats.h"

#include <stdlib.h>

#include "base/error.h"

uint32_t rf_mark_finite(const rf_disk_image *image, uint32_t tile, uint8_t *const planes[RF_PLANES],
                        uint8_t *finite) {
    const rf_tile_shape shape = rf_tile_shape_of(image, tile);
    const size_t pitch = image->camera.width;
    uint32_t count = 0;
    for (size_t y = 0; y < shape.height; y++) {
        uint8_t *row = finite + (shape.row * pitch + shape.column) * RF_TILE_SIDE + y * pitch;
        memset(row, 1, shape.width);
        for (rf_channel_id id = RF_RED; id <= RF_ALPHA; id++) {
            const rf_channel channel = rf_channel_of(image->planes, id);
            const uint32_t exponent = channel.type == RF_SAMPLE_F16 ? 0x7c00 : 0x7f800000;
            for (size_t x = 0; x < shape.width; x++)
                row[x] &=
                    (rf_channel_bits(&channel, planes, y * shape.width + x) & exponent) != exponent;
        }
        for (size_t x = 0; x < shape.width; x++)
            count += !row[x];
    }
    return count;
}

rf_status rf_store_read_floats(rf_store *store) {
    if (!rf_store_find_section(store, RF_SECTION_FLOATS))
        return RF_OK;
    RF_TRY(rf_store_read_table(store, RF_SECTION_FLOATS, sizeof *store->floats, 1,
                               store->image_count, (void **)&store->floats, &store->float_count));
    for (uint32_t i = 0; i < store->float_count; i++) {
        const rf_disk_floats *entry = &store->floats[i];
        if (entry->image >= store->image_count || (i && entry->image <= entry[-1].image))
            return RF_DAMAGED(store, "its table of %s makes no sense", "float images");
    }
    return RF_OK;
}

static int by_image(const void *index, const void *entry) {
    const uint32_t wanted = *(const uint32_t *)index, its = ((const rf_disk_floats *)entry)->image;
    return (wanted > its) - (wanted < its);
}

uint32_t rf_store_nonfinite_pixels(const rf_store *store, uint32_t index) {
    const rf_disk_floats *entry =
        store->floats ? bsearch(&index, store->floats, store->float_count, sizeof *entry, by_image)
                      : NULL;
    return entry ? entry->nonfinite_pixels : 0;
}
