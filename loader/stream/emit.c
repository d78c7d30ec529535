#include "stream/emit.h"

#include "base/error.h"
#include "store/page.h"

rf_record_layout rf_record_layout_for(const rf_selection *selection) {
    rf_record_layout layout = {
        .column_bits = (uint8_t)rf_bits_for(selection->most_columns),
        .row_bits = (uint8_t)rf_bits_for(selection->most_rows),
        .view_bits = (uint8_t)rf_bits_for(selection->image_count),
        .has_alpha = selection->planes >> RF_PLANE_ALPHA & 1,
        .has_depth = selection->planes >> RF_PLANE_DEPTH & 1,
    };
    const int place_bits = 16 + layout.column_bits + layout.row_bits + layout.view_bits;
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
    const uint8_t *green = planes[RF_PLANE_GREEN];
    const bool grey = !planes[RF_PLANE_RED];
    return (color_planes){planes[RF_PLANE_ALPHA], grey ? green : planes[RF_PLANE_RED], green,
                          grey ? green : planes[RF_PLANE_BLUE]};
}

static inline uint32_t color_word(const color_planes *planes, size_t i, uint32_t absent_alpha) {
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

/* The pixels of a patch to write: those listed, or with no list a run from `first`. */
typedef struct pixel_list {
    const uint16_t *listed;
    uint32_t first, count;
} pixel_list;

/* Nearly all captures take this path, which the compiler vectorises where there is no list. */
static void write_short_records(const rf_record_layout *layout, const rf_patch *patch,
                                uint64_t place, pixel_list pixels, uint32_t *restrict records) {
    const color_planes color = color_planes_of(patch->planes);
    const uint16_t *positions = patch->positions;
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

static void write_long_records(const rf_record_layout *layout, const rf_patch *patch,
                               uint64_t place, pixel_list pixels, uint32_t *restrict records) {
    const color_planes high = color_planes_of(patch->planes);
    const color_planes low =
        patch->planes[RF_PLANE_LOW] ? color_planes_of(patch->planes + RF_PLANE_LOW) : high;
    const uint32_t absent_alpha = layout->has_alpha ? 255 : 0;
    for (size_t i = 0; i < pixels.count; i++, records += layout->words) {
        const size_t pixel = pixels.listed ? pixels.listed[i] : pixels.first + i;
        const uint32_t color = color_word(&high, pixel, absent_alpha);
        records[0] = (uint32_t)place | patch->positions[pixel];
        records[1] = (uint32_t)(place >> 32) | (layout->color_words ? 0 : color);
        if (layout->color_words)
            records[2] = color;
        if (layout->color_words == 2)
            records[3] = color_word(&low, pixel, absent_alpha);
        if (layout->has_depth)
            records[layout->words - 1] = depth_word(patch->planes + RF_PLANE_DEPTH, pixel);
    }
}

static uint32_t list_usable(rf_emitter *emitter, const rf_patch *patch) {
    const rf_coverage coverage = emitter->order->selection->coverage;
    uint32_t count = 0;
    for (uint32_t i = 0; i < patch->pixels; i++) {
        emitter->usable[count] = (uint16_t)i;
        count += patch->covered[i] >> coverage & 1;
    }
    return count;
}

static pixel_list list_picked(rf_emitter *emitter, const uint16_t *usable, rf_pick pick) {
    if (pick.step == 1 && pick.first + pick.count <= pick.pixels)
        return (pixel_list){usable ? usable + pick.first : NULL, pick.first, pick.count};
    for (uint32_t i = 0, number = pick.first; i < pick.count; i++) {
        emitter->picked[i] = usable ? usable[number] : (uint16_t)number;
        number += pick.step;
        number -= number >= pick.pixels ? pick.pixels : 0;
    }
    return (pixel_list){emitter->picked, 0, pick.count};
}

static rf_status emit_tile(rf_emitter *emitter, uint32_t tile, const rf_patch *patch, rf_pick pick,
                           uint32_t *records) {
    const rf_selection *selection = emitter->order->selection;
    const rf_store *store = selection->store;
    if (patch->covered && list_usable(emitter, patch) != pick.pixels)
        return RF_DAMAGED(store, "the mask of image %s disagrees with the index",
                          rf_image_name(store, rf_tile_image(store, tile)));
    const pixel_list pixels = list_picked(emitter, patch->covered ? emitter->usable : NULL, pick);

    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    const uint32_t view = selection->view_of_image[store->tiles[tile].image];
    const uint64_t place = rf_tile_place(&emitter->layout, view, shape.column, shape.row);
    if (emitter->layout.words == 2)
        write_short_records(&emitter->layout, patch, place, pixels, records);
    else
        write_long_records(&emitter->layout, patch, place, pixels, records);
    return RF_OK;
}

rf_status rf_emit_visit(rf_emitter *emitter, const rf_visit *visit, const uint8_t *bytes,
                        uint32_t *records) {
    const rf_selection *selection = emitter->order->selection;
    const rf_store *store = selection->store;
    rf_visit left = *visit;
    rf_patch patch;
    if (!selection->levels[visit->level].paged) {
        RF_TRY(
            rf_tile_decode_level(emitter->coder, store, visit->unit, bytes, visit->level, &patch));
        return emit_tile(emitter, visit->unit, &patch,
                         rf_visit_take(emitter->order, &left, visit->unit), records);
    }

    rf_page_reader reader;
    const rf_disk_page *page = &store->pages[visit->unit];
    RF_TRY(rf_page_decode(emitter->coder, store, page, bytes, &reader));
    for (const uint32_t *tile = &store->page_tiles[page->first]; left.count; tile++) {
        const rf_pick pick = rf_visit_take(emitter->order, &left, *tile);
        rf_page_next(&reader, *tile, pick.count ? &patch : NULL);
        if (pick.count)
            RF_TRY(emit_tile(emitter, *tile, &patch, pick, records));
        records += (size_t)pick.count * emitter->layout.words;
    }
    return RF_OK;
}
