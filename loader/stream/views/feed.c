#include "stream/views/feed.h"

#include "store/layer_tile.h"
#include "views/slot.h"

rf_view_feed rf_view_feed_at(const rf_view_order *views, uint64_t position) {
    rf_view_feed feed = {
        .feed = {.selection = views->order->selection, .capacity = views->slot_count},
        .views = *views,
        .view_position = position};
    /* Where the tiles do not depend on the cameras, the workers need not undistort those. */
    if (!rf_view_tiles_follow_cameras(views)) {
        feed.views.replaced = NULL;
        feed.views.style.undistort = false;
        feed.views.style.undistortion = RF_UNDISTORT_SAME_SIZE;
    }
    return feed;
}

uint32_t rf_view_slot_bytes(const rf_selection *selection) {
    return RF_MAX(rf_slot_bytes(selection->planes, selection->has_masks),
                  selection->layers.count ? RF_SLAB_BYTES : 0);
}

rf_slot_layout rf_view_slot_layout(const rf_selection *selection, uint32_t image) {
    rf_slot_layout layout = rf_slot_layout_of(&selection->store->images[image], selection->planes,
                                              selection->has_masks);
    layout.bytes = rf_view_slot_bytes(selection);
    return layout;
}

static rf_map map_of_visit(const rf_selection *selection, const rf_visit *visit) {
    return rf_chosen_map(&selection->layers, visit->layer - 1, visit->unit);
}

uint32_t rf_views_list_sources(const rf_selection *selection, const rf_visit *visit,
                               rf_source sources[RF_VISIT_SOURCES]) {
    if (visit->layer) {
        const rf_disk_slab *slab = &map_of_visit(selection, visit).slabs[visit->slab];
        sources[0] = (rf_source){.is_slab = true,
                                 .offset = slab->offset,
                                 .parts.host_bytes = slab->level_end[RF_LEVELS - 1]};
    } else {
        sources[0] = rf_tile_source(selection->store, visit->unit, visit->level);
    }
    return 1;
}

static bool is_at_layer(const rf_view_feed *at) {
    return at->piece >= at->view.pieces.count;
}

static rf_visit peek_slab(rf_view_feed *at) {
    const uint32_t index = at->piece - at->view.pieces.count;
    if (at->tile == 0)
        at->layer = rf_ordered_view_layer(&at->views, &at->view, index);
    return (rf_visit){.level = RF_LEVELS - 1,
                      .unit = at->view.image,
                      .layer = index + 1,
                      .slab = rf_view_layer_slab(&at->layer, at->tile),
                      .count = 1};
}

rf_visit rf_views_peek(rf_feed *feed) {
    rf_view_feed *at = (rf_view_feed *)feed;
    if (at->view.item_count == 0 && at->view_position < at->views.end)
        at->view = rf_view_at(&at->views, at->view_position);
    if (at->view.item_count == 0)
        return (rf_visit){0};
    if (is_at_layer(at))
        return peek_slab(at);
    if (at->tile == 0)
        at->tiles = rf_view_piece_tiles(&at->view, at->piece);
    const rf_disk_image *image = &feed->selection->store->images[at->view.image];
    return (rf_visit){
        .level = RF_LEVELS - 1, .unit = rf_tile_in_rect(image, &at->tiles, at->tile), .count = 1};
}

void rf_views_advance(rf_feed *feed, uint32_t items) {
    rf_view_feed *at = (rf_view_feed *)feed;
    at->tile += items;
    if (at->tile < (is_at_layer(at) ? at->layer.slab_count : at->tiles.width * at->tiles.height))
        return;
    at->tile = 0;
    if (++at->piece < at->view.pieces.count + feed->selection->layers.count)
        return;
    at->piece = 0;
    at->view_position++;
    at->view.item_count = 0;
}

static rf_slot_layout layout_of_tile(const rf_selection *selection, uint32_t tile) {
    return rf_view_slot_layout(selection, selection->store->tiles[tile].image);
}

size_t rf_views_first_staged_byte(const rf_feed *feed, const rf_visit *visit,
                                  const rf_source *sources) {
    if (visit->layer) {
        const rf_map map = map_of_visit(feed->selection, visit);
        const rf_slab_shape slab = rf_slab_shape_of(&map.shape, visit->slab);
        return rf_view_slot_bytes(feed->selection) - rf_slab_bytes(&slab);
    }
    const rf_slot_layout layout = layout_of_tile(feed->selection, visit->unit);
    return rf_slot_host_begin(feed->selection->store, visit->unit, sources->on_device, &layout);
}

rf_status rf_views_decode(const rf_feed *feed, const rf_decoding *work) {
    const rf_selection *selection = feed->selection;
    const rf_source *source = work->sources;
    if (source->is_slab) {
        const rf_map map = map_of_visit(selection, work->visit);
        return rf_map_decode_slab(work->coder, &map, work->visit->slab, source->bytes,
                                  work->staged);
    }
    const rf_slot_layout layout = layout_of_tile(selection, source->id);
    if (source->on_device)
        rf_slot_add_task(work->tasks, selection->store, source->id, source->on_device, &layout,
                         work->items);
    return rf_slot_fill(work->coder, selection->store, rf_source_tile(source), &layout,
                        selection->coverage, work->staged);
}
