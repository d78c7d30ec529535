/* A stream of square patches. It buffers and draws each patch as rays/ does a pixel. */
#include "stream/patches/feed.h"
#include "stream/patches/order.h"
#include "stream/patches/plan.h"
#include "stream/rays/layers.h"
#include "stream/rays/plan.h"
#include "stream/rays/take.h"

const rf_stream_kind rf_stream_of_patches = {
    .gives = RF_GIVES_RAYS,
    .counts = "patches",
    .measure = rf_patches_measure,
    .lay_out = rf_rays_lay_out,
    .init_order = rf_patch_order_init,
    .describe = rf_patches_describe,
    .revisits_tiles = true,
    .scratch_bytes = sizeof(rf_patch_scratch),
    .layer_scratch_bytes = rf_patch_layer_scratch_bytes,
    .list_sources = rf_patches_list_sources,
    .peek = rf_rays_peek,
    .advance = rf_rays_advance,
    .first_staged_byte = rf_patches_first_staged_byte,
    .decode = rf_patches_decode,
    .seek = rf_rays_seek,
    .needs = rf_rays_needs,
    .offers = rf_rays_offers,
    .set_cameras = rf_rays_set_cameras,
};
