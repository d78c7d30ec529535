#include "check_frame.h"

#include "check_layer.h"
#include "paths.h"
#include "planes/raster.h"
#include "sizes.h"

#include <math.h>
#include <stdlib.h>

static const char *remedy_for_swap(const pack_options *options, const image_header *header) {
    if (!orientation_transposes(header->orientation))
        return "turn the image as it was when calibrated; it has no EXIF tag by which "
               "--exif-rotate would";
    return options->exif_rotate ? "it fits as it is stored, so pack without --exif-rotate"
                                : "it fits once turned by its EXIF tag, so pack with --exif-rotate";
}

/* VGGT and networks like it take images whose sides are whole patches, and stretch them to fit. */
static bool is_stretched_to_patches(const double small[2], const double large[2]) {
    enum { PATCH_PX = 14, LEAST_SIDE_PX = 16 * PATCH_PX, MOST_SIDE_PX = 111 * PATCH_PX };
    const int longer = small[1] > small[0];
    const double unrounded = large[!longer] * small[longer] / large[longer];
    return fmod(small[0], PATCH_PX) == 0 && fmod(small[1], PATCH_PX) == 0 &&
           small[longer] >= LEAST_SIDE_PX && small[longer] <= MOST_SIDE_PX &&
           fabs(small[!longer] - unrounded) < PATCH_PX;
}

static bool check_size(const pack_options *options, frame *view, const double stated[2],
                       const double actual[2]) {
    const bool exactly_swapped =
        stated[0] != stated[1] && stated[0] == actual[1] && stated[1] == actual[0];
    if (exactly_swapped || sides_are_swapped(stated, actual))
        return frame_reject(view,
                            "the image is %gx%g but its camera is %gx%g: width and height are "
                            "swapped; %s",
                            actual[0], actual[1], stated[0], stated[1],
                            remedy_for_swap(options, &view->header));
    view->is_stretched = !one_scale_explains(stated, actual);
    if (view->is_stretched && !is_stretched_to_patches(stated, actual))
        return frame_reject(view,
                            "the image is %gx%g but its camera is %gx%g, and no single scale "
                            "explains that; use the images that were calibrated",
                            actual[0], actual[1], stated[0], stated[1]);
    return true;
}

static bool fit_camera(const pack_options *options, frame *view) {
    const calibration *stated = &view->calibration;
    const double pixel_center =
        isnan(options->pixel_center) ? stated->pixel_center : options->pixel_center;
    const image_header image = header_as_turned(options, &view->header);
    const double actual[2] = {image.width, image.height};
    const double *size = isnan(stated->size_px[0]) ? actual : stated->size_px;
    if (!check_size(options, view, size, actual))
        return false;

    double focal[2];
    double center[2];
    for (int axis = 0; axis < 2; axis++) {
        focal[axis] = isnan(stated->focal_px[axis])
                          ? size[axis] / (2 * tan(stated->view_angle[axis] / 2))
                          : stated->focal_px[axis];
        center[axis] = isnan(stated->center_px[axis])
                           ? size[axis] / 2
                           : stated->center_px[axis] + (0.5 - pixel_center);
    }
    const block_grid grid = make_block_grid(image.width, image.height, options->downscale);
    const double scale[2] = {actual[0] / size[0] / grid.x.block_px,
                             actual[1] / size[1] / grid.y.block_px};
    rf_camera *camera = &view->image.camera;
    camera->width = grid.x.stored_px;
    camera->height = grid.y.stored_px;
    camera->fx = scale[0] * (isnan(focal[0]) ? focal[1] : focal[0]);
    camera->fy = scale[1] * (isnan(focal[1]) ? focal[0] : focal[1]);
    camera->skew = scale[0] * stated->skew_px;
    camera->cx = scale[0] * center[0];
    camera->cy = scale[1] * center[1];
    if (rf_camera_resize(camera, &options->resize, camera) != RF_OK)
        return frame_reject(view, "%s", rf_last_error());

    /* With no principal point given, NeRF takes the middle of the image that it trains on. So the
     * half-pixel shift is in stored pixels, whatever the resize. */
    if (pixel_center == 0 && isnan(stated->center_px[0]))
        camera->cx = camera->width / 2.0 + 0.5;
    if (pixel_center == 0 && isnan(stated->center_px[1]))
        camera->cy = camera->height / 2.0 + 0.5;
    return true;
}

static bool check_companion_size(const pack_options *options, frame *view,
                                 const image_header *header, const char *label) {
    const image_header image = header_as_turned(options, &view->header);
    const image_header own = header_as_turned(options, header);
    const char *why = why_not_covering(view, &own, &image);
    return !why || frame_reject(view, "%sit is %ux%u but the image is %ux%u%s", label, own.width,
                                own.height, image.width, image.height, why);
}

static bool check_companion_samples(frame *view, companion_kind kind, const char *label) {
    const image_header *header = &view->companions[kind].header;
    if (kind != COMPANION_DEPTH)
        return header->kind == SAMPLES_UNSIGNED ||
               frame_reject(view, "%sits samples are not integers of 8 or 16 bits; save it as PNG",
                            label);
    if (header->channels != 1 || header->bits == 8)
        return frame_reject(view,
                            "%swith %s of %u bits it is a picture of depth, not a measurement; "
                            "save one channel of 16 bits or floats, or use --no-depth",
                            label, cli_format_quantity(header->channels, "channel").text,
                            header->bits);
    view->image.depth_type = header->kind == SAMPLES_UNSIGNED ? RF_DEPTH_U16 : RF_DEPTH_F32;
    return true;
}

static void check_companion(const pack_options *options, frame *view, companion_kind kind) {
    char *label = companion_label(view, kind);
    image_file file;
    const bool read =
        image_read_as(companion_role(kind), view->companions[kind].path, IMAGE_HEADER_ONLY, &file);
    view->companions[kind].header = file.header;
    if (!is_file(view->companions[kind].path))
        frame_reject(view, "%sthere is no such file; restore it, or use %s", label,
                     kind == COMPANION_DEPTH ? "--no-depth" : "--no-masks");
    else if (!read)
        frame_reject(view, "%s%s", label, file.message);
    else if (check_companion_samples(view, kind, label))
        check_companion_size(options, view, &file.header, label);
    free(label);
}

static bool check_image(frame *view) {
    image_file file;
    if (!image_read(view->path, IMAGE_HEADER_ONLY, &file))
        return frame_reject(view, "%s", file.message);
    if (file.header.kind > SAMPLES_FLOAT)
        return frame_reject(view, "its samples are doubles, or signed or wide integers; convert "
                                  "them to unsigned 16-bit integers or to floats of 32 bits");
    const bool gains_alpha =
        view->companions[COMPANION_SILHOUETTE].path && file.header.channels % 2;
    view->header = file.header;
    view->image.name = view->name;
    view->image.channels = file.header.channels + gains_alpha;
    view->image.bits = file.header.bits;
    view->image.is_float = file.header.kind == SAMPLES_FLOAT;
    if (!view->states_alpha_kind)
        view->image.is_premultiplied = file.header.premultiplied;
    view->image.is_premultiplied &= file.header.channels % 2 == 0;
    return view->image.is_float || !view->image.is_premultiplied ||
           frame_reject(view, "only floats can be \"is_premultiplied\"; save it with straight "
                              "alpha, and remove that key");
}

/* Readers work these out from the dataset's numbers, which may overflow though each is finite. */
static void check_depth_numbers(frame *view) {
    const rf_image *image = &view->image;
    if (!isfinite(image->near) || !isfinite(image->far))
        frame_reject(view, "its depth range comes to %g to %g; correct the scene's bounds",
                     image->near, image->far);
    if (image->depth_type && !(image->depth_scale > 0 && isfinite(image->depth_scale)))
        frame_reject(view, "its depth unit comes to %g; give the right one with --depth-scale",
                     image->depth_scale);
}

void check_frame(const pack_options *options, frame *view) {
    if (!check_image(view) || !fit_camera(options, view))
        return;
    for (companion_kind kind = 0; kind < COMPANION_KINDS; kind++)
        if (view->companions[kind].path)
            check_companion(options, view, kind);
    for (size_t i = 0; i < view->layers.count; i++)
        check_layer(options, view, &view->layers.files[i]);
    check_depth_numbers(view);
}
