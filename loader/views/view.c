/* The rays of one view or a rectangle of it, with the true pixels if it is stored. */
#include "base/error.h"
#include "base/sized.h"
#include "devices/batch.h"
#include "views/layers.h"
#include "views/pixels.h"

static rf_status read_style(rf_view_style *style, const rf_view_request *request) {
    const rf_view_options options = {.downscale = request->downscale,
                                     .undistort = request->undistort,
                                     .undistortion = request->undistortion,
                                     .layout = request->layout,
                                     .sample_type = request->sample_type,
                                     .resize = request->resize};
    return rf_view_style_read(style, &options);
}

static rf_status check_replacement(const rf_camera *camera, const rf_camera *stored) {
    RF_TRY(rf_camera_check(camera));
    if (camera->width != stored->width || camera->height != stored->height)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "the request's camera is %ux%u; give it at the stored size, %ux%u",
                       camera->width, camera->height, stored->width, stored->height);
    return RF_OK;
}

static rf_status read_request(rf_view_call *call, const rf_camera *camera,
                              const rf_view_request *given) {
    rf_view_request *request = &call->request;
    RF_TRY(RF_READ_STRUCT(rf_view_request, request, given));
    RF_TRY(rf_reserved_check(request->reserved | request->reserved2 | request->reserved3,
                             "rf_view_request"));
    RF_TRY(rf_world_init(&call->world, request->world_transform));
    rf_view_style style;
    RF_TRY(read_style(&style, request));
    RF_TRY(rf_background_check(&request->background));
    if (request->background.kind == RF_BACKGROUND_RANDOM)
        return RF_FAIL(RF_ERROR_ARGUMENT, "only a stream has random backgrounds; give a fixed one");
    if (request->camera)
        RF_TRY(check_replacement(request->camera, camera));
    RF_TRY(rf_framing_init(&call->framing, request->camera ? request->camera : camera, &style));
    const rf_rect rect = request->rect;
    if (rect.x || rect.y || rect.width || rect.height)
        call->framing.rect = rect;
    return rf_rect_check(&call->framing.rect, &call->framing.whole);
}

static rf_status read_stored_request(rf_view_call *call, const rf_store *store, uint32_t index,
                                     const rf_view_request *request) {
    RF_TRY(rf_store_require_image(store, index, true));
    const rf_status status = read_request(call, &store->images[index].camera, request);
    return status == RF_OK
               ? RF_OK
               : RF_FAIL(status, "%s: image %u: %s", store->path, index, rf_last_error());
}

static rf_status read_batch(rf_view_call *call, const rf_batch *batch) {
    const rf_rect rect = call->framing.rect;
    RF_TRY(rf_batch_read(&call->batch, batch, (size_t)rect.width * rect.height));
    return rf_target_find(call->request.device, &call->target);
}

rf_status rf_camera_rays(const rf_camera *camera, const rf_view_request *request,
                         const rf_batch *batch, void *cuda_stream) {
    rf_view_call call;
    RF_TRY(rf_camera_check(camera));
    RF_TRY(read_request(&call, camera, request));
    RF_TRY(read_batch(&call, batch));
    RF_REFUSE_GRAPH_CAPTURE(&call.target, cuda_stream);
    call.batch.image = call.batch.image_number = NULL;
    call.batch.time = NULL;
    return rf_framing_queue_rays(&call.framing, &call.world, (rf_image_fields){0}, &call.target,
                                 &call.batch, cuda_stream);
}

rf_status rf_store_view_info(const rf_store *store, uint32_t index, const rf_view_request *request,
                             rf_view_info *info) {
    rf_view_call call;
    RF_TRY(read_stored_request(&call, store, index, request));
    RF_REQUIRE(info);
    const rf_view_info ours = rf_framing_info(&call.framing, &call.world, index);
    return RF_WRITE_STRUCT(rf_view_info, info, &ours);
}

/* Checks that the image can give all that the batch asks for. */
static rf_status choose_layers(const rf_view_call *call, const rf_store *store, uint32_t index,
                               rf_layer_choice *layers) {
    if (call->batch.image_number)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: an image has a number only within a stream; ask for `image`",
                       store->path);
    if (call->batch.time)
        RF_TRY(rf_store_require_time(store, index));
    RF_TRY(rf_layer_choice_init(layers, store, call->request.layers, call->request.layer_count));
    RF_TRY(rf_layer_choice_require(layers, index));
    return rf_view_layers_check_batch(layers, index, &call->framing, &call->batch);
}

rf_status rf_store_view_rays(const rf_store *store, uint32_t index, const rf_view_request *request,
                             const rf_batch *batch, void *cuda_stream) {
    rf_view_call call = {.queue = cuda_stream};
    RF_TRY(read_stored_request(&call, store, index, request));
    RF_TRY(read_batch(&call, batch));
    RF_REFUSE_GRAPH_CAPTURE(&call.target, cuda_stream);
    rf_layer_choice layers;
    RF_TRY(choose_layers(&call, store, index, &layers));
    rf_batch rays = call.batch;
    /* The stored masks mark the pixels that have no ray, but only for the stored cameras. */
    call.narrows_mask = call.batch.mask && call.request.camera;
    rays.mask = call.narrows_mask ? call.batch.mask : NULL;
    const rf_image_fields image = {.index = index, .time = (float)store->images[index].time};
    RF_TRY(
        rf_framing_queue_rays(&call.framing, &call.world, image, &call.target, &rays, cuda_stream));
    const rf_rect rect = call.framing.rect;
    if (rect.width && rect.height)
        RF_TRY(rf_view_layers_read(&layers, index, &call.framing, &call.batch, &call.target,
                                   cuda_stream));
    if (rect.width && rect.height && rf_batch_fields(&call.batch) & RF_PIXEL_FIELDS)
        return rf_view_read_pixels(&call, store, index);
    return rf_target_finish(&call.target, cuda_stream);
}
