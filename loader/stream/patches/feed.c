#include "stream/patches/feed.h"

#include "base/error.h"
#include "stream/patches/cells.h"
#include "stream/patches/strata.h"
#include "stream/rays/layers.h"

static_assert(RF_PATCH_TILES <= RF_VISIT_SOURCES, "a visit brings all that its patches reach");

uint32_t rf_patches_list_sources(const rf_selection *selection, const rf_visit *visit,
                                 rf_source sources[RF_VISIT_SOURCES]) {
    const rf_patch_tiles tiles = rf_patch_tiles_of(selection, visit->unit, !visit->stays_in_tile);
    for (uint32_t i = 0; i < tiles.count; i++) {
        /* A patch needs every level of its tiles. */
        sources[i] = rf_tile_source(selection->store, tiles.ids[i], RF_LEVELS - 1);
        sources[i].is_neighbour = i > 0;
    }
    return tiles.count;
}

/* What a patch has in common with a tile, which lies `shift` right of and below the patch's own. */
typedef struct overlap {
    uint32_t in_patch[2], in_tile[2], length[2];
} overlap;

static bool find_overlap(uint16_t corner, uint32_t size, const uint32_t shift[2], overlap *shared) {
    const uint32_t start[2] = {corner % RF_TILE_SIDE, corner / RF_TILE_SIDE};
    for (int axis = 0; axis < 2; axis++) {
        const uint32_t low = RF_MAX(start[axis], shift[axis]);
        const uint32_t high = RF_MIN(start[axis] + size, shift[axis] + RF_TILE_SIDE);
        if (high <= low)
            return false;
        shared->in_patch[axis] = low - start[axis];
        shared->in_tile[axis] = low - shift[axis];
        shared->length[axis] = high - low;
    }
    return true;
}

static void write_overlap(const rf_ray_feed *rays, uint32_t tile, uint8_t *const planes[RF_PLANES],
                          const overlap *shared, uint32_t *patch) {
    const rf_selection *selection = rays->feed.selection;
    const uint32_t width = rf_store_tile_shape(selection->store, tile).width;
    const uint64_t address = rf_address_of(&rays->layout, selection, tile);
    uint16_t positions[RF_MAX_PATCH_SIZE];
    for (size_t j = 0, y = shared->in_tile[1]; j < shared->length[1]; j++, y++) {
        rf_level_pixels row = {.positions = positions};
        for (int plane = 0; plane < RF_PLANES; plane++)
            row.planes[plane] =
                planes[plane] ? planes[plane] + y * width + shared->in_tile[0] : NULL;
        for (uint32_t i = 0; i < shared->length[0]; i++)
            positions[i] = (uint16_t)(y * RF_TILE_SIDE + shared->in_tile[0] + i);
        const size_t first =
            (shared->in_patch[1] + j) * selection->patch_size + shared->in_patch[0];
        rf_write_records(&rays->layout, &row, address, (rf_pixel_list){.count = shared->length[0]},
                         patch + first * rays->layout.words);
    }
}

/* The host chooses where each patch lies, so it writes every record, even if a kernel adds the
 * colour. */
size_t rf_patches_first_staged_byte(const rf_feed *feed, const rf_visit *visit,
                                    const rf_source *sources) {
    (void)feed, (void)visit, (void)sources;
    return 0;
}

/* Points `planes`, which must be all NULL, at those that the host decodes. */
static rf_status decode_host_planes(const rf_store *store, rf_coder *coder, const rf_source *source,
                                    uint8_t *planes[RF_PLANES]) {
    const rf_disk_image *image = rf_tile_image(store, source->id);
    const uint32_t left_out = source->on_device ? rf_codec_of(image)->device->planes : 0;
    if (!(image->planes & ~left_out))
        return RF_OK;
    RF_TRY(rf_tile_decode_whole(coder, store, rf_source_tile(source), NULL));
    rf_coder_tile_planes(coder, image->planes, planes);
    for (uint32_t plane = 0; plane < RF_PLANES; plane++)
        planes[plane] = left_out >> plane & 1 ? NULL : planes[plane];
    return RF_OK;
}

/* Writes what the visit's patches have of one of its tiles. */
static rf_status decode_source(const rf_ray_feed *rays, const rf_decoding *work,
                               const rf_source *source, const uint16_t *corners) {
    const rf_selection *selection = rays->feed.selection;
    const rf_tile_shape own = rf_store_tile_shape(selection->store, work->visit->unit);
    const rf_tile_shape shape = rf_store_tile_shape(selection->store, source->id);
    const uint32_t shift[2] = {(shape.column - own.column) * RF_TILE_SIDE,
                               (shape.row - own.row) * RF_TILE_SIDE};
    const size_t patch_words = (size_t)rays->order->group * rays->layout.words;
    uint8_t *planes[RF_PLANES] = {NULL};
    uint32_t stripes = 0;
    for (uint32_t patch = 0; patch < work->visit->count; patch++) {
        overlap shared;
        if (!find_overlap(corners[patch], selection->patch_size, shift, &shared))
            continue;
        if (!stripes)
            RF_TRY(decode_host_planes(selection->store, work->coder, source, planes));
        stripes |= rf_stripes_of(shared.in_tile[1], shared.length[1]);
        write_overlap(rays, source->id, planes, &shared,
                      (uint32_t *)work->staged + patch * patch_words);
    }
    if (stripes && source->on_device)
        rf_add_record_task(rays, work, source)->stripes = stripes;
    return RF_OK;
}

rf_status rf_patches_decode(const rf_feed *feed, const rf_decoding *work) {
    const rf_ray_feed *rays = (const rf_ray_feed *)feed;
    const rf_store *store = feed->selection->store;
    const uint32_t tile = work->visit->unit;
    rf_patch_scratch *scratch = work->scratch;
    const uint8_t *bytes[RF_PATCH_TILES] = {NULL};
    for (uint32_t i = 0; i < work->source_count; i++)
        bytes[i] = work->sources[i].bytes;
    RF_TRY(rf_fit_table_build(&scratch->table, work->coder, feed->selection, tile,
                              !work->visit->stays_in_tile, bytes));
    if (!(rays->order->key.version == RF_FIRST_ORDER ? rf_place_in_cells : rf_place_in_strata)(
            rays->order, work->visit, &scratch->table, scratch->listed, scratch->corners))
        return RF_DAMAGED(store, "the mask of image %s disagrees with the index",
                          rf_image_name(store, rf_tile_image(store, tile)));
    for (uint32_t i = 0; i < work->source_count; i++)
        RF_TRY(decode_source(rays, work, &work->sources[i], scratch->corners));
    return rf_ray_layers_follow_records(rays, work);
}
