#include "surprises.h"

#include "alloc.h"
#include "planes/raster.h"

#include <math.h>
#include <stdlib.h>

static bool was_resized(const dataset *set, const frame *view) {
    const double *stated = view->calibration.size_px;
    const image_header image = header_as_turned(set->options, &view->header);
    return !isnan(stated[0]) && (stated[0] != image.width || stated[1] != image.height);
}

/* Where a dataset states no size, this is the only trace of images that were resized later. That
 * moves the principal point the same way on both axes. */
static bool is_off_center(const dataset *set, const frame *view) {
    const calibration *stated = &view->calibration;
    const image_header image = header_as_turned(set->options, &view->header);
    const double x = stated->center_px[0] / image.width - 0.5;
    const double y = stated->center_px[1] / image.height - 0.5;
    return isnan(stated->size_px[0]) &&
           (fabs(x) > 0.3 || fabs(y) > 0.3 || (x > 0.1 && y > 0.1) || (x < -0.1 && y < -0.1));
}

/* With neither a size nor a principal point, nothing shows whether --images were resized. */
static bool may_be_resized(const dataset *set, const frame *view) {
    const calibration *stated = &view->calibration;
    return set->options->images && isnan(stated->size_px[0]) && isnan(stated->center_px[0]) &&
           (!isnan(stated->focal_px[0]) || !isnan(stated->focal_px[1]));
}

static bool has_exif_turn(const dataset *set, const frame *view) {
    (void)set;
    return view->header.orientation;
}

/* A companion that is rotated relative to its image is refused if its width and height are swapped.
 * A half turn, a mirroring or a square image escapes that check. */
static bool is_in_doubt(const image_header *file, const image_header *image) {
    return file->orientation != image->orientation &&
           (image->width == image->height || orientation_transposes(file->orientation) ==
                                                 orientation_transposes(image->orientation));
}

static bool has_companion_in_doubt(const dataset *set, const frame *view) {
    (void)set;
    for (int kind = 0; kind < COMPANION_KINDS; kind++)
        if (view->companions[kind].path &&
            is_in_doubt(&view->companions[kind].header, &view->header))
            return true;
    for (size_t i = 0; i < view->layers.count; i++) {
        const layer_file *layer = &view->layers.files[i];
        if (is_in_doubt(&layer->header, &view->header) ||
            (layer->may_be_stretched && layer->header.orientation != view->header.orientation))
            return true;
    }
    return false;
}

static bool has_mask_or_silhouette(const dataset *set, const frame *view) {
    (void)set;
    return view->companions[COMPANION_MASK].path || view->companions[COMPANION_SILHOUETTE].path;
}

static bool has_depth(const dataset *set, const frame *view) {
    (void)set;
    return view->companions[COMPANION_DEPTH].path;
}

static bool faces_away(const dataset *set, const frame *view) {
    const double(*pose)[4] = view->image.camera.camera_to_world;
    double depth = 0;
    for (int row = 0; row < 3; row++)
        depth += pose[row][2] * (set->subject[row] - pose[row][3]);
    return set->has_subject && depth < 0 && view->image.camera.lens != RF_LENS_EQUIRECTANGULAR;
}

static bool is_stretched(const dataset *set, const frame *view) {
    (void)set;
    return view->is_stretched;
}

static void tell_of_rescaling(dataset *set, size_t good) {
    const tally stretched = count_frames(set, is_stretched);
    const tally resized = stretched.first ? stretched : count_frames(set, was_resized);
    if (!resized.first)
        return;
    const image_header image = header_as_turned(set->options, &resized.first->header);
    const double *stated = resized.first->calibration.size_px;
    char *sizes =
        format_text("%zu of %zu images: %s is %ux%u, calibrated at %gx%g", resized.count, good,
                    resized.first->name, image.width, image.height, stated[0], stated[1]);
    if (stretched.first)
        cli_warn("rescaled the intrinsics of each axis on its own for %s; that is right if they "
                 "were stretched to multiples of 14, as by VGGT, and wrong if they were cropped",
                 sizes);
    else if (resized.first->is_shrunken_copy)
        dataset_note(set, "rescaled", "the intrinsics for %s", sizes);
    else
        cli_warn("rescaled the intrinsics for %s", sizes);
    free(sizes);
}

static void warn_of_sizes(dataset *set, size_t good) {
    tell_of_rescaling(set, good);

    const tally off_center = count_frames(set, is_off_center);
    if (off_center.first)
        cli_warn("the principal point is far from the centre in %zu of %zu images, such as %s; if "
                 "they were resized after calibration, pack the originals with --downscale",
                 off_center.count, good, off_center.first->name);

    const tally unsized = count_frames(set, may_be_resized);
    if (unsized.first)
        cli_warn("the dataset gives a focal length in pixels but no image size, so %s must have "
                 "the size that was calibrated; for smaller images, add \"w\" and \"h\" or use "
                 "--downscale",
                 unsized.first->path);
}

static void warn_of_turns(dataset *set, size_t good) {
    const tally turned = count_frames(set, has_exif_turn);
    if (turned.first && set->options->exif_rotate)
        dataset_note(set, "turned", "%s, by EXIF tag",
                     cli_format_quantity(turned.count, "image").text);
    else if (turned.first)
        cli_warn("found an EXIF rotation in %zu of %zu images, such as %s; as in COLMAP, pixels "
                 "are kept in their stored order; if they were calibrated upright, use "
                 "--exif-rotate",
                 turned.count, good, turned.first->name);

    const tally in_doubt = count_frames(set, has_companion_in_doubt);
    if (in_doubt.first)
        cli_warn("%zu of %zu images, such as %s, have another EXIF rotation than their mask, "
                 "silhouette, depth map or layer; check with `rayfeed preview` that they line up",
                 in_doubt.count, good, in_doubt.first->name);
}

void warn_of_surprises(dataset *set) {
    const size_t good = dataset_count(set, FRAME_GOOD);
    warn_of_sizes(set, good);
    warn_of_turns(set, good);
    if (set->options->invert_masks && !count_frames(set, has_mask_or_silhouette).count)
        cli_warn("--invert-masks does nothing, as there are no masks or silhouettes");
    if (set->options->depth_scale > 0 && !count_frames(set, has_depth).count)
        cli_warn("--depth-scale does nothing, as there are no depth maps");

    const tally facing_away = count_frames(set, faces_away);
    if (2 * facing_away.count > good)
        cli_warn("%zu of %zu cameras face away from the scene; unless they look outward on "
                 "purpose, check the poses' axis convention",
                 facing_away.count, good);
}

void warn_of_empty_companions(const dataset *set) {
    static const char *const effects[] = {
        [COMPANION_MASK] = "less than 1% of the pixels", [COMPANION_SILHOUETTE] = "nothing opaque"};
    for (companion_kind kind = COMPANION_MASK; kind <= COMPANION_SILHOUETTE; kind++) {
        size_t count = 0;
        const char *example = NULL;
        for (size_t i = 0; i < set->frame_count; i++) {
            const companion *source = &set->frames[i].companions[kind];
            if (set->frames[i].state == FRAME_GOOD && source->nearly_empty && count++ == 0)
                example = source->path;
        }
        if (example)
            cli_warn("%s is left by %s, such as %s; if black and white are the wrong way round, "
                     "%s --invert-masks",
                     effects[kind], cli_format_quantity(count, companion_name(kind)).text, example,
                     set->options->invert_masks ? "leave out" : "use");
    }
}
