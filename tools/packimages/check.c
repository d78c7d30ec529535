#include "check.h"

#include "alloc.h"
#include "progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Whether a single factor, then rounding, takes both sides of `from` to those of `to`. */
static bool one_scale_explains(const double from[2], const double to[2]) {
    return fmax((to[0] - 1) / from[0], (to[1] - 1) / from[1]) <
           fmin((to[0] + 1) / from[0], (to[1] + 1) / from[1]);
}

static bool was_resized(const frame *view) {
    const double *stated = view->calibration.size_px;
    return !isnan(stated[0]) &&
           (stated[0] != view->header.width || stated[1] != view->header.height);
}

static bool check_size(frame *view, const double stated[2], const double actual[2]) {
    if (stated[0] != stated[1] && stated[0] == actual[1] && stated[1] == actual[0])
        return frame_reject(view,
                            "the image is %gx%g but its camera is %gx%g: width and height are "
                            "swapped; turn the image as it was when calibrated (EXIF rotation is "
                            "not applied)",
                            actual[0], actual[1], stated[0], stated[1]);
    if (!one_scale_explains(stated, actual))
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
    const double actual[2] = {view->header.width, view->header.height};
    const double *size = isnan(stated->size_px[0]) ? actual : stated->size_px;
    if (!check_size(view, size, actual))
        return false;

    double focal[2];
    double center[2];
    for (int axis = 0; axis < 2; axis++) {
        focal[axis] = isnan(stated->focal_px[axis])
                          ? size[axis] / (2 * tan(stated->view_angle[axis] / 2))
                          : stated->focal_px[axis];
        center[axis] = isnan(stated->center_px[axis])
                           ? size[axis] / 2
                           : stated->center_px[axis] + 0.5 - pixel_center;
    }
    const double scale[2] = {actual[0] / size[0], actual[1] / size[1]};
    rf_camera *camera = &view->image.camera;
    camera->width = view->header.width;
    camera->height = view->header.height;
    camera->fx = scale[0] * (isnan(focal[0]) ? focal[1] : focal[0]);
    camera->fy = scale[1] * (isnan(focal[1]) ? focal[0] : focal[1]);
    camera->skew = scale[0] * stated->skew_px;
    camera->cx = scale[0] * center[0];
    camera->cy = scale[1] * center[1];
    return rf_camera_check(camera) == RF_OK || frame_reject(view, "%s", rf_last_error());
}

static void check_frame(const pack_options *options, frame *view) {
    image_file file;
    if (!image_read(view->path, IMAGE_HEADER_ONLY, &file)) {
        frame_reject(view, "%s", file.message);
        return;
    }
    view->header = file.header;
    view->image.name = view->name;
    view->image.channels = file.header.channels;
    view->image.bits = file.header.bits;
    fit_camera(options, view);
}

static int compare_by_name(const void *a, const void *b, void *context) {
    const frame *first = (const frame *)context + *(const size_t *)a;
    const frame *second = (const frame *)context + *(const size_t *)b;
    int order = strcmp(first->name, second->name);
    if (order == 0)
        order = (int)first->image.split - (int)second->image.split;
    return order ? order : (first > second) - (first < second);
}

static bool same_pose(const rf_camera *a, const rf_camera *b) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            if (a->camera_to_world[row][column] != b->camera_to_world[row][column])
                return false;
    return true;
}

/* One view may serve two splits, as val and test often do. Other repeats are mistakes. */
static void check_repeats(dataset *set) {
    size_t *order = allocate(set->frame_count, sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].state == FRAME_GOOD)
            order[count++] = i;
    qsort_r(order, count, sizeof *order, compare_by_name, set->frames);
    for (size_t i = 1; i < count; i++) {
        frame *first = &set->frames[order[i - 1]];
        frame *second = &set->frames[order[i]];
        if (strcmp(first->name, second->name) != 0)
            continue;
        if (!same_pose(&first->image.camera, &second->image.camera)) {
            frame_reject(first, "%s gives it another pose; remove the wrong one", second->source);
            frame_reject(second, "%s gives it another pose; remove the wrong one", first->source);
        } else if (first->image.split == second->image.split) {
            frame_reject(second, "it repeats %s; remove one of them", first->source);
        }
    }
    free(order);
}

/* Bad frames keep their turn, so that mending one does not move the others between splits. */
static void hold_out_test_images(dataset *set, uint32_t every) {
    size_t turn = 0;
    bool had_splits = false;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (view->state == FRAME_LEFT_OUT)
            continue;
        had_splits |= view->image.split != RF_SPLIT_TRAIN;
        view->image.split = turn++ % every == 0 ? RF_SPLIT_TEST : RF_SPLIT_TRAIN;
    }
    if (had_splits)
        cli_warn("--test-every replaces the dataset's own splits");
}

static bool faces_away(const rf_camera *camera, const double subject[3]) {
    double depth = 0;
    for (int row = 0; row < 3; row++)
        depth += camera->camera_to_world[row][2] * (subject[row] - camera->camera_to_world[row][3]);
    return depth < 0;
}

static void warn_of_surprises(const dataset *set) {
    size_t good = 0, resized = 0, turned = 0, facing_away = 0;
    const frame *first_resized = NULL;
    const frame *first_turned = NULL;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state != FRAME_GOOD)
            continue;
        good++;
        if (was_resized(view) && resized++ == 0)
            first_resized = view;
        if (view->header.exif_turned && turned++ == 0)
            first_turned = view;
        facing_away += set->has_subject && faces_away(&view->image.camera, set->subject);
    }
    if (first_resized)
        cli_warn("rescaled the intrinsics for %zu of %zu images: %s is %ux%u, calibrated at %gx%g",
                 resized, good, first_resized->name, first_resized->header.width,
                 first_resized->header.height, first_resized->calibration.size_px[0],
                 first_resized->calibration.size_px[1]);
    if (first_turned)
        cli_warn("found an EXIF rotation in %zu of %zu images, such as %s; as in COLMAP, pixels "
                 "are kept in their stored order",
                 turned, good, first_turned->name);
    if (2 * facing_away > good)
        cli_warn("%zu of %zu cameras face away from the scene; unless they look outward on "
                 "purpose, check the poses' axis convention",
                 facing_away, good);
}

static bool report_problems(const dataset *set) {
    size_t bad = dataset_count(set, FRAME_BAD);
    size_t good = dataset_count(set, FRAME_GOOD);
    bool skipping = set->options->skip_bad && good > 0 && set->error_count == 0;

    for (size_t i = 0; i < set->error_count; i++)
        cli_fail("%s", set->errors[i]);
    size_t listed = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state == FRAME_BAD && skipping)
            cli_warn("skipped %s", view->problem);
        else if (view->state == FRAME_BAD && listed++ < LISTED_PROBLEMS)
            cli_fail("%s", view->problem);
    }
    if (listed > LISTED_PROBLEMS)
        cli_fail("and %zu more", listed - LISTED_PROBLEMS);

    if (set->error_count)
        return false;
    if (good == 0)
        cli_fail("%s has no usable images", set->options->dataset);
    else if (bad && !skipping)
        cli_fail("%zu of %zu images cannot be packed; mend them, or leave them out with --skip-bad",
                 bad, bad + good);
    return good > 0 && (bad == 0 || skipping);
}

bool check_dataset(dataset *set) {
    progress bar = progress_start("checking", set->frame_count, set->frame_count);
    for (size_t i = 0; i < set->frame_count; i++) {
        if (set->frames[i].state == FRAME_GOOD && set->frames[i].path)
            check_frame(set->options, &set->frames[i]);
        progress_advance(&bar, 1);
    }
    progress_clear(&bar);

    check_repeats(set);
    if (!report_problems(set))
        return false;
    if (set->options->test_every)
        hold_out_test_images(set, set->options->test_every);
    warn_of_surprises(set);
    return true;
}
