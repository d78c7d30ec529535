#include "surprises.h"

#include <math.h>

typedef bool frame_test(const dataset *set, const frame *view);

/* The good frames that pass a test. */
typedef struct tally {
    size_t count;
    const frame *first;
} tally;

static tally count_frames(const dataset *set, frame_test *test) {
    tally found = {0};
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].state == FRAME_GOOD && test(set, &set->frames[i]) && found.count++ == 0)
            found.first = &set->frames[i];
    return found;
}

static bool was_resized(const dataset *set, const frame *view) {
    const double *stated = view->calibration.size_px;
    const image_header image = header_as_turned(set->options, &view->header);
    return !isnan(stated[0]) && (stated[0] != image.width || stated[1] != image.height);
}

/* Where a dataset states no size, this is the only trace of images that were resized later. */
static bool is_off_center(const dataset *set, const frame *view) {
    const calibration *stated = &view->calibration;
    const image_header image = header_as_turned(set->options, &view->header);
    return isnan(stated->size_px[0]) && (fabs(stated->center_px[0] / image.width - 0.5) > 0.3 ||
                                         fabs(stated->center_px[1] / image.height - 0.5) > 0.3);
}

static bool has_exif_turn(const dataset *set, const frame *view) {
    (void)set;
    return view->header.orientation;
}

static bool faces_away(const dataset *set, const frame *view) {
    const double(*pose)[4] = view->image.camera.camera_to_world;
    double depth = 0;
    for (int row = 0; row < 3; row++)
        depth += pose[row][2] * (set->subject[row] - pose[row][3]);
    return set->has_subject && depth < 0 && view->image.camera.lens != RF_LENS_EQUIRECTANGULAR;
}

void warn_of_surprises(dataset *set) {
    const size_t good = dataset_count(set, FRAME_GOOD);
    const tally resized = count_frames(set, was_resized);
    if (resized.first) {
        const image_header image = header_as_turned(set->options, &resized.first->header);
        const double *stated = resized.first->calibration.size_px;
        cli_warn("rescaled the intrinsics for %zu of %zu images: %s is %ux%u, calibrated at %gx%g",
                 resized.count, good, resized.first->name, image.width, image.height, stated[0],
                 stated[1]);
    }

    const tally off_center = count_frames(set, is_off_center);
    if (off_center.first)
        cli_warn("the principal point is far from the centre in %zu of %zu images, such as %s; if "
                 "they were resized after calibration, pack the originals with --downscale",
                 off_center.count, good, off_center.first->name);

    const tally turned = count_frames(set, has_exif_turn);
    if (turned.first && set->options->exif_rotate)
        dataset_note(set, "turned", "%s, by EXIF tag",
                     cli_format_quantity(turned.count, "image").text);
    else if (turned.first)
        cli_warn("found an EXIF rotation in %zu of %zu images, such as %s; as in COLMAP, pixels "
                 "are kept in their stored order; if they were calibrated upright, use "
                 "--exif-rotate",
                 turned.count, good, turned.first->name);

    const tally facing_away = count_frames(set, faces_away);
    if (2 * facing_away.count > good)
        cli_warn("%zu of %zu cameras face away from the scene; unless they look outward on "
                 "purpose, check the poses' axis convention",
                 facing_away.count, good);
}
