#include "views/slot.h"

#include "base/error.h"
#include "format/planes.h"
#include "store/task.h"

static_assert(RF_SLOT_SIDE == RF_TILE_SIDE, "a slot holds one tile");

uint32_t rf_slot_bytes(uint32_t planes, bool with_mask) {
    return rf_plane_count(planes) * RF_TILE_PIXELS + (with_mask ? RF_BITMAP_BYTES : 0);
}

static uint32_t plane_offset(uint32_t planes, uint32_t plane) {
    return rf_plane_count(planes & ((1U << plane) - 1)) * RF_TILE_PIXELS;
}

rf_slot_layout rf_slot_layout_of(const rf_disk_image *image, uint32_t slot_planes, bool with_mask) {
    const uint32_t image_planes = image->planes;
    rf_slot_layout layout = {
        .bytes = rf_slot_bytes(slot_planes, with_mask),
        .color_type = rf_color_type(image_planes),
        .depth = plane_offset(image_planes, RF_PLANE_DEPTH),
        .depth_bytes = rf_channel_of(image_planes, RF_DEPTH).bytes,
        .mask = with_mask ? rf_slot_bytes(slot_planes, false) : 0,
        .has_alpha = rf_channel_of(image_planes, RF_ALPHA).bytes != 0,
        .is_premultiplied = rf_is_premultiplied(image),
    };
    for (rf_channel_id id = RF_RED; id <= RF_ALPHA; id++) {
        const rf_channel channel = rf_channel_of(image_planes, id);
        for (uint32_t byte = 0; channel.bytes && byte < 4; byte++)
            layout.color[id][byte] = plane_offset(
                image_planes, channel.planes[channel.bytes - 1 - RF_MIN(byte, channel.bytes - 1)]);
    }
    return layout;
}

/* The planes that a kernel decodes come first in a slot. */
static uint32_t device_plane_bytes(const rf_disk_image *image) {
    return rf_plane_count(image->planes & rf_codec_of(image)->device->planes) * RF_TILE_PIXELS;
}

uint32_t rf_slot_host_begin(const rf_store *store, uint32_t tile, bool host_part_only,
                            const rf_slot_layout *layout) {
    const rf_disk_image *image = rf_tile_image(store, tile);
    if (!host_part_only)
        return 0;
    if (image->planes & ~rf_codec_of(image)->device->planes)
        return device_plane_bytes(image);
    return layout->mask && store->tiles[tile].mask_bytes ? layout->mask : layout->bytes;
}

static rf_status decode_host_planes(rf_coder *coder, const rf_store *store, rf_tile_bytes tile,
                                    uint8_t *to) {
    const rf_disk_image *image = rf_tile_image(store, tile.tile);
    const uint32_t skipped = device_plane_bytes(image);
    uint8_t *planes[RF_PLANES];
    RF_TRY(rf_tile_decode_whole(coder, store, tile, NULL));
    rf_coder_tile_planes(coder, image->planes, planes);
    memcpy(to, planes[0] + skipped, rf_slot_bytes(image->planes, false) - skipped);
    return RF_OK;
}

rf_status rf_slot_fill(rf_coder *coder, const rf_store *store, rf_tile_bytes tile,
                       const rf_slot_layout *layout, rf_coverage coverage, uint8_t *to) {
    const uint32_t begin = rf_slot_host_begin(store, tile.tile, tile.host_part_only, layout);
    if (begin == layout->bytes)
        return RF_OK;
    RF_TRY(begin == 0              ? rf_tile_decode_whole(coder, store, tile, to)
           : begin == layout->mask ? rf_tile_decode_mask(coder, store, tile)
                                   : decode_host_planes(coder, store, tile, to));
    if (layout->mask && store->tiles[tile.tile].mask_bytes)
        memcpy(to + (layout->mask - begin), coder->mask.bits[coverage], RF_BITMAP_BYTES);
    else if (layout->mask)
        memset(to + (layout->mask - begin), 0xff, RF_BITMAP_BYTES);
    return RF_OK;
}

void rf_slot_add_task(rf_tile_tasks *tasks, const rf_store *store, uint32_t tile,
                      const uint8_t *part, const rf_slot_layout *layout, uint8_t *slot) {
    const bool all_usable =
        layout->mask && rf_slot_host_begin(store, tile, true, layout) == layout->bytes;
    rf_tile_task *task = rf_tile_add_task(tasks, store, tile, part);
    task->output = all_usable ? RF_FILL_USABLE_SLOT : RF_FILL_SLOT;
    task->to = slot;
    tasks->mask_offset = layout->mask;
}

uint32_t rf_tile_in_rect(const rf_disk_image *image, const rf_rect *tiles, uint32_t index) {
    return image->first_tile +
           (tiles->y + index / tiles->width) * rf_tiles_across(image->camera.width) + tiles->x +
           index % tiles->width;
}
