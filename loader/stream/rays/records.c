#include "stream/rays/records.h"

#include "base/vectorised.h"

rf_record_layout rf_record_layout_for(const rf_selection *selection) {
    rf_record_layout layout = {
        .column_bits = (uint8_t)rf_bits_for(selection->most_columns),
        .row_bits = (uint8_t)rf_bits_for(selection->most_rows),
        .image_bits = (uint8_t)rf_bits_for(selection->image_count),
        .has_alpha = selection->planes >> RF_PLANE_ALPHA & 1,
        .has_depth = selection->planes >> RF_PLANE_DEPTH & 1,
    };
    const int place_bits = 16 + layout.column_bits + layout.row_bits + layout.image_bits;
    if (selection->planes >> RF_PLANE_LOW & 1)
        layout.color_words = 2;
    else if (place_bits + (layout.has_alpha ? 32 : 24) > 64)
        layout.color_words = 1;
    layout.words = (uint8_t)(2 + layout.color_words + layout.has_depth);
    return layout;
}

/* The planes of one word of colour. `alpha` is NULL where the image has none. */
typedef struct color_planes {
    const uint8_t *alpha, *red, *green, *blue;
} color_planes;

static color_planes color_planes_of(uint8_t *const *planes) {
    static uint8_t black[RF_TILE_PIXELS]; /* never written; as a constant it would be in the file */
    const uint8_t *green = planes[RF_PLANE_GREEN] ? planes[RF_PLANE_GREEN] : black;
    const bool grey = !planes[RF_PLANE_RED];
    return (color_planes){planes[RF_PLANE_ALPHA], grey ? green : planes[RF_PLANE_RED], green,
                          grey ? green : planes[RF_PLANE_BLUE]};
}

RF_INLINED uint32_t color_word(const color_planes *planes, size_t i, uint32_t absent_alpha) {
    return (planes->alpha ? planes->alpha[i] : absent_alpha) | (uint32_t)planes->red[i] << 8 |
           (uint32_t)planes->green[i] << 16 | (uint32_t)planes->blue[i] << 24;
}

/* The bits of a float. */
static uint32_t depth_word(uint8_t *const *planes, size_t i) {
    if (!planes[0])
        return 0;
    uint32_t word = planes[0][i] | (uint32_t)planes[1][i] << 8;
    if (planes[2])
        return word | (uint32_t)planes[2][i] << 16 | (uint32_t)planes[3][i] << 24;
    const float depth = (float)word;
    memcpy(&word, &depth, sizeof word);
    return word;
}

/* Nearly all captures take this path, which the compiler vectorises where there is no list. */
RF_VECTORISED static void write_short_records(const rf_record_layout *layout,
                                              const rf_level_pixels *decoded, uint64_t place,
                                              rf_pixel_list pixels, uint32_t *restrict records) {
    const color_planes color = color_planes_of(decoded->planes);
    const uint16_t *positions = decoded->positions;
    const uint32_t low = (uint32_t)place;
    const uint32_t high = (uint32_t)(place >> 32), absent_alpha = layout->has_alpha ? 255 : 0;
    if (pixels.listed) {
        for (size_t i = 0; i < pixels.count; i++) {
            records[2 * i] = low | positions[pixels.listed[i]];
            records[2 * i + 1] = high | color_word(&color, pixels.listed[i], absent_alpha);
        }
    } else {
        for (size_t i = 0; i < pixels.count; i++) {
            records[2 * i] = low | positions[pixels.first + i];
            records[2 * i + 1] = high | color_word(&color, pixels.first + i, absent_alpha);
        }
    }
}

static void write_long_records(const rf_record_layout *layout, const rf_level_pixels *decoded,
                               uint64_t place, rf_pixel_list pixels, uint32_t *restrict records) {
    const color_planes high = color_planes_of(decoded->planes);
    const color_planes low =
        decoded->planes[RF_PLANE_LOW] ? color_planes_of(decoded->planes + RF_PLANE_LOW) : high;
    const uint32_t absent_alpha = layout->has_alpha ? 255 : 0;
    for (size_t i = 0; i < pixels.count; i++, records += layout->words) {
        const size_t pixel = pixels.listed ? pixels.listed[i] : pixels.first + i;
        const uint32_t color = color_word(&high, pixel, absent_alpha);
        records[0] = (uint32_t)place | decoded->positions[pixel];
        records[1] = (uint32_t)(place >> 32) | (layout->color_words ? 0 : color);
        if (layout->color_words)
            records[2] = color;
        if (layout->color_words == 2)
            records[3] = color_word(&low, pixel, absent_alpha);
        if (layout->has_depth)
            records[layout->words - 1] = depth_word(decoded->planes + RF_PLANE_DEPTH, pixel);
    }
}

void rf_write_records(const rf_record_layout *layout, const rf_level_pixels *decoded,
                      uint64_t place, rf_pixel_list pixels, uint32_t *records) {
    if (layout->words == 2)
        write_short_records(layout, decoded, place, pixels, records);
    else
        write_long_records(layout, decoded, place, pixels, records);
}

uint64_t rf_place_of(const rf_record_layout *layout, const rf_selection *selection, uint32_t tile) {
    const rf_tile_shape shape = rf_store_tile_shape(selection->store, tile);
    const uint32_t number = selection->number_of_image[selection->store->tiles[tile].image];
    return rf_tile_place(layout, number, shape.column, shape.row);
}
