#include "views/render.h"

#include "base/error.h"

#define RUN(view, name, args, count)                                                               \
    (view)->target->backend->run(rf_##name##_id, (const rf_##name##_args *){args}, count,          \
                                 (view)->queue)

static rf_canvas canvas_of(const rf_rendering *view, const rf_mosaic *mosaic) {
    const rf_view_style *style = &view->framing->style;
    return (rf_canvas){.batch = *view->batch,
                       .rect = view->framing->rect,
                       .backdrop = view->backdrop,
                       .channels_first = style->layout == RF_CHANNELS_FIRST,
                       .as_bytes = style->sample_type == RF_SAMPLE_U8,
                       .is_premultiplied = mosaic->layout.is_premultiplied,
                       .narrows_mask = view->narrows_mask};
}

static rf_resize_axis with_arrays(rf_resize_axis axis, uint8_t *scratch,
                                  const rf_scratch_plan *plan, int which) {
    axis.spans = (rf_span *)(scratch + plan->spans[which]);
    axis.weights = (int32_t *)(scratch + plan->weights[which]);
    return axis;
}

static bool same_axis(const rf_resize_axis *a, const rf_resize_axis *b) {
    return a->stored == b->stored && a->resized == b->resized && a->filter == b->filter &&
           a->first == b->first && a->count == b->count && a->spans == b->spans;
}

static rf_status provide_weights(const rf_rendering *view, const rf_resize_weights_args *axes) {
    rf_resize_weights_args *held = view->held_weights;
    if (held && same_axis(&held->across, &axes->across) && same_axis(&held->down, &axes->down))
        return RF_OK;
    RF_TRY(RUN(view, resize_weights, axes, axes->across.count + axes->down.count));
    if (held)
        *held = *axes;
    return RF_OK;
}

/* If the result is yet to be undistorted, it takes the place of `mosaic`. */
static rf_status resize(const rf_rendering *view, rf_rect piece, rf_mosaic *mosaic) {
    const rf_scratch_plan plan = rf_plan_scratch(view->framing, piece);
    const rf_resize_weights_args axes = {with_arrays(plan.across, view->scratch, &plan, 0),
                                         with_arrays(plan.down, view->scratch, &plan, 1)};
    rf_resize_args args = {.mosaic = *mosaic,
                           .across = axes.across,
                           .down = axes.down,
                           .premultiplies = mosaic->layout.has_alpha &&
                                            !mosaic->layout.is_premultiplied &&
                                            !view->framing->style.resize.straight_alpha,
                           .canvas = canvas_of(view, mosaic)};
    if (view->framing->undistort) {
        mosaic->slots = args.cutout_slots = (uint8_t *)view->scratch + plan.cutout_slots;
        mosaic->layout.bytes = rf_cutout_slot_bytes(mosaic->layout.bytes);
        mosaic->width = view->framing->resized.width;
        mosaic->height = view->framing->resized.height;
        mosaic->cutout = plan.cutout;
        args.cutout = *mosaic;
    }
    RF_TRY(provide_weights(view, &axes));
    return view->target->backend->resize(&args, view->queue);
}

rf_remap_pixels_args rf_remap_args_of(const rf_framing *framing, const rf_mosaic *mosaic) {
    rf_remap_pixels_args args = {{.mosaic = *mosaic, .block = framing->block},
                                 mosaic->width / framing->block.width,
                                 mosaic->height / framing->block.height,
                                 framing->warp};
    if (framing->undistort && framing->warp.kind == RF_NO_WARP) {
        args.view.undistort = true;
        args.view.stored = rf_device_camera_of(&framing->resized, &rf_same_world);
        args.view.pinhole = rf_device_camera_of(&framing->whole, &rf_same_world);
    }
    return args;
}

static rf_status filter(const rf_rendering *view, rf_rect piece, const rf_mosaic *mosaic) {
    rf_remap_pixels_args args = rf_remap_args_of(view->framing, mosaic);
    args.view.piece = piece;
    args.view.canvas = canvas_of(view, mosaic);
    if (args.warp.kind == RF_NO_WARP)
        return RUN(view, view_pixels, &args.view, rf_stroke_count(piece, 1));
    if (rf_sample_is_float(mosaic->layout.color_type))
        return RUN(view, remap_floats, &args, rf_stroke_count(piece, 1));
    const uint64_t strokes = rf_stroke_count(piece, RF_REMAP_STROKE);
    return rf_framing_downscales(view->framing) ? RUN(view, remap_blocks, &args, strokes)
                                                : RUN(view, remap_pixels, &args, strokes);
}

rf_status rf_render_piece(const rf_rendering *view, rf_rect piece, const rf_mosaic *tiles) {
    const rf_framing *framing = view->framing;
    rf_mosaic mosaic = *tiles;
    mosaic.width = framing->stored.width;
    mosaic.height = framing->stored.height;
    /* What nobody asks for is not read. */
    mosaic.layout.mask = view->batch->mask ? mosaic.layout.mask : 0;
    mosaic.layout.depth_bytes = view->batch->depth ? mosaic.layout.depth_bytes : 0;

    if (rf_framing_resizes(framing)) {
        RF_TRY(resize(view, piece, &mosaic));
        return framing->undistort ? filter(view, piece, &mosaic) : RF_OK;
    }
    if (framing->undistort || rf_framing_downscales(framing))
        return filter(view, piece, &mosaic);
    const rf_convert_pixels_args args = {mosaic, piece, canvas_of(view, &mosaic)};
    return RUN(view, convert_pixels, &args, rf_stroke_count(piece, RF_CONVERT_STROKE));
}
