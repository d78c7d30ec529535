#include "views/slot.h"

#include "base/error.h"
#include "format/planes.h"

static_assert(RF_SLOT_SIDE == RF_TILE_SIDE, "a slot holds one tile");

uint32_t rf_slot_bytes(uint32_t planes, bool with_mask) {
    return rf_plane_count(planes) * RF_TILE_PIXELS + (with_mask ? RF_BITMAP_BYTES : 0);
}

static uint32_t plane_offset(uint32_t planes, uint32_t plane) {
    return rf_plane_count(planes & ((1U << plane) - 1)) * RF_TILE_PIXELS;
}

rf_slot_layout rf_slot_layout_of(uint32_t image_planes, uint32_t slot_planes, bool with_mask) {
    static const uint32_t channel_planes[] = {RF_PLANE_RED, RF_PLANE_GREEN, RF_PLANE_BLUE,
                                              RF_PLANE_ALPHA};
    rf_slot_layout layout = {
        .bytes = rf_slot_bytes(slot_planes, with_mask),
        .depth = plane_offset(image_planes, RF_PLANE_DEPTH),
        .depth_bytes = rf_plane_count(image_planes >> RF_PLANE_DEPTH),
        .mask = with_mask ? rf_slot_bytes(slot_planes, false) : 0,
        .has_alpha = image_planes >> RF_PLANE_ALPHA & 1,
    };
    const uint32_t to_low = image_planes >> RF_PLANE_LOW & 1 ? RF_PLANE_LOW : 0;
    for (int channel = 0; channel < 4; channel++) {
        const uint32_t plane =
            image_planes >> channel_planes[channel] & 1 ? channel_planes[channel] : RF_PLANE_GREEN;
        layout.high[channel] = plane_offset(image_planes, plane);
        layout.low[channel] = plane_offset(image_planes, plane + to_low);
    }
    return layout;
}

rf_status rf_slot_fill(rf_coder *coder, const rf_store *store, uint32_t tile, const uint8_t *bytes,
                       const rf_slot_layout *layout, rf_coverage coverage, uint8_t *slot) {
    RF_TRY(rf_tile_decode_whole(coder, store, (rf_tile_bytes){.tile = tile, .bytes = bytes}, slot));
    if (layout->mask && store->tiles[tile].mask_bytes)
        memcpy(slot + layout->mask, coder->mask.bits[coverage], RF_BITMAP_BYTES);
    else if (layout->mask)
        memset(slot + layout->mask, 0xff, RF_BITMAP_BYTES);
    return RF_OK;
}

uint32_t rf_tile_in_rect(const rf_disk_image *image, const rf_rect *tiles, uint32_t index) {
    return image->first_tile +
           (tiles->y + index / tiles->width) * rf_tiles_across(image->camera.width) + tiles->x +
           index % tiles->width;
}
