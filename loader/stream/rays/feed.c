#include "stream/rays/feed.h"

#include "base/error.h"
#include "store/page.h"
#include "stream/rays/layers.h"

/* Fails unless the level has as many usable pixels as the index says. */
static rf_status list_usable(const rf_selection *selection, rf_ray_scratch *scratch, uint32_t tile,
                             const rf_level_pixels *decoded, uint32_t expected_count) {
    const rf_level_pixels level = *decoded;
    const rf_coverage coverage = selection->coverage;
    uint32_t count = 0;
    for (uint32_t i = 0; i < level.pixels; i++) {
        scratch->usable[count] = (uint16_t)i;
        count += level.covered ? level.covered[i] >> coverage & 1
                               : rf_mask_bit(level.mask, coverage, level.positions[i]);
    }
    const rf_store *store = selection->store;
    if (count != expected_count)
        return RF_DAMAGED(store, "the mask of image %s disagrees with the index",
                          rf_image_name(store, rf_tile_image(store, tile)));
    return RF_OK;
}

static rf_pixel_list list_picked(rf_ray_scratch *scratch, bool masked, rf_pick pick) {
    if (pick.step == 1 && pick.first + pick.count <= pick.total)
        return (rf_pixel_list){masked ? scratch->usable + pick.first : NULL, pick.first,
                               pick.count};
    for (uint32_t i = 0, number = pick.first; i < pick.count; i++) {
        scratch->picked[i] = masked ? scratch->usable[number] : (uint16_t)number;
        number += pick.step;
        number -= number >= pick.total ? pick.total : 0;
    }
    return (rf_pixel_list){scratch->picked, 0, pick.count};
}

/* Gives the pixels that it wrote. */
static rf_status write_tile(const rf_ray_feed *rays, rf_ray_scratch *scratch, uint32_t tile,
                            const rf_level_pixels *decoded, rf_pick pick, uint32_t *records,
                            rf_pixel_list *written) {
    const rf_selection *selection = rays->feed.selection;
    const bool masked = decoded->mask || decoded->covered;
    if (masked)
        RF_TRY(list_usable(selection, scratch, tile, decoded, pick.total));
    *written = list_picked(scratch, masked, pick);
    rf_write_records(&rays->layout, decoded, rf_address_of(&rays->layout, selection, tile),
                     *written, records);
    return RF_OK;
}

static rf_status decode_page(const rf_ray_feed *rays, const rf_decoding *work) {
    const rf_store *store = rays->feed.selection->store;
    const rf_disk_page *page = &store->pages[work->visit->unit];
    rf_page_reader reader;
    RF_TRY(rf_page_decode(work->coder, store, page, work->sources->bytes, &reader));
    rf_layer_page_reader layers;
    RF_TRY(rf_ray_layers_open_page(rays->feed.selection, work, &layers));
    uint32_t *records = work->staged;
    rf_visit left = *work->visit;
    for (const uint32_t *tile = &store->page_tiles[page->first]; left.count; tile++) {
        const rf_pick pick = rf_visit_take(rays->order, &left, *tile);
        rf_level_pixels decoded;
        rf_page_next(&reader, *tile, pick.count ? &decoded : NULL);
        rf_pixel_list written = {0};
        if (pick.count)
            RF_TRY(write_tile(rays, work->scratch, *tile, &decoded, pick, records, &written));
        rf_ray_layers_next_in_page(&layers, *tile, written);
        records += (size_t)pick.count * rays->layout.words;
    }
    return RF_OK;
}

rf_tile_task *rf_add_record_task(const rf_ray_feed *rays, const rf_decoding *work,
                                 const rf_source *source) {
    const rf_selection *selection = rays->feed.selection;
    rf_tile_task *task =
        rf_tile_add_task(work->tasks, selection->store, source->id, source->on_device);
    task->output = RF_COLOR_RECORDS;
    task->to = work->items;
    task->count = work->visit->count * rays->order->group;
    task->address = rf_address_of(&rays->layout, selection, source->id);
    work->tasks->layout = rays->layout;
    return task;
}

/* True for most tiles of a JPEG capture: those with no mask, alpha or depth. */
static bool needs_only_a_kernel(const rf_source *source) {
    return source->on_device && source->parts.host_bytes == 0;
}

size_t rf_rays_first_staged_byte(const rf_feed *feed, const rf_visit *visit,
                                 const rf_source *sources) {
    const size_t record_bytes = ((const rf_ray_feed *)feed)->layout.words * sizeof(uint32_t);
    return needs_only_a_kernel(sources) ? visit->count * record_bytes : 0;
}

static void add_pick_task(const rf_ray_feed *rays, const rf_decoding *work, rf_pick pick) {
    const rf_tile_shape shape = rf_store_tile_shape(rays->feed.selection->store, work->visit->unit);
    rf_tile_task *task = rf_add_record_task(rays, work, work->sources);
    task->output = RF_WRITE_RECORDS;
    task->first = (uint16_t)pick.first;
    task->step = (uint16_t)pick.step;
    rf_level_grids(&shape, work->visit->level, task->grids);
}

static rf_status decode_tile(const rf_ray_feed *rays, const rf_decoding *work) {
    rf_visit visit = *work->visit;
    const rf_pick pick = rf_visit_take(rays->order, &visit, visit.unit);
    if (needs_only_a_kernel(work->sources)) {
        add_pick_task(rays, work, pick);
        return rf_ray_layers_write_tile(rays->feed.selection, work, NULL, pick);
    }
    if (work->sources->on_device)
        rf_add_record_task(rays, work, work->sources);
    rf_level_pixels decoded;
    RF_TRY(rf_tile_decode_level(work->coder, rays->feed.selection->store,
                                rf_source_tile(work->sources), visit.level, &decoded));
    rf_ray_scratch *scratch = work->scratch;
    rf_pixel_list written;
    RF_TRY(write_tile(rays, scratch, visit.unit, &decoded, pick, work->staged, &written));
    return rf_ray_layers_write_tile(rays->feed.selection, work,
                                    decoded.mask ? scratch->usable : NULL, pick);
}

rf_status rf_rays_decode(const rf_feed *feed, const rf_decoding *work) {
    const rf_ray_feed *rays = (const rf_ray_feed *)feed;
    return feed->selection->levels[work->visit->level].paged ? decode_page(rays, work)
                                                             : decode_tile(rays, work);
}

rf_status rf_rays_keep_layers(const rf_feed *feed, const rf_decoding *work) {
    const rf_store *store = feed->selection->store;
    const uint32_t tile = work->visit->unit;
    const rf_pick pick = rf_pick_of_all_passes(((const rf_ray_feed *)feed)->order, work->visit);
    const bool masked = store->tiles[tile].mask_bytes;
    rf_ray_scratch *scratch = work->scratch;
    if (masked) {
        rf_coder *coder = work->coder;
        RF_TRY(rf_tile_decode_mask(coder, store, rf_source_tile(work->sources)));
        const rf_tile_shape shape = rf_store_tile_shape(store, tile);
        const rf_level_pixels level = {
            .pixels = rf_level_positions(&shape, work->visit->level, coder->positions),
            .positions = coder->positions,
            .mask = &coder->mask};
        RF_TRY(list_usable(feed->selection, scratch, tile, &level, pick.total));
    }
    return rf_ray_layers_decode_tile(&feed->selection->layers, work,
                                     masked ? scratch->usable : NULL, pick, work->layers.kept);
}

uint32_t rf_rays_list_sources(const rf_selection *selection, const rf_visit *visit,
                              rf_source sources[RF_VISIT_SOURCES]) {
    const rf_store *store = selection->store;
    const uint32_t level = visit->level, unit = visit->unit;
    if (selection->levels[level].paged)
        sources[0] = (rf_source){.id = unit,
                                 .offset = store->pages[unit].offset,
                                 .parts.host_bytes = store->pages[unit].bytes,
                                 .is_page = true};
    else
        sources[0] = rf_tile_source(store, unit, level);
    return 1;
}

rf_visit rf_rays_peek(rf_feed *feed) {
    return ((const rf_ray_feed *)feed)->cursor.visit;
}

void rf_rays_advance(rf_feed *feed, uint32_t items) {
    rf_ray_feed *rays = (rf_ray_feed *)feed;
    rf_cursor_advance(rays->order, &rays->cursor, items);
}

rf_ray_feed rf_ray_feed_at(const rf_order *order, const rf_record_layout *layout,
                           uint64_t position) {
    /* A resident share is the records of epoch 0, whichever epoch is drawn from them. */
    const uint64_t begin = order->resident ? 0 : rf_segment_at(order, position).begin;
    const rf_feed feed = {.selection = order->selection,
                          .capacity = order->ring_items,
                          .once = order->resident,
                          .position = begin};
    return (rf_ray_feed){feed, order, *layout, rf_cursor_at(order, begin)};
}
