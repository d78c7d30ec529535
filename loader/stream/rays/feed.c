#include "stream/rays/feed.h"

#include "base/error.h"
#include "store/page.h"
#include "stream/patches/feed.h"

static uint32_t list_usable(rf_scratch *scratch, const rf_level_pixels *decoded,
                            rf_coverage coverage) {
    const rf_level_pixels level = *decoded;
    uint32_t count = 0;
    for (uint32_t i = 0; i < level.pixels; i++) {
        scratch->usable[count] = (uint16_t)i;
        count += level.mask ? rf_mask_bit(level.mask, coverage, level.positions[i])
                            : level.covered[i] >> coverage & 1;
    }
    return count;
}

static rf_pixel_list list_picked(rf_scratch *scratch, const uint16_t *usable, rf_pick pick) {
    if (pick.step == 1 && pick.first + pick.count <= pick.pixels)
        return (rf_pixel_list){usable ? usable + pick.first : NULL, pick.first, pick.count};
    for (uint32_t i = 0, number = pick.first; i < pick.count; i++) {
        scratch->picked[i] = usable ? usable[number] : (uint16_t)number;
        number += pick.step;
        number -= number >= pick.pixels ? pick.pixels : 0;
    }
    return (rf_pixel_list){scratch->picked, 0, pick.count};
}

static rf_status emit_tile(const rf_ray_feed *rays, rf_scratch *scratch, uint32_t tile,
                           const rf_level_pixels *decoded, rf_pick pick, uint32_t *records) {
    const rf_selection *selection = rays->feed.selection;
    const rf_store *store = selection->store;
    const bool masked = decoded->mask || decoded->covered;
    if (masked && list_usable(scratch, decoded, selection->coverage) != pick.pixels)
        return RF_DAMAGED(store, "the mask of image %s disagrees with the index",
                          rf_image_name(store, rf_tile_image(store, tile)));
    rf_write_records(&rays->layout, decoded, rf_place_of(&rays->layout, selection, tile),
                     list_picked(scratch, masked ? scratch->usable : NULL, pick), records);
    return RF_OK;
}

static rf_status emit_pixels(const rf_feed *feed, rf_scratch *scratch, const rf_visit *visit,
                             const uint8_t *const *bytes, void *items) {
    const rf_ray_feed *rays = (const rf_ray_feed *)feed;
    const rf_store *store = feed->selection->store;
    uint32_t *records = items;
    rf_visit left = *visit;
    rf_level_pixels decoded;
    if (!feed->selection->levels[visit->level].paged) {
        RF_TRY(rf_tile_decode_level(scratch->coder, store,
                                    (rf_tile_bytes){.tile = visit->unit, .bytes = bytes[0]},
                                    visit->level, &decoded));
        return emit_tile(rays, scratch, visit->unit, &decoded,
                         rf_visit_take(rays->order, &left, visit->unit), records);
    }

    rf_page_reader reader;
    const rf_disk_page *page = &store->pages[visit->unit];
    RF_TRY(rf_page_decode(scratch->coder, store, page, bytes[0], &reader));
    for (const uint32_t *tile = &store->page_tiles[page->first]; left.count; tile++) {
        const rf_pick pick = rf_visit_take(rays->order, &left, *tile);
        rf_page_next(&reader, *tile, pick.count ? &decoded : NULL);
        if (pick.count)
            RF_TRY(emit_tile(rays, scratch, *tile, &decoded, pick, records));
        records += (size_t)pick.count * rays->layout.words;
    }
    return RF_OK;
}

static rf_visit peek(const rf_feed *feed) {
    return ((const rf_ray_feed *)feed)->cursor.visit;
}

static void advance(rf_feed *feed, uint32_t items) {
    rf_ray_feed *rays = (rf_ray_feed *)feed;
    rf_cursor_advance(rays->order, &rays->cursor, items);
}

rf_ray_feed rf_ray_feed_at(const rf_order *order, const rf_record_layout *layout,
                           uint64_t position) {
    /* A resident share is the records of epoch 0, whichever epoch is drawn from them. */
    const uint64_t begin = order->resident ? 0 : rf_segment_at(order, position).begin;
    const rf_feed feed = {.selection = order->selection,
                          .capacity = rf_ring_records(order),
                          .once = order->resident,
                          .position = begin,
                          .peek = peek,
                          .advance = advance,
                          .decode = order->group > 1 ? rf_emit_patches : emit_pixels};
    return (rf_ray_feed){feed, order, *layout, rf_cursor_at(order, begin)};
}
