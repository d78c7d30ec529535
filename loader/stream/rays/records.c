#include "stream/rays/records.h"

#include "base/vectorised.h"
#include "format/planes.h"

/* The narrowest type that holds the colours of all chosen images. u16 holds u8, and only f32 holds
 * both floats and integers. */
static rf_sample_type shared_color_type(const rf_selection *selection) {
    const rf_sample_type widest = rf_color_type(selection->planes);
    for (uint32_t i = 0; widest == RF_SAMPLE_F16 && i < selection->image_count; i++)
        if (rf_color_type(selection->store->images[selection->images[i]].planes) != widest)
            return RF_SAMPLE_F32;
    return widest;
}

rf_record_layout rf_record_layout_for(const rf_selection *selection) {
    rf_record_layout layout = {
        .column_bits = (uint8_t)rf_bits_for(selection->most_columns),
        .row_bits = (uint8_t)rf_bits_for(selection->most_rows),
        .image_bits = (uint8_t)rf_bits_for(selection->image_count),
        .color_type = (uint8_t)shared_color_type(selection),
        .has_alpha = selection->planes >> RF_PLANE_ALPHA & 1,
        .has_depth = selection->planes >> RF_PLANE_DEPTH & 1,
    };
    const int address_bits = 16 + layout.column_bits + layout.row_bits + layout.image_bits;
    if (layout.color_type == RF_SAMPLE_F32)
        layout.color_words = 3 + layout.has_alpha;
    else if (layout.color_type != RF_SAMPLE_U8)
        layout.color_words = 2;
    else if (address_bits + (layout.has_alpha ? 32 : 24) > 64)
        layout.color_words = 1;
    layout.words = (uint8_t)(2 + layout.color_words + layout.has_depth);
    return layout;
}

/* The planes of one word of colour. `alpha` is NULL where the image has none. */
typedef struct color_planes {
    const uint8_t *alpha, *red, *green, *blue;
} color_planes;

static color_planes color_planes_of(uint8_t *const *planes) {
    /* never written; if const, it would take 64 KiB of the binary */
    static uint8_t black[RF_TILE_PIXELS];
    const uint8_t *green = planes[RF_PLANE_GREEN] ? planes[RF_PLANE_GREEN] : black;
    const bool grey = !planes[RF_PLANE_RED];
    return (color_planes){planes[RF_PLANE_ALPHA], grey ? green : planes[RF_PLANE_RED], green,
                          grey ? green : planes[RF_PLANE_BLUE]};
}

RF_INLINED uint32_t color_word(const color_planes *planes, size_t i, uint32_t absent_alpha) {
    return (planes->alpha ? planes->alpha[i] : absent_alpha) | (uint32_t)planes->red[i] << 8 |
           (uint32_t)planes->green[i] << 16 | (uint32_t)planes->blue[i] << 24;
}

/* Nearly all captures take this path, which the compiler vectorises where there is no list. */
RF_VECTORISED static void write_short_records(const rf_record_layout *layout,
                                              const rf_level_pixels *decoded, uint64_t address,
                                              rf_pixel_list pixels, uint32_t *restrict records) {
    const color_planes color = color_planes_of(decoded->planes);
    const uint16_t *positions = decoded->positions;
    const uint32_t low = (uint32_t)address;
    const uint32_t high = (uint32_t)(address >> 32), absent_alpha = layout->has_alpha ? 255 : 0;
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

static uint32_t planes_in(const rf_level_pixels *decoded) {
    uint32_t planes = 0;
    for (uint32_t plane = 0; plane < RF_PLANES; plane++)
        planes |= decoded->planes[plane] ? 1U << plane : 0;
    return planes;
}

RF_INLINED size_t pixel_in(rf_pixel_list pixels, size_t i) {
    return pixels.listed ? pixels.listed[i] : pixels.first + i;
}

/* Writes each channel's high byte, or with `is_second` its low byte, into word `at` of the records.
 * An image of 8 bits gives the same byte for both. */
static void write_color_bytes(const rf_record_layout *layout, const rf_level_pixels *decoded,
                              bool is_second, rf_pixel_list pixels, uint32_t *restrict at) {
    const bool is_half = layout->color_type == RF_SAMPLE_F16;
    uint8_t *const *second = decoded->planes + (is_half ? RF_PLANE_FLOAT : RF_PLANE_LOW);
    const color_planes color = color_planes_of(is_second && *second ? second : decoded->planes);
    const uint32_t opaque = !layout->has_alpha ? 0 : is_half ? half_from_float(1) : UINT16_MAX;
    const uint32_t absent_alpha = is_second ? opaque & 255 : opaque >> 8;
    const bool shares_word = layout->color_words == 0;
    for (size_t i = 0; i < pixels.count; i++, at += layout->words)
        *at = (shares_word ? *at : 0) | color_word(&color, pixel_in(pixels, i), absent_alpha);
}

/* Writes a channel as a float into word `at` of the records. Integer colours are scaled to 0..1,
 * and depth is not scaled. */
static void write_floats(const rf_record_layout *layout, const rf_level_pixels *decoded,
                         rf_channel_id id, rf_pixel_list pixels, uint32_t *restrict at) {
    const rf_channel channel = rf_channel_of(planes_in(decoded), id);
    const bool is_fraction = id != RF_DEPTH && !rf_sample_is_float(channel.type);
    for (size_t i = 0; i < pixels.count; i++, at += layout->words) {
        const uint32_t bits = rf_channel_bits(&channel, decoded->planes, pixel_in(pixels, i));
        const uint32_t high = channel.bytes == 2 ? bits >> 8 : bits;
        *at = rf_bits_of_float(!channel.bytes ? (float)(id == RF_ALPHA)
                               : is_fraction  ? rf_sample_value(high, bits)
                                              : rf_sample_number(channel.type, bits));
    }
}

static void write_long_records(const rf_record_layout *layout, const rf_level_pixels *decoded,
                               uint64_t address, rf_pixel_list pixels, uint32_t *restrict records) {
    for (size_t i = 0; i < pixels.count; i++) {
        records[i * layout->words] = (uint32_t)address | decoded->positions[pixel_in(pixels, i)];
        records[i * layout->words + 1] = (uint32_t)(address >> 32);
    }
    if (layout->color_type == RF_SAMPLE_F32) {
        for (rf_channel_id id = RF_RED; id < layout->color_words; id++)
            write_floats(layout, decoded, id, pixels, records + 2 + id);
    } else {
        write_color_bytes(layout, decoded, false, pixels, records + (layout->color_words ? 2 : 1));
        if (layout->color_words == 2)
            write_color_bytes(layout, decoded, true, pixels, records + 3);
    }
    if (layout->has_depth)
        write_floats(layout, decoded, RF_DEPTH, pixels, records + layout->words - 1);
}

void rf_write_records(const rf_record_layout *layout, const rf_level_pixels *decoded,
                      uint64_t address, rf_pixel_list pixels, uint32_t *records) {
    if (layout->words == 2)
        write_short_records(layout, decoded, address, pixels, records);
    else
        write_long_records(layout, decoded, address, pixels, records);
}

uint64_t rf_address_of(const rf_record_layout *layout, const rf_selection *selection,
                       uint32_t tile) {
    const rf_tile_shape shape = rf_store_tile_shape(selection->store, tile);
    const uint32_t number = selection->number_of_image[selection->store->tiles[tile].image];
    return rf_tile_address(layout, number, shape.column, shape.row);
}
