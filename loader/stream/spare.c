#include "stream/spare.h"

#include "stream/prefetch/layer_window.h"
#include "stream/rays/order.h"

/* The inbox bounds the reads in flight, so it grows with the budget until they keep a disk busy. */
#define SMALL_INBOX_BYTES RF_MIB
#define LARGEST_INBOX_BYTES (16 * RF_MIB)

/* A window that takes more of the room leaves segments so short that decoding becomes the
 * bottleneck. */
#define MOST_FOR_WINDOW(room_bytes) ((room_bytes) / 8 * 5)

/* Windows are random samples of the tiles, and differ by far less than this. */
#define WITH_MARGIN(bytes) ((bytes) + (bytes) / 8)

/* Any visit fits, even after a gap where the inbox wraps around. */
static uint64_t smallest_inbox(const rf_selection *selection) {
    return (rf_most_sources(selection) + 1) * (uint64_t)selection->largest_device_part;
}

static uint64_t wanted_inbox(const rf_selection *selection, uint64_t room_bytes) {
    const uint64_t ample = RF_MAX(RF_MIN(room_bytes / 8, SMALL_INBOX_BYTES), room_bytes / 16);
    const uint64_t useful = RF_MIN(LARGEST_INBOX_BYTES, 2 * selection->tile_bytes.device_bytes);
    return RF_MAX(rf_round_up(RF_MIN(ample, useful), RF_PART_ALIGNMENT), smallest_inbox(selection));
}

/* What the tiles of one window of a level take. */
static rf_part_totals window_of_level(const rf_blueprint *blueprint, uint32_t version,
                                      uint32_t level) {
    const rf_selection *selection = &blueprint->selection;
    const rf_level_units *units = rf_units_of(selection, version, level);
    const uint32_t ranks = blueprint->options.world_size;
    const uint64_t windows =
        (uint64_t)ranks * rf_window_count(version, units, units->filled_count / ranks);
    if (units->paged)
        return (rf_part_totals){0};
    return (rf_part_totals){
        RF_MIN(WITH_MARGIN(units->bytes.host_bytes / windows), selection->tile_bytes.host_bytes),
        RF_MIN(WITH_MARGIN(units->bytes.device_bytes / windows),
               selection->tile_bytes.device_bytes)};
}

static rf_part_totals largest_window(const rf_blueprint *blueprint) {
    rf_part_totals largest = {0};
    for (uint32_t level = 0; blueprint->selection.kind->revisits_tiles && level < RF_LEVELS;
         level++) {
        const rf_part_totals window = window_of_level(blueprint, RF_WINDOWED_ORDER, level);
        largest.host_bytes = RF_MAX(largest.host_bytes, window.host_bytes);
        largest.device_bytes = RF_MAX(largest.device_bytes, window.device_bytes);
    }
    return largest;
}

/* With room for less than half a window, the host keeps the tiles and the ring takes the room. */
static uint64_t wanted_window(const rf_blueprint *blueprint, uint64_t room_bytes) {
    const uint64_t all = blueprint->selection.tile_bytes.device_bytes,
                   most = MOST_FOR_WINDOW(room_bytes);
    const uint64_t window = largest_window(blueprint).device_bytes;
    return all <= most ? all : window / 2 <= most ? RF_MIN(window, most) : 0;
}

uint64_t rf_spare_bytes_wanted(const rf_blueprint *blueprint, uint64_t room_bytes) {
    if (!blueprint->selection.largest_device_part)
        return 0;
    return RF_PART_ALIGNMENT + wanted_inbox(&blueprint->selection, room_bytes) +
           wanted_window(blueprint, room_bytes);
}

uint64_t rf_spare_bytes_possible(const rf_blueprint *blueprint, uint64_t room_bytes,
                                 uint64_t wanted_bytes) {
    const uint64_t possible =
        RF_MIN(wanted_bytes, room_bytes - rf_item_bytes(blueprint, blueprint->fewest_ring_items));
    return possible >= RF_PART_ALIGNMENT + smallest_inbox(&blueprint->selection) ? possible : 0;
}

/* The host memory needed to keep every tile, or UINT64_MAX where that does not pay. The host keeps
 * device parts too only for a stream that would otherwise read them pass after pass. */
static uint64_t host_bytes_for_all(const rf_blueprint *blueprint) {
    const rf_part_totals all = blueprint->selection.tile_bytes;
    if (all.device_bytes <= blueprint->spare.device_bytes)
        return all.host_bytes;
    const bool has_no_window =
        blueprint->selection.kind->revisits_tiles && !blueprint->spare.device_bytes;
    return has_no_window ? all.host_bytes + all.device_bytes : UINT64_MAX;
}

/* Less than this, such as the sliver that rounding leaves, is not worth using. */
static uint64_t smallest_window(const rf_blueprint *blueprint) {
    const rf_selection *selection = &blueprint->selection;
    return selection->kind->revisits_tiles ? largest_window(blueprint).device_bytes / 8
                                           : selection->tile_bytes.device_bytes;
}

static void divide_on_device(rf_blueprint *blueprint) {
    const rf_selection *selection = &blueprint->selection;
    rf_window_plan *spare = &blueprint->spare;
    const uint64_t begin =
        rf_round_up(rf_item_bytes(blueprint, blueprint->ring_items), RF_PART_ALIGNMENT);
    const uint64_t bytes = blueprint->area_bytes - RF_MIN(begin, blueprint->area_bytes);
    *spare = (rf_window_plan){.begin = begin, .host_bytes = spare->host_bytes};
    if (selection->largest_device_part && bytes >= smallest_inbox(selection)) {
        spare->inbox_bytes = RF_MIN(bytes / RF_PART_ALIGNMENT * RF_PART_ALIGNMENT,
                                    wanted_inbox(selection, rf_room_bytes(blueprint)));
        if (bytes - spare->inbox_bytes >= smallest_window(blueprint))
            spare->device_bytes =
                RF_MIN(RF_MIN(bytes - spare->inbox_bytes, selection->tile_bytes.device_bytes),
                       RF_MOST_DEVICE_WINDOW_BYTES);
    }
}

/* What the host keeps depends on what the device does. */
static void divide_on_host(rf_blueprint *blueprint) {
    rf_window_plan *spare = &blueprint->spare;
    spare->keeps_all =
        rf_keeps_tiles(blueprint) && host_bytes_for_all(blueprint) <= spare->host_bytes;
    spare->page_bytes = spare->keeps_all ? spare->host_bytes - host_bytes_for_all(blueprint) : 0;
}

void rf_spare_divide(rf_blueprint *blueprint) {
    divide_on_device(blueprint);
    divide_on_host(blueprint);
}

static uint64_t page_bytes(const rf_selection *selection) {
    uint64_t bytes = 0;
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++)
        bytes += selection->levels[level].paged ? selection->levels[level].bytes.host_bytes : 0;
    return bytes;
}

void rf_spare_plan(rf_blueprint *blueprint, uint64_t host_room_bytes) {
    const bool may_keep =
        rf_keeps_tiles(blueprint) || blueprint->selection.kind->gives == RF_GIVES_VIEWS;
    const uint64_t room = may_keep ? RF_MIN(host_room_bytes, RF_MOST_HOST_WINDOW_BYTES) : 0;
    divide_on_device(blueprint);
    const rf_part_totals window = largest_window(blueprint);
    const uint64_t all = host_bytes_for_all(blueprint);
    const uint64_t wanted = all <= room
                                ? all + page_bytes(&blueprint->selection)
                                : window.host_bytes + window.device_bytes -
                                      RF_MIN(window.device_bytes, blueprint->spare.device_bytes);
    blueprint->spare.host_bytes = RF_MIN(wanted, room);
    divide_on_host(blueprint);
}

double rf_spare_kept_share(const rf_blueprint *blueprint, uint32_t level) {
    const rf_window_plan *spare = &blueprint->spare;
    if (blueprint->selection.levels[level].paged)
        return fmin((double)spare->page_bytes / (double)page_bytes(&blueprint->selection), 1);
    const rf_part_totals window = window_of_level(blueprint, blueprint->order.key.version, level);
    const uint64_t room = RF_MIN(spare->device_bytes, window.device_bytes) + spare->host_bytes;
    return fmin((double)room / (double)RF_MAX(window.host_bytes + window.device_bytes, 1), 1);
}

/* The items of one window, if the layer window keeps them. */
static uint64_t layer_items_of_level(const rf_blueprint *blueprint, uint32_t level) {
    const rf_level_share *share = &blueprint->order.levels[level];
    if (!blueprint->item.layer_bytes || !blueprint->selection.kind->keep_layers ||
        !rf_revisits_tiles_in(&blueprint->order, level))
        return 0;
    return RF_MIN(WITH_MARGIN(share->items / share->windows), share->items);
}

uint64_t rf_layer_window_bytes_for(const rf_blueprint *blueprint, uint32_t window_count) {
    uint64_t items = 0;
    for (uint32_t level = 0; level < RF_LEVELS; level++)
        items = RF_MAX(items, window_count * layer_items_of_level(blueprint, level));
    return items ? (RF_MIN(items, blueprint->order.share) + RF_TILE_PIXELS) *
                       blueprint->item.layer_bytes
                 : 0;
}

double rf_layer_window_kept_share(const rf_blueprint *blueprint, uint32_t level) {
    const uint64_t items = layer_items_of_level(blueprint, level);
    if (items == 0)
        return 0;
    const uint64_t capacity =
        rf_layer_window_capacity(blueprint->layer_window_bytes, blueprint->item.layer_bytes);
    return fmin((double)capacity / (double)items, 1);
}
