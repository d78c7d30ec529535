#include "views/framing.h"

#include "base/error.h"
#include "views/undistortion.h"

/* In doubles, as it may be far past the limits. */
static rf_point resized_size(const rf_camera *stored, const rf_resize *resize) {
    const double width = stored->width, height = stored->height;
    if (resize->height)
        return (rf_point){resize->width, resize->height};
    if (resize->factor != 0 && resize->rounding == RF_ROUND_NEAREST)
        return (rf_point){rint(width / resize->factor), rint(height / resize->factor)};
    const double factor = resize->factor != 0 ? resize->factor
                          : resize->width     ? width / resize->width
                          : resize->max_width ? fmax(width / resize->max_width, 1)
                                              : 1;
    return (rf_point){floor(width / factor), floor(height / factor)};
}

static bool is_within_limits(rf_point size) {
    return fmin(size.x, size.y) >= 1 && fmax(size.x, size.y) <= RF_MAX_IMAGE_SIDE &&
           size.x * size.y <= RF_MAX_IMAGE_PIXELS;
}

static rf_camera resized_camera(rf_camera camera, rf_point size) {
    const double across = size.x / camera.width, down = size.y / camera.height;
    camera.width = (uint32_t)size.x;
    camera.fx *= across;
    camera.cx *= across;
    camera.skew *= across;
    camera.height = (uint32_t)size.y;
    camera.fy *= down;
    camera.cy *= down;
    return camera;
}

static rf_camera downscaled_camera(rf_camera camera, rf_block block) {
    camera.width /= block.width;
    camera.fx /= block.width;
    camera.cx /= block.width;
    camera.skew /= block.width;
    camera.height /= block.height;
    camera.fy /= block.height;
    camera.cy /= block.height;
    return camera;
}

bool rf_camera_distorts(const rf_camera *camera) {
    const rf_device_camera simplest = rf_device_camera_of(camera, &rf_same_world);
    return simplest.lens != RF_LENS_PINHOLE || camera->skew != 0;
}

/* False, and changes nothing, if the lens leaves no view. */
static bool undistort(rf_framing *framing) {
    const rf_undistortion undistortion = framing->style.undistortion;
    rf_camera undistorted;
    if (rf_has_warp(&framing->whole, undistortion)) {
        rf_warp warp;
        if (!rf_warp_of(&framing->whole, undistortion, &warp, &undistorted))
            return false;
        framing->warp = warp;
        framing->undistort = true;
    } else {
        framing->undistort = rf_camera_distorts(&framing->resized);
        if (!framing->undistort || undistortion == RF_UNDISTORT_SAME_SIZE ||
            !rf_widest_pinhole(&framing->whole, &undistorted))
            undistorted = rf_same_size_pinhole(&framing->whole, &framing->resized);
    }
    framing->whole = undistorted;
    return true;
}

/* False if undistorting fails. */
static bool frame(rf_framing *framing, const rf_camera *stored, const rf_view_style *style) {
    const rf_point size = resized_size(stored, &style->resize);
    *framing =
        (rf_framing){.style = *style,
                     .stored = *stored,
                     .resized = is_within_limits(size) ? resized_camera(*stored, size) : *stored,
                     .block = {RF_MIN(style->downscale, stored->width),
                               RF_MIN(style->downscale, stored->height)}};
    framing->whole = downscaled_camera(framing->resized, framing->block);
    const bool has_view = !style->undistort || undistort(framing);
    framing->rect = (rf_rect){0, 0, framing->whole.width, framing->whole.height};
    return has_view;
}

rf_framing rf_framing_of(const rf_camera *stored, const rf_view_style *style) {
    rf_framing framing;
    (void)frame(&framing, stored, style);
    return framing;
}

rf_status rf_framing_init(rf_framing *framing, const rf_camera *stored,
                          const rf_view_style *style) {
    const rf_point size = resized_size(stored, &style->resize);
    if (!is_within_limits(size))
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "its %ux%u pixels would be resized to %.6gx%.6g; ask for sides from 1 to %d, "
            "with at most %d pixels",
            stored->width, stored->height, size.x, size.y, RF_MAX_IMAGE_SIDE, RF_MAX_IMAGE_PIXELS);
    if (!frame(framing, stored, style))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "undistorting its %s lens in that way leaves no view at %ux%u; check the "
                       "camera, or undistort to the same size",
                       rf_lens_name(stored->lens), framing->whole.width, framing->whole.height);
    return RF_OK;
}

rf_status rf_framing_check(const rf_camera *stored, const rf_view_style *style) {
    rf_view_style fallible = *style; /* undistorting to the same size is slow, and never fails */
    fallible.undistort = style->undistortion != RF_UNDISTORT_SAME_SIZE;
    rf_framing framing;
    return rf_framing_init(&framing, stored, &fallible);
}

rf_view_info rf_framing_info(const rf_framing *framing, const rf_world *world, uint32_t image) {
    rf_view_info info = {.camera = framing->whole, .rect = framing->rect, .image = image};
    rf_move_pose(world, &framing->whole, info.camera.camera_to_world);
    info.camera.width = info.rect.width;
    info.camera.height = info.rect.height;
    info.camera.cx -= info.rect.x;
    info.camera.cy -= info.rect.y;
    return info;
}

rf_status rf_framing_queue_rays(const rf_framing *framing, const rf_world *world,
                                rf_image_fields image, const rf_target *target,
                                const rf_batch *batch, void *queue) {
    if (!batch->origin && !batch->direction && !batch->image && !batch->pixel &&
        !batch->pixel_area && !batch->direction_norm && !batch->mask && !batch->time &&
        !batch->image_number)
        return RF_OK;
    rf_rect_rays_args args = {rf_device_camera_of(&framing->whole, world), framing->rect, *batch,
                              image};
    args.camera.image = image.index;
    return RF_RUN(target, rect_rays, &args, (uint64_t)args.rect.width * args.rect.height, queue);
}
