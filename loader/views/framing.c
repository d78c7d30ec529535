#include "views/framing.h"

#include "base/error.h"

#define MAX_ZOOM 1024
#define ZOOM_PROBES 32 /* on each edge */
#define TILE_PROBE_PITCH_PX 16
#define MARGIN_PX 3 /* for the filter, and for an edge's curve between its probes */

rf_status rf_downscale_check(uint32_t *downscale) {
    if (*downscale > RF_MAX_DOWNSCALE)
        return RF_FAIL(RF_ERROR_ARGUMENT, "downscale is %u; it must be at most %d", *downscale,
                       RF_MAX_DOWNSCALE);
    *downscale = RF_MAX(*downscale, 1);
    return RF_OK;
}

rf_status rf_background_check(const rf_background *background) {
    const float *color = background->color;
    if ((uint32_t)background->kind > RF_BACKGROUND_RANDOM)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%d is no kind of background; give an rf_background_kind",
                       (int)background->kind);
    for (int channel = 0; channel < 3; channel++)
        if (!(color[channel] >= 0 && color[channel] <= 1))
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "the background is (%g, %g, %g); give values from 0 to 1", color[0],
                           color[1], color[2]);
    return RF_OK;
}

typedef struct extent {
    float left, top, right, bottom;
} extent;

/* Where the outline of a rectangle of a pinhole camera lands through a lens. Infinite if any of it
 * lands nowhere. */
static extent project_outline(const rf_device_camera *lens, const rf_camera *pinhole, rf_rect rect,
                              uint32_t probes) {
    extent landed = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (uint32_t probe = 0; probe <= probes; probe++) {
        for (uint32_t edge = 0; edge < 4; edge++) {
            const double along = (double)probe / probes, across = edge % 2;
            float x = (float)((rect.x + rect.width * (edge < 2 ? along : across) - pinhole->cx) /
                              pinhole->fx);
            float y = (float)((rect.y + rect.height * (edge < 2 ? across : along) - pinhole->cy) /
                              pinhole->fy);
            if (!rf_lens_project(lens, &x, &y))
                return (extent){-INFINITY, -INFINITY, INFINITY, INFINITY};
            landed = (extent){fminf(landed.left, x), fminf(landed.top, y), fmaxf(landed.right, x),
                              fmaxf(landed.bottom, y)};
        }
    }
    return landed;
}

static rf_camera zoomed(rf_camera camera, double zoom) {
    camera.fx *= zoom;
    camera.fy *= zoom;
    return camera;
}

static bool has_empty_border(const rf_framing *framing, const rf_device_camera *lens, double zoom) {
    const float slack = 0.01F;
    const rf_camera pinhole = zoomed(framing->whole, zoom);
    const extent landed = project_outline(lens, &pinhole, framing->rect, ZOOM_PROBES);
    return landed.left < -slack || landed.top < -slack ||
           landed.right > (float)framing->stored.width + slack ||
           landed.bottom > (float)framing->stored.height + slack;
}

/* No zoom helps if the principal point is outside the image; the border is then ignored pixels. */
static double least_zoom(const rf_framing *framing, const rf_device_camera *lens) {
    double low = 1, high = MAX_ZOOM;
    if (!has_empty_border(framing, lens, low) || has_empty_border(framing, lens, high))
        return 1;
    while (high > low * 1.0001) {
        const double middle = sqrt(low * high);
        *(has_empty_border(framing, lens, middle) ? &low : &high) = middle;
    }
    return high;
}

rf_framing rf_framing_of(const rf_camera *stored, uint32_t downscale, bool undistort) {
    const rf_block block = {RF_MIN(downscale, stored->width), RF_MIN(downscale, stored->height)};
    rf_framing framing = {.stored = *stored, .whole = *stored, .block = block};
    rf_camera *whole = &framing.whole;
    whole->width /= block.width;
    whole->fx /= block.width;
    whole->cx /= block.width;
    whole->skew /= block.width;
    whole->height /= block.height;
    whole->fy /= block.height;
    whole->cy /= block.height;
    framing.rect = (rf_rect){0, 0, whole->width, whole->height};
    if (!undistort)
        return framing;

    const rf_device_camera lens = rf_device_camera_of(stored, &rf_same_world);
    whole->lens = RF_LENS_PINHOLE;
    whole->skew = 0;
    memset(whole->distortion, 0, sizeof whole->distortion);
    framing.undistort = lens.lens != RF_LENS_PINHOLE || stored->skew != 0;
    if (framing.undistort)
        *whole = zoomed(*whole, least_zoom(&framing, &lens));
    return framing;
}

/* The tiles that hold the stretch from `low` to `high`, of an axis with so many pixels. */
static void span_tiles(float low, float high, uint32_t pixels, uint32_t *first, uint32_t *count) {
    const float last = (float)(pixels - 1);
    *first = (uint32_t)fminf(fmaxf(low, 0), last) / RF_SLOT_SIDE;
    *count = (uint32_t)fminf(fmaxf(high, 0), last) / RF_SLOT_SIDE - *first + 1;
}

rf_rect rf_framing_tiles(const rf_framing *framing) {
    const rf_rect rect = framing->rect;
    const rf_block block = framing->block;
    const uint32_t width_px = rect.width * block.width, height_px = rect.height * block.height;
    const float left = (float)(rect.x * block.width), top = (float)(rect.y * block.height);
    extent needed = {left, top, left + (float)(width_px - 1), top + (float)(height_px - 1)};
    if (framing->undistort) {
        const rf_device_camera lens = rf_device_camera_of(&framing->stored, &rf_same_world);
        const uint32_t probes = RF_MAX(width_px, height_px) / TILE_PROBE_PITCH_PX + 2;
        needed = project_outline(&lens, &framing->whole, rect, probes);
        needed = (extent){needed.left - MARGIN_PX, needed.top - MARGIN_PX, needed.right + MARGIN_PX,
                          needed.bottom + MARGIN_PX};
    }
    rf_rect tiles;
    span_tiles(needed.left, needed.right, framing->stored.width, &tiles.x, &tiles.width);
    span_tiles(needed.top, needed.bottom, framing->stored.height, &tiles.y, &tiles.height);
    return tiles;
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

rf_status rf_framing_queue_rays(const rf_framing *framing, const rf_world *world, uint32_t image,
                                const rf_target *target, const rf_batch *batch, void *queue) {
    if (!batch->origin && !batch->direction && !batch->image && !batch->pixel &&
        !batch->pixel_area && !batch->direction_norm && !batch->mask)
        return RF_OK;
    rf_rect_rays_args args = {rf_device_camera_of(&framing->whole, world), framing->rect, *batch};
    args.camera.image = image;
    return RF_RUN(target, rect_rays, &args, (uint64_t)args.rect.width * args.rect.height, queue);
}

rf_view_pixels_args rf_framing_pixels(const rf_framing *framing) {
    rf_view_pixels_args args = {
        .mosaic = {.width = framing->stored.width, .height = framing->stored.height},
        .block = framing->block,
        .undistort = framing->undistort,
        .rect = framing->rect};
    if (framing->undistort) {
        args.stored = rf_device_camera_of(&framing->stored, &rf_same_world);
        args.pinhole = rf_device_camera_of(&framing->whole, &rf_same_world);
    }
    return args;
}
