/* The rays of one view or a rectangle of it, with the true pixels if it is stored. */
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/sized.h"
#include "devices/batch.h"
#include "views/framing.h"
#include "views/slot.h"

#define PIECE_ROWS 65536
#define TEXEL_FIELDS                                                                               \
    (RF_FIELD_COLOR | RF_FIELD_ALPHA | RF_FIELD_DEPTH | RF_FIELD_BACKGROUND | RF_FIELD_MASK)

typedef struct view_call {
    rf_view_request request;
    rf_world world;
    rf_framing framing;
    rf_target target;
    rf_batch batch;
    void *queue;
} view_call;

static rf_status read_request(view_call *call, const rf_camera *camera,
                              const rf_view_request *given) {
    rf_view_request *request = &call->request;
    RF_TRY(RF_READ_STRUCT(rf_view_request, request, given));
    RF_TRY(rf_reserved_check(request->reserved, "rf_view_request"));
    RF_TRY(rf_world_init(&call->world, request->world_transform));
    RF_TRY(rf_downscale_check(&request->downscale));
    RF_TRY(rf_background_check(&request->background));
    if (request->background.kind == RF_BACKGROUND_RANDOM)
        return RF_FAIL(RF_ERROR_ARGUMENT, "only a stream has random backgrounds; give a fixed one");
    call->framing = rf_framing_of(camera, request->downscale, request->undistort);
    const rf_rect rect = request->rect;
    if (rect.x || rect.y || rect.width || rect.height)
        call->framing.rect = rect;
    return rf_rect_check(&call->framing.rect, &call->framing.whole);
}

static rf_status read_stored_request(view_call *call, const rf_store *store, uint32_t index,
                                     const rf_view_request *request) {
    RF_TRY(rf_store_require_image(store, index, true));
    const rf_status status = read_request(call, &store->images[index].camera, request);
    return status == RF_OK
               ? RF_OK
               : RF_FAIL(status, "%s: image %u: %s", store->path, index, rf_last_error());
}

static rf_status read_batch(view_call *call, const rf_batch *batch) {
    const rf_rect rect = call->framing.rect;
    RF_TRY(rf_batch_read(&call->batch, batch, (size_t)rect.width * rect.height));
    return rf_target_find(call->request.device, &call->target);
}

rf_status rf_camera_rays(const rf_camera *camera, const rf_view_request *request,
                         const rf_batch *batch, void *cuda_stream) {
    view_call call;
    RF_TRY(rf_camera_check(camera));
    RF_TRY(read_request(&call, camera, request));
    RF_TRY(read_batch(&call, batch));
    call.batch.image = NULL;
    return rf_framing_queue_rays(&call.framing, &call.world, 0, &call.target, &call.batch,
                                 cuda_stream);
}

rf_status rf_store_view_info(const rf_store *store, uint32_t index, const rf_view_request *request,
                             rf_view_info *info) {
    view_call call;
    RF_TRY(read_stored_request(&call, store, index, request));
    RF_REQUIRE(info);
    const rf_view_info ours = rf_framing_info(&call.framing, &call.world, index);
    return RF_WRITE_STRUCT(rf_view_info, info, &ours);
}

/* Fills the mosaic's slots. Room for one tile's bytes follows them. */
static rf_status decode_mosaic(const rf_store *store, const rf_disk_image *image,
                               const rf_mosaic *mosaic, uint8_t *slots) {
    uint8_t *bytes = slots + (size_t)mosaic->slot_count * mosaic->layout.bytes;
    rf_coder *coder;
    rf_status status = rf_coder_create(image->planes, &coder);
    for (uint32_t i = 0; status == RF_OK && i < mosaic->slot_count; i++) {
        const uint32_t tile = rf_tile_in_rect(image, &mosaic->tiles, i);
        const rf_disk_tile *entry = &store->tiles[tile];
        status = rf_file_read(store->fd, store->path, bytes, entry->level_end[RF_LEVELS - 1],
                              entry->offset);
        if (status == RF_OK)
            status = rf_slot_fill(coder, store, tile, bytes, &mosaic->layout, RF_COVER_USABLE,
                                  slots + (size_t)i * mosaic->layout.bytes);
    }
    rf_coder_free(coder);
    return status;
}

/* The host runs the kernel, so that the device needs no memory for the tiles. */
static rf_status write_pixels(const view_call *call, rf_view_pixels_args *args, uint64_t count) {
    args->batch = call->batch;
    if (call->target.id == RF_DEVICE_CPU)
        return RF_RUN(&call->target, view_pixels, args, count, NULL);

    args->batch = RF_INIT(rf_batch);
    const uint32_t fields = rf_batch_fields(&call->batch) & TEXEL_FIELDS;
    rf_status status = rf_batch_alloc(RF_DEVICE_CPU, PIECE_ROWS, fields, &args->batch);
    for (; status == RF_OK && args->first_pixel < count; args->first_pixel += PIECE_ROWS) {
        const size_t rows = RF_MIN(count - args->first_pixel, PIECE_ROWS);
        const rf_batch piece = rf_batch_from_row(&call->batch, args->first_pixel);
        (void)rf_cpu_backend.map(rf_view_pixels_id, args, rows, NULL);
        status = rf_batch_copy(call->target.id, &piece, &args->batch, rows, call->queue);
    }
    rf_batch_free(RF_DEVICE_CPU, &args->batch);
    return status;
}

static rf_status read_pixels(const view_call *call, const rf_store *store,
                             const rf_disk_image *image) {
    rf_view_pixels_args args = rf_framing_pixels(&call->framing);
    rf_mosaic *mosaic = &args.mosaic;
    args.backdrop.background = call->request.background;
    mosaic->tiles = rf_framing_tiles(&call->framing);
    mosaic->slot_count = mosaic->tiles.width * mosaic->tiles.height;
    mosaic->layout = rf_slot_layout_of(image->planes, image->planes, true);
    mosaic->depth_scale = (float)(call->world.scale * image->depth_scale);
    uint8_t *slots =
        malloc((size_t)mosaic->slot_count * mosaic->layout.bytes + rf_tile_bound(image->planes));
    if (!slots)
        return RF_OUT_OF_MEMORY("a view");
    mosaic->slots = slots;
    rf_status status = decode_mosaic(store, image, mosaic, slots);
    if (status == RF_OK)
        status = write_pixels(call, &args, (uint64_t)args.rect.width * args.rect.height);
    free(slots);
    return status;
}

rf_status rf_store_view_rays(const rf_store *store, uint32_t index, const rf_view_request *request,
                             const rf_batch *batch, void *cuda_stream) {
    view_call call = {.queue = cuda_stream};
    RF_TRY(read_stored_request(&call, store, index, request));
    RF_TRY(read_batch(&call, batch));
    rf_batch rays = call.batch;
    rays.mask = NULL;
    RF_TRY(
        rf_framing_queue_rays(&call.framing, &call.world, index, &call.target, &rays, cuda_stream));
    const rf_rect rect = call.framing.rect;
    if (rect.width && rect.height && rf_batch_fields(&call.batch) & TEXEL_FIELDS)
        return read_pixels(&call, store, &store->images[index]);
    return rf_target_finish(&call.target, cuda_stream);
}
