/* A record is a pixel as it waits in the ring. The smaller it is, the less a stream re-reads.
 *
 * Its first 64 bits hold its address, from the lowest bit up: column and row within the tile (8
 * bits each), the tile's column, the tile's row, and the image's number in the stream. Colour takes
 * their top bytes if it fits. Otherwise it follows in one word, or in two for 16 bits: the high
 * bytes, then the low ones. A word of colour is alpha, red, green and blue from the lowest byte up.
 * Colour in 32-bit floats is a word each for red, green, blue and any alpha. Depth comes last. */
#ifndef RF_KERNELS_RECORD_H
#define RF_KERNELS_RECORD_H

#include <string.h>

#include "format/samples.h"
#include "kernels/texel.h"

typedef struct rf_record_layout {
    uint8_t words; /* of 32 bits */
    uint8_t column_bits, row_bits, image_bits;
    uint8_t color_words; /* after the address */
    uint8_t color_type;  /* an rf_sample_type */
    bool has_alpha, has_depth;
} rf_record_layout;

RF_SHARED uint64_t rf_tile_address(const rf_record_layout *layout, uint32_t image_number,
                                   uint32_t column, uint32_t row) {
    return (((uint64_t)image_number << layout->row_bits | row) << layout->column_bits | column)
           << 16;
}

/* What rf_tile_address gave. */
RF_SHARED uint64_t rf_tile_address_of_record(const rf_record_layout *layout,
                                             const uint32_t *record) {
    const uint32_t tile_bits = layout->column_bits + layout->row_bits + layout->image_bits;
    return ((uint64_t)record[1] << 32 | record[0]) & (((uint64_t)1 << tile_bits) - 1) << 16;
}

RF_SHARED uint32_t rf_take_bits(uint64_t *bits, uint32_t count) {
    const uint32_t taken = (uint32_t)*bits & ((1U << count) - 1);
    *bits >>= count;
    return taken;
}

/* `channel` counts red, green, blue and alpha. */
RF_SHARED float rf_record_color(const rf_record_layout *layout, const uint32_t *record,
                                uint32_t channel) {
    if (layout->color_type == RF_SAMPLE_F32)
        return rf_sample_number(RF_SAMPLE_F32, record[2 + channel]);
    const uint32_t shift = (channel + 1) % 4 * 8;
    const uint32_t high = record[layout->color_words ? 2 : 1] >> shift;
    const uint32_t low = layout->color_words == 2 ? record[3] >> shift : high;
    return layout->color_type == RF_SAMPLE_F16
               ? rf_sample_number(RF_SAMPLE_F16, (high & 255) << 8 | (low & 255))
               : rf_sample_value(high, low);
}

/* Writes the ray's fields, and returns the pixel. */
RF_SHARED rf_texel rf_expand_record(const rf_record_layout *layout, const uint32_t *record,
                                    const rf_device_camera *cameras, const float *times,
                                    const rf_batch *batch, size_t row, bool *is_premultiplied) {
    uint64_t address = (uint64_t)record[1] << 32 | record[0];
    uint32_t x = rf_take_bits(&address, 8), y = rf_take_bits(&address, 8);
    x |= rf_take_bits(&address, layout->column_bits) << 8;
    y |= rf_take_bits(&address, layout->row_bits) << 8;
    const uint32_t image_number = rf_take_bits(&address, layout->image_bits);
    const rf_device_camera *camera = &cameras[image_number];
    if (batch->image_number)
        batch->image_number[row] = image_number;
    if (batch->time)
        batch->time[row] = times[image_number];

    float depth = 0;
    if (layout->has_depth)
        memcpy(&depth, &record[layout->words - 1], sizeof depth);
    const rf_texel texel = {
        rf_vec3_of(rf_record_color(layout, record, 0), rf_record_color(layout, record, 1),
                   rf_record_color(layout, record, 2)),
        layout->has_alpha ? rf_record_color(layout, record, 3) : 1,
        layout->has_depth ? rf_scaled_depth(depth, camera->depth_scale) : 0, true};
    *is_premultiplied = camera->is_premultiplied;
    rf_write_ray(batch, row, camera, x, y);
    return texel;
}

#endif
