/* The rays of a whole view or a rectangle of it, with the true pixels if it is stored. */
#include <stdlib.h>

#include "base/error.h"
#include "base/sized.h"
#include "devices/device.h"
#include "store/planes.h"
#include "store/store.h"

typedef struct view_call {
    rf_view_request request;
    rf_target target;
    rf_world world;
    rf_batch batch;
    void *queue;
} view_call;

static rf_status read_call(view_call *call, const rf_camera *camera, const rf_view_request *request,
                           const rf_batch *batch) {
    RF_REQUIRE(batch);
    RF_TRY(RF_READ_STRUCT(rf_batch, &call->batch, batch));
    RF_TRY(RF_READ_STRUCT(rf_view_request, &call->request, request));
    RF_TRY(rf_world_init(&call->world, call->request.world_transform));
    rf_rect *rect = &call->request.rect;
    if (!rect->x && !rect->y && !rect->width && !rect->height)
        *rect = (rf_rect){0, 0, camera->width, camera->height};
    RF_TRY(rf_rect_check(rect, camera));
    return rf_target_find(call->request.device, &call->target);
}

static rf_status queue_rays(const view_call *call, rf_view view, uint8_t *has_ray) {
    const rf_rect rect = call->request.rect;
    const rf_rect_rays_args args = {view, rect, call->batch, has_ray};
    return RF_RUN(&call->target, rect_rays, &args, (uint64_t)rect.width * rect.height, call->queue);
}

rf_status rf_camera_rays(const rf_camera *camera, const rf_view_request *request,
                         const rf_batch *batch, void *cuda_stream) {
    view_call call = {.queue = cuda_stream};
    RF_TRY(rf_camera_check(camera));
    RF_TRY(read_call(&call, camera, request, batch));
    call.batch.image = NULL;
    return queue_rays(&call, rf_view_of(camera, &call.world), call.request.mask);
}

static rf_texel texel_at(const rf_sample_format *format, const rf_pixels *pixels, size_t pixel,
                         float depth_scale) {
    float values[4] = {0};
    for (size_t channel = 0; channel < format->channels; channel++) {
        const size_t index = pixel * format->channels + channel;
        const uint32_t sample = format->bits == 8 ? ((uint8_t *)pixels->color)[index] * 257U
                                                  : ((uint16_t *)pixels->color)[index];
        values[channel] = rf_sample_value(sample >> 8, sample);
    }
    const size_t next = format->channels >= 3;
    const float depth = format->depth_type == RF_DEPTH_F32 ? ((float *)pixels->depth)[pixel]
                        : format->depth_type == RF_DEPTH_U16
                            ? (float)((uint16_t *)pixels->depth)[pixel]
                            : 0;
    return (rf_texel){{values[0], values[next], values[2 * next]},
                      format->channels % 2 ? 1 : values[format->channels - 1],
                      rf_scaled_depth(depth, depth_scale)};
}

/* Host memory for one band of tiles: its pixels as stored, and as a batch has them. */
typedef struct band {
    rf_pixels stored;
    rf_batch texels;
} band;

/* Needs free_band even if it fails. */
static rf_status alloc_band(band *memory, size_t pixels) {
    *memory = (band){RF_INIT(rf_pixels), RF_INIT(rf_batch)};
    memory->stored.color = malloc(pixels * sizeof(uint16_t[4]));
    memory->stored.depth = malloc(pixels * sizeof(float));
    memory->stored.mask = malloc(pixels);
    if (!memory->stored.color || !memory->stored.depth || !memory->stored.mask)
        return RF_OUT_OF_MEMORY("a view");
    return rf_batch_alloc(RF_DEVICE_CPU, pixels, RF_FIELD_COLOR | RF_FIELD_ALPHA | RF_FIELD_DEPTH,
                          &memory->texels);
}

static void free_band(band *memory) {
    free(memory->stored.color);
    free(memory->stored.depth);
    free(memory->stored.mask);
    rf_batch_free(RF_DEVICE_CPU, &memory->texels);
}

static rf_status upload_band(const view_call *call, const band *from, size_t row, size_t count) {
    rf_batch to = RF_INIT(rf_batch);
    to.color = call->batch.color ? call->batch.color + 3 * row : NULL;
    to.alpha = call->batch.alpha ? call->batch.alpha + row : NULL;
    to.depth = call->batch.depth ? call->batch.depth + row : NULL;
    if (call->request.mask)
        RF_TRY(rf_device_copy(call->target.id, call->request.mask + row, from->stored.mask, count,
                              call->queue));
    return rf_batch_copy(call->target.id, &to, &from->texels, count, call->queue);
}

static rf_status copy_pixels(const view_call *call, const rf_store *store, const rf_view *view,
                             const band *memory) {
    const rf_rect rect = call->request.rect;
    rf_sample_format format;
    (void)rf_sample_format_of(store->images[view->image].planes, &format);
    for (uint32_t top = rect.y, bottom; top < rect.y + rect.height; top = bottom) {
        bottom = RF_MIN((top / RF_TILE_SIDE + 1) * RF_TILE_SIDE, rect.y + rect.height);
        const rf_rect part = {rect.x, top, rect.width, bottom - top};
        const size_t count = (size_t)part.width * part.height;
        RF_TRY(rf_store_read_pixels(store, view->image, &part, &memory->stored));
        for (size_t i = 0; i < count; i++) {
            const rf_texel texel = texel_at(&format, &memory->stored, i, view->depth_scale);
            rf_write_texel(&memory->texels, i, &texel);
        }
        RF_TRY(upload_band(call, memory, (size_t)(top - rect.y) * rect.width, count));
    }
    return RF_OK;
}

rf_status rf_store_view_rays(const rf_store *store, uint32_t index, const rf_view_request *request,
                             const rf_batch *batch, void *cuda_stream) {
    view_call call = {.queue = cuda_stream};
    RF_TRY(rf_store_require_image(store, index, true));
    const rf_status checked = read_call(&call, &store->images[index].camera, request, batch);
    if (checked != RF_OK)
        return RF_FAIL(checked, "%s: image %u: %s", store->path, index, rf_last_error());
    const rf_view view = rf_store_view(store, index, &call.world);
    RF_TRY(queue_rays(&call, view, NULL));

    const size_t pixels =
        (size_t)call.request.rect.width * RF_MIN(call.request.rect.height, RF_TILE_SIDE);
    if (!pixels ||
        (!call.batch.color && !call.batch.alpha && !call.batch.depth && !call.request.mask))
        return rf_target_finish(&call.target, cuda_stream);
    band memory;
    rf_status status = alloc_band(&memory, pixels);
    if (status == RF_OK)
        status = copy_pixels(&call, store, &view, &memory);
    free_band(&memory);
    return status;
}
