/* The ring holds decoded tiles, one in each slot. Some further slots are scratch memory for
 * resizing, and count among the blueprint's ring items. */
#include "stream/views/plan.h"

#include <stdlib.h>

#include "base/error.h"
#include "stream/spare.h"
#include "stream/views/feed.h"

/* Views are not shuffled in the ring, so more than this much would only be read early. */
#define PREFETCHED_VIEWS 8
#define PREFETCHED_TILES 256
#define PREFETCHED_VIEWS_OF_LAYERS 2
#define STAGED_TILES 4

/* In smaller pieces, most tiles would be decoded several times for one view. */
#define SMALLEST_PIECE_TILES 16

/* The widest filter spans six pixels of the view, and undistorting adds a margin to that. */
#define FOOTPRINT_PX 16

/* A filter's weights take at most this much for each stored column and row, unless it enlarges. */
#define WEIGHT_BYTES_PER_PX 48

rf_status rf_views_check_style(const rf_view_order *views, const rf_selection *selection) {
    const rf_store *store = selection->store;
    /* With an exact size, checking one image is enough, unless OpenCV's undistortion follows. */
    const bool one_tells =
        views->style.resize.height && views->style.undistortion == RF_UNDISTORT_SAME_SIZE;
    rf_camera checked = {0};
    for (uint32_t i = 0; i < (one_tells ? 1 : selection->image_count); i++) {
        const rf_disk_image *image = &store->images[selection->images[i]];
        const rf_camera *camera = views->replaced ? &views->replaced[i] : &image->camera;
        if (rf_same_intrinsics(camera, &checked))
            continue;
        const rf_status status = rf_framing_check(camera, &views->style);
        if (status != RF_OK)
            return RF_FAIL(status, "%s: image %s: %s", store->path, rf_image_name(store, image),
                           rf_last_error());
        checked = *camera;
    }
    return RF_OK;
}

/* The most that any chosen image needs, in slots. */
typedef struct view_needs {
    uint32_t view;    /* for a view or a crop in one piece */
    uint32_t pixel;   /* for one of its pixels */
    uint32_t slabs;   /* for its layers, which pass through the ring in runs of any length */
    uint32_t weights; /* scratch memory for the filter's weights */
    uint32_t resized; /* scratch memory for the resized image that is then undistorted */
} view_needs;

/* The most tiles that so many pixels of a view touch along one side; for 0, all of them. `scale` is
 * the stored pixels for each. */
static uint32_t tiles_under(uint32_t view_px, double scale, uint32_t stored_side) {
    const double tiles = ceil((ceil(view_px * scale) - 1) / RF_TILE_SIDE) + 1;
    const uint32_t all = rf_tiles_across(stored_side);
    return view_px ? (uint32_t)fmin(tiles, all) : all;
}

static view_needs needs_of_image(const rf_blueprint *blueprint, const rf_camera *stored) {
    const rf_view_order *views = &blueprint->views;
    const rf_view_style sizes_only = {.downscale = views->style.downscale,
                                      .resize = views->style.resize};
    const rf_framing framing = rf_framing_of(stored, &sizes_only);
    const rf_camera *resized = &framing.resized;
    const double across = (double)framing.block.width * stored->width / resized->width;
    const double down = (double)framing.block.height * stored->height / resized->height;
    const uint32_t footprint =
        rf_views_are_resized(views) || views->style.undistort ? FOOTPRINT_PX : 1;
    const uint32_t width = RF_MIN(views->options.crop_width, RF_MAX_IMAGE_SIDE);
    const uint32_t height = RF_MIN(views->options.crop_height, RF_MAX_IMAGE_SIDE);
    return (view_needs){
        .view = tiles_under(width ? width + footprint - 1 : 0, across, stored->width) *
                tiles_under(height ? height + footprint - 1 : 0, down, stored->height),
        .pixel = tiles_under(footprint, across, stored->width) *
                 tiles_under(footprint, down, stored->height),
        .weights =
            (uint32_t)rf_divide_up((uint64_t)WEIGHT_BYTES_PER_PX * (stored->width + stored->height),
                                   blueprint->item.bytes),
        .resized = views->style.undistort
                       ? 2 * (uint32_t)rf_divide_up((uint64_t)resized->width * resized->height,
                                                    RF_TILE_PIXELS)
                       : 0};
}

static view_needs needs_of(const rf_blueprint *blueprint) {
    const rf_selection *selection = &blueprint->selection;
    view_needs most = {0};
    for (uint32_t i = 0; i < selection->image_count; i++) {
        const view_needs its =
            needs_of_image(blueprint, &selection->store->images[selection->images[i]].camera);
        uint32_t slabs = 0;
        for (uint32_t layer = 0; layer < selection->layers.count; layer++) {
            const rf_map map = rf_chosen_map(&selection->layers, layer, selection->images[i]);
            slabs += rf_map_slab_count(&map.shape);
        }
        most = (view_needs){RF_MAX(most.view, its.view), RF_MAX(most.pixel, its.pixel),
                            RF_MAX(most.slabs, slabs), RF_MAX(most.weights, its.weights),
                            RF_MAX(most.resized, its.resized)};
    }
    return most;
}

static uint32_t fewest_ring_slots(view_needs needs) {
    return RF_MIN(needs.view, RF_MAX(needs.pixel, SMALLEST_PIECE_TILES));
}

static uint32_t fewest_scratch_slots(const rf_view_order *views, view_needs needs) {
    return rf_views_are_resized(views) ? needs.weights + RF_MIN(needs.resized, 4) : 0;
}

/* Layers are checked again when a view is taken, as it may have another size or lens by then. */
static rf_status check_layers(const rf_view_order *views, const rf_selection *selection) {
    const rf_view_options *options = &views->options;
    const rf_view_style sizes_only = {.downscale = views->style.downscale,
                                      .resize = views->style.resize};
    for (uint32_t i = 0; selection->layers.count && i < selection->image_count; i++) {
        const rf_camera *stored = &selection->store->images[selection->images[i]].camera;
        const rf_camera whole = rf_framing_of(stored, &sizes_only).whole;
        const bool crops = (options->crop_width && options->crop_width < whole.width) ||
                           (options->crop_height && options->crop_height < whole.height);
        RF_TRY(rf_view_layers_check(&selection->layers, selection->images[i], crops,
                                    views->style.undistort && rf_camera_distorts(stored)));
    }
    return RF_OK;
}

static rf_status prepare_for_requests(rf_blueprint *blueprint) {
    if (blueprint->views.options.in_order)
        return RF_FAIL(RF_ERROR_ARGUMENT, "views come either in_order or on_request; set only one");
    /* Any rank may ask for any image. */
    blueprint->options.rank = 0;
    blueprint->options.world_size = 1;
    blueprint->views.requests = malloc(RF_MAX_REQUESTED_VIEWS * sizeof *blueprint->views.requests);
    return blueprint->views.requests ? RF_OK : RF_OUT_OF_MEMORY("the requested views");
}

rf_status rf_views_measure(rf_blueprint *blueprint) {
    rf_selection *selection = &blueprint->selection;
    rf_view_order *views = &blueprint->views;
    if (blueprint->options.patch_size)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "patch_size is %u; for views it must be 0, so ask for crops",
                       blueprint->options.patch_size);
    RF_TRY(rf_selection_count_pixels(selection));
    RF_TRY(rf_views_check_style(views, selection));
    RF_TRY(check_layers(views, selection));
    if (selection->layers.count)
        selection->largest_layer_read = (uint32_t)rf_slab_bound();
    if (views->options.on_request)
        RF_TRY(prepare_for_requests(blueprint));
    selection->epoch_length = selection->image_count;
    selection->shuffles_views = !views->requests && !views->options.in_order;
    rf_selection_set_hash(selection, (views->requests ? 3 : views->options.in_order ? 1 : 2) << 8);
    views->order = &blueprint->order;
    views->end = views->requests ? 0 : UINT64_MAX;
    views->style.slot_bytes = rf_view_slot_bytes(selection);
    blueprint->item =
        (rf_item_shape){.bytes = views->style.slot_bytes, .most_staged = STAGED_TILES};
    const view_needs needs = needs_of(blueprint);
    blueprint->fewest_ring_items = fewest_ring_slots(needs) + fewest_scratch_slots(views, needs);
    return RF_OK;
}

/* A stream that does not resize may be told to later, so it takes a little scratch memory too, but
 * none that would cut a view into pieces. */
static uint32_t scratch_slots(const rf_view_order *views, view_needs needs, uint32_t room) {
    const bool resized = rf_views_are_resized(views);
    const uint32_t ring = !resized && needs.view <= room ? needs.view : fewest_ring_slots(needs);
    const uint32_t share =
        resized ? RF_MAX(fewest_scratch_slots(views, needs), room / 4) : room / 16;
    return RF_MIN(RF_MIN(needs.weights + needs.resized, share), room - ring);
}

/* Each worker holds two jobs, and one slow job holds up all the slots after it. So that all workers
 * stay busy with slabs, their jobs together fill only a quarter of the ring. */
static uint32_t slabs_in_job(const rf_blueprint *blueprint) {
    const uint32_t share = blueprint->views.slot_count / 4 / (2 * blueprint->threads);
    return RF_MIN(RF_MAX(share, 1), STAGED_TILES);
}

void rf_views_lay_out(rf_blueprint *blueprint, uint64_t room_bytes) {
    const rf_stream_options *options = &blueprint->options;
    const rf_order_key key = {options->seed, options->rank, options->world_size, 1,
                              options->order_version};
    rf_order_init(&blueprint->order, &blueprint->selection, &key);

    rf_view_order *views = &blueprint->views;
    const view_needs needs = needs_of(blueprint);
    const uint64_t spare = rf_spare_bytes_wanted(blueprint, room_bytes);
    const uint64_t slot_bytes = room_bytes - rf_spare_bytes_possible(blueprint, room_bytes, spare);
    const uint32_t room = (uint32_t)RF_MIN(slot_bytes / blueprint->item.bytes, UINT32_MAX);
    const uint32_t scratch = scratch_slots(views, needs, room);
    const uint32_t prefetched =
        PREFETCHED_VIEWS * needs.view + PREFETCHED_VIEWS_OF_LAYERS * needs.slabs;
    views->slot_count = RF_MIN(room - scratch, RF_MAX(prefetched, PREFETCHED_TILES));
    if (blueprint->selection.layers.count)
        blueprint->item.most_staged = slabs_in_job(blueprint);
    views->scratch_bytes = rf_item_bytes(blueprint, scratch);
    blueprint->ring_items = views->slot_count + scratch;
    blueprint->area_bytes =
        RF_MIN(room_bytes, rf_item_bytes(blueprint, blueprint->ring_items) + spare);
}
